//! Questions about a table, answered without sending it: pages of its records, and summaries to
//! chart. Each says which columns it `needs`, and is then answered from a typed grid of those.

mod chart;
mod condition;
mod counts;
mod figure;
mod filter;
mod order;
mod origin;
mod page;
mod readings;
mod search;
mod series;
mod span;
mod variable;

pub use chart::{Chart, Summary};
pub use condition::{Condition, Operator};
pub use figure::{Figure, LeftOut, Point, Scale};
pub use filter::Filter;
pub use origin::{Origin, Revisions};
pub use page::{Query, Selection};
pub use readings::Readings;
pub use span::{Span, tidy};
