//! What an operator asks of the whole table: what it holds, and whether that is sound.

mod findings;
mod handle;
mod project;
mod stats;
mod verify;

pub use findings::{Verdict, require};
pub use stats::{Stats, Tally};
