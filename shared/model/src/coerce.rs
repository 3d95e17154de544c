use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json;

/// What cells can be converted to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    String,
    Number,
    Boolean,
}

impl ColumnType {
    /// Converts one cell's JSON, unless it has no such reading.
    pub fn coerce(self, cell: &str) -> Option<String> {
        let is_string = cell.starts_with('"');
        match self {
            Self::String if is_string => Some(cell.to_owned()),
            Self::String => Some(json::string(cell)),
            Self::Number if is_string => {
                let text: String = serde_json::from_str(cell).ok()?;
                // Rust also reads "inf" and "NaN", which are not finite.
                let number: f64 = text.trim().parse().ok()?;
                number.is_finite().then(|| json::number(number))
            }
            Self::Number => cell.parse::<f64>().is_ok().then(|| cell.to_owned()),
            Self::Boolean => match cell {
                "true" | r#""true""# => Some("true".to_owned()),
                "false" | r#""false""# => Some("false".to_owned()),
                _ => None,
            },
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
