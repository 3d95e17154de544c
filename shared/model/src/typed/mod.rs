//! What a column means: numbers, instants, booleans or text. Cells are stored as they were written,
//! and every sort, range, search, chart and conversion reads them through this. `docs/columns.md`
//! has the rules.

mod cell;
mod column;
mod conversion;
mod grid;
mod instant;
mod number;
mod reading;
#[cfg(test)]
mod tests;
mod text;

pub use cell::Cell;
pub(crate) use column::Ranks;
pub use column::TypedColumn;
pub use conversion::{ColumnType, Conversion};
pub use grid::TypedGrid;
pub use instant::DateOrder;
pub use number::DecimalMark;
pub(crate) use reading::Reading;
pub use reading::ValueType;
pub(crate) use text::fold;
