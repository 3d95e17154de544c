//! Questions about a table, answered without sending it: pages of its records, and summaries to
//! chart. Each says which columns it `needs`, and is then answered from a grid of those.

mod chart;
mod counts;
mod figure;
mod filter;
mod origin;
mod page;

mod series;
mod span;
mod value;

pub use chart::{Chart, Summary};
pub use figure::{Figure, LeftOut, Point, Scale};
pub use filter::{Condition, Filter, Operator};
pub use origin::{Origin, Revisions};
pub use page::{Page, Query};
pub use span::{Span, tidy};
pub use value::Value;
