//! Draws a table's summary as an SVG picture, and says the same in words and figures.

mod axis;
mod categories;
mod cross_tab;
mod drawing;
mod figures;
mod numbers;
mod plots;
mod sheet;
mod words;

pub(crate) use drawing::{Drawing, Look, draw};
