//! Questions about a table, answered without sending it: pages of its records, aggregates, and
//! summaries to chart. Each says which columns it `needs`, and is then answered from a typed grid
//! of those, or for a big table from a [`Scan`] of its row groups.

mod aggregate;
mod chart;
mod condition;
mod filter;
mod measure;
mod order;
mod origin;
mod page;
mod page_of_groups;
mod readings;
mod scan;
mod search;
mod skipping;
mod span;
#[cfg(test)]
mod tests;
mod values;
mod variable;

pub use aggregate::{Aggregate, Aggregated};
pub use chart::{
    Averaging, BarMeasure, Chart, Cloud, Figure, LeftOut, Placement, Point, Quartiles, Scale,
    Series, Summary, Trend,
};
pub use condition::{Condition, Operator};
pub use filter::Filter;
pub use measure::Function;
pub use origin::{Origin, Revisions};
pub(crate) use page::first_of_each;
pub use page::{Page, Query, Selection};
pub use readings::Readings;
pub use scan::{Budget, Extent, GroupReader, Scan, ScanColumn};
pub use span::{Span, tidy};
pub use values::{ValueQuery, Values};
