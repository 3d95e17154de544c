//! Rewriting a column's cells as one JSON type.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::number::{DecimalMark, Numbers};
use crate::column::Column;
use crate::json;

/// What cells can be converted to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    String,
    Number,
    Boolean,
}

/// How cells are read when they are converted. It is settled once for a whole column, and stored with
/// the action, so that records written meanwhile and a later undo go by the same rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversion {
    mark: DecimalMark,
    /// Whether a cell that does not fit becomes `null`, instead of refusing the whole conversion.
    blanks_misfits: bool,
}

impl Conversion {
    pub fn blanking_misfits(self, blanks_misfits: bool) -> Self {
        Self { blanks_misfits, ..self }
    }

    /// Takes the decimal mark from the column's own numbers.
    pub fn settled_by(self, column: &Column, rows: usize) -> Self {
        let mut numbers = Numbers::default();
        column.cells().take(rows).for_each(|json| _ = numbers.count(&Cell::of(json)));
        Self { mark: numbers.best().0, ..self }
    }

    /// Converts one cell's JSON, unless it does not fit the type or would lose digits.
    pub fn apply(self, to: ColumnType, json: &str) -> Option<String> {
        let cell = Cell::of(Some(json));
        let converted = match (to, &cell) {
            (_, Cell::Null) | (ColumnType::String, Cell::Text(_)) => Some(json.to_owned()),
            (ColumnType::String, _) => Some(json::string(json)),
            _ if cell.is_empty() || cell.is_gap_mark() => Some("null".to_owned()),
            (ColumnType::Number, _) => self.mark.to_json(&cell),
            (ColumnType::Boolean, _) => cell.boolean().map(|truth| truth.to_string()),
        };
        converted.or_else(|| self.blanks_misfits.then(|| "null".to_owned()))
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
