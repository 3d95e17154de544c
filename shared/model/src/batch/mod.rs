//! The writes of a batch, which are applied together or not at all.

mod precondition;
mod write;

pub use precondition::{KEY_COLUMN, check_precondition};
pub use write::{Cells, Target, Write, check, parse, patched};
