//! Actions on whole tables. Each reads, plans a project commit, and plans again if that is refused.

mod clean;
mod import;
mod nested;
mod project;
mod table;

pub use import::TableImport;
pub use nested::{Ids, Imported};
