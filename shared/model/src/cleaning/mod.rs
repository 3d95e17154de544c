//! Cleaning a table: each step takes a whole grid, and gives another with what it changed.

mod cells;
mod formula;
mod step;
#[cfg(test)]
mod tests;

pub use step::{Cleaning, Effect, Step};
