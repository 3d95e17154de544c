//! One condition on a column.

use std::collections::HashSet;
use std::ops::Bound;

use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind, Result, quoted};
use crate::json::Canonical;
use crate::typed::{Cell, Reading, Survey, Value, fold, single_spaced};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Condition(pub String, pub Operator, pub Canonical);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=")]
    NotEqual,
    #[serde(rename = "is")]
    Is,
    #[serde(rename = "is not")]
    IsNot,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Greater,
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = "contains")]
    Contains,
    #[serde(rename = "in")]
    In,
    #[serde(rename = "blank")]
    Blank,
}

/// A condition, ready to be put to many rows.
pub(super) enum Test {
    /// Equality is strict, as in `readRecords`. Cells are canonical JSON, so it compares their text.
    Among {
        cells: HashSet<String>,
        is_wanted: bool,
    },
    /// Equality as a person sees it: the same text as a search reads it, or the same number or date.
    Alike {
        text: String,
        value: Option<Value>,
        is_wanted: bool,
    },
    /// Only a cell that fits its column is in a range.
    Within(Bound<Value>, Bound<Value>),
    Contains(Box<Finder<'static>>),
    Blank(bool),
}

impl Operator {
    pub(super) fn is_range(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Greater | Self::AtLeast)
    }
}

impl Condition {
    pub(super) fn operand(&self) -> Cell<'_> {
        Cell::of(Some(self.2.as_str()))
    }

    pub(super) fn test(&self, column: &Survey) -> Result<Test> {
        let Self(_, operator, Canonical(json)) = self;
        match (operator, self.operand()) {
            (Operator::Equal | Operator::NotEqual, _) => Ok(Test::Among {
                cells: [json.clone()].into(),
                is_wanted: *operator == Operator::Equal,
            }),
            (Operator::In, _) => {
                let list = serde_json::from_str::<Vec<Canonical>>(json);
                let list = list.map_err(|_| self.refusal("\"in\" takes a list of values"))?;
                Ok(Test::Among {
                    cells: list.into_iter().map(Canonical::into_string).collect(),
                    is_wanted: true,
                })
            }
            (Operator::Blank, Cell::Boolean(is_wanted)) => Ok(Test::Blank(is_wanted)),
            (Operator::Blank, _) => Err(self.refusal("\"blank\" takes true or false")),
            (_, Cell::Null) => Err(self.refusal("to find empty cells, use \"blank\"")),
            (_, Cell::Nested(_)) => Err(self.refusal("this test takes one value")),
            (Operator::Is | Operator::IsNot, cell) => Ok(Test::Alike {
                text: single_spaced(&fold(cell.text())),
                value: column.reading.operand(&cell).filter(|_| column.reading != Reading::Text),
                is_wanted: *operator == Operator::Is,
            }),
            (Operator::Contains, part) => {
                Ok(Test::Contains(Box::new(Finder::new(&fold(part.text())).into_owned())))
            }
            (_, operand) => self.range(column, &operand),
        }
    }

    fn range(&self, column: &Survey, operand: &Cell) -> Result<Test> {
        // Such a column has no type for the value to misfit.
        if column.is_all_blank {
            return Ok(Test::Blank(false));
        }
        let value = column.reading.operand(operand).ok_or_else(|| {
            self.refusal(match column.reading {
                Reading::Number(_) => "it holds numbers",
                Reading::Instant(_) => "it holds dates, such as 2024-05-08",
                Reading::Time => "it holds times, such as 14:30",
                Reading::Boolean => "it holds true and false",
                Reading::Text => {
                    "it is read as text. To compare it with text, put the value in quotes"
                }
            })
        })?;
        Ok(match self.1 {
            Operator::Less => Test::Within(Bound::Unbounded, Bound::Excluded(value)),
            Operator::AtMost => Test::Within(Bound::Unbounded, Bound::Included(value)),
            Operator::Greater => Test::Within(Bound::Excluded(value), Bound::Unbounded),
            _ => Test::Within(Bound::Included(value), Bound::Unbounded),
        })
    }

    fn refusal(&self, why: &str) -> Error {
        let value = match self.operand() {
            Cell::Text(text) => quoted(&text),
            Cell::Nested(json) => quoted(json),
            _ => self.2.as_str().to_owned(),
        };
        Kind::BadRequest.because(format!(
            "The column {} cannot be tested with {value}: {why}.",
            quoted(&self.0)
        ))
    }
}
