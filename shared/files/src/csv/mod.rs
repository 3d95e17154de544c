//! CSV as people save it, and CSV that comes back unchanged. `docs/csv.md` has the rules.

mod cell;
mod header;
mod layout;
mod numbers;
mod preview;
mod read;
mod rows;
#[cfg(test)]
mod tests;
mod write;

pub use preview::{ColumnPreview, Preview, preview, read_with_warnings};
pub use read::{ColumnTypes, read};
pub use write::write;
