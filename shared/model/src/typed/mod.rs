//! What a column means: numbers, instants, booleans or text. Cells are stored as they were written,
//! and every sort, range, search, chart, conversion and import reads them through this. `docs/columns.md`
//! has the rules.

mod cell;
mod column;
mod conversion;
mod grid;
mod instant;
mod number;
mod reading;
mod summary;
mod survey;
mod tally;
#[cfg(test)]
mod tests;
mod text;

pub use cell::{Cell, trimmed};
pub(crate) use column::Ranks;
pub use column::TypedColumn;
pub use conversion::{ColumnType, Conversion};
pub use grid::TypedGrid;
pub(crate) use grid::column_not_found;
pub use instant::DateOrder;
pub use number::{DecimalMark, PlainNumber, unit_of};
pub use reading::ValueType;
pub(crate) use reading::{Reading, Value};
pub(crate) use summary::Spread;
pub use summary::Summary;
pub(crate) use survey::Counts;
pub use survey::Survey;
pub use tally::Tally;
pub(crate) use text::{fold, single_spaced};
