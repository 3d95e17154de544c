//! The types of a project's columns, as GraphQL shows them and as a pinned schema holds writes to.

mod shape;
mod table;

pub use shape::Shape;
pub use table::{ProjectSchema, TableSchema};
