//! A chart's summary of a table. Its size is bounded, however many values the table holds.

mod categories;
mod figure;
mod histogram;
mod lines;
mod request;
mod scatter;

pub use figure::{
    Averaging, Cloud, Figure, LeftOut, Placement, Point, Quartiles, Scale, Series, Trend,
};
pub use request::{BarMeasure, Chart, Summary};
