//! The narrowest type that holds every value of a column.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::foreign_key;
use crate::limits::{MAX_MAP_DEPTH, MAX_MAP_FIELDS};

/// Up to here a double holds every integer.
const MAX_EXACT_DOUBLE: u64 = 1 << 53;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Only nulls so far.
    #[default]
    Unknown,
    Boolean,
    String,
    /// Strings that each name a Firestore document, in one of these collections.
    Reference(BTreeSet<String>),
    Int,
    BigInt {
        fits_double: bool,
    },
    Float,
    List(Box<Shape>),
    Map(IndexMap<String, Shape>),
    Mixed,
}

impl Shape {
    /// The scalars that a column can be declared as.
    pub const SCALARS: [Self; 6] = [
        Self::Boolean,
        Self::String,
        Self::Int,
        Self::BigInt { fits_double: false },
        Self::Float,
        Self::Mixed,
    ];

    /// Widens it to hold a cell's canonical JSON.
    pub fn take_cell(&mut self, cell: &str) {
        match self {
            Self::Mixed => {}
            Self::String if cell.starts_with('"') => {}
            _ => match serde_json::from_str(cell) {
                Ok(value) => self.take(&value, 0),
                Err(_) => *self = Self::Mixed,
            },
        }
    }

    /// The scalar that stands for it, where it has no better type.
    pub fn scalar(&self) -> &'static str {
        match self {
            Self::Boolean => "Boolean",
            Self::String | Self::Reference(_) => "String",
            Self::Int => "Int",
            Self::BigInt { .. } => "BigInt",
            Self::Float => "Float",
            Self::Unknown | Self::List(_) | Self::Map(_) | Self::Mixed => "JSON",
        }
    }

    /// Its type, for a person to read.
    pub fn describe(&self) -> String {
        match self {
            Self::List(item) => format!("[{}]", item.describe()),
            Self::Map(fields) if !fields.is_empty() => {
                let field =
                    |(name, shape): (&String, &Self)| format!("{name}: {}", shape.describe());
                format!("{{{}}}", Vec::from_iter(fields.iter().map(field)).join(", "))
            }
            _ => self.scalar().to_owned(),
        }
    }

    /// Whether a field of its type gives this value whole. `JSON` gives any, and every type null.
    pub fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Unknown | Self::Mixed, _)
            | (_, Value::Null)
            | (Self::Boolean, Value::Bool(_))
            | (Self::String | Self::Reference(_), Value::String(_)) => true,
            (Self::Int | Self::BigInt { .. } | Self::Float, Value::Number(number)) => matches!(
                (self, Self::of_number(number)),
                (_, Self::Int)
                    | (Self::BigInt { .. }, Self::BigInt { .. })
                    | (Self::Float, Self::Float | Self::BigInt { fits_double: true })
            ),
            (Self::List(item), Value::Array(values)) => {
                values.iter().all(|value| !value.is_null() && item.holds(value))
            }
            (Self::Map(fields), _) if fields.is_empty() => true,
            (Self::Map(fields), Value::Object(values)) => values
                .iter()
                .all(|(name, value)| fields.get(name).is_some_and(|it| it.holds(value))),
            _ => false,
        }
    }

    /// The same for a cell's canonical JSON.
    pub fn holds_cell(&self, cell: &str) -> bool {
        match self {
            Self::Unknown | Self::Mixed => true,
            Self::String if cell.starts_with('"') => true,
            _ => serde_json::from_str(cell).is_ok_and(|value| self.holds(&value)),
        }
    }

    /// Widens it to hold all that another does.
    pub fn widen(&mut self, other: Self) {
        use Shape::{BigInt, Float, Int, List, Map, Mixed, Reference, Unknown};
        *self = match (std::mem::take(self), other) {
            (Unknown, only) | (only, Unknown) => only,
            (BigInt { fits_double: a }, BigInt { fits_double: b }) => {
                BigInt { fits_double: a && b }
            }
            (Reference(mut all), Reference(more)) if all.len() < MAX_MAP_FIELDS => {
                all.extend(more);
                Reference(all)
            }
            (Self::String | Reference(_), Self::String | Reference(_)) => Self::String,
            (List(mut item), List(other)) => {
                item.widen(*other);
                List(item)
            }
            (Map(mut fields), Map(more)) => {
                more.into_iter().for_each(|(name, it)| fields.entry(name).or_default().widen(it));
                Map(fields)
            }
            (same, other) if same == other => same,
            (Int, wider @ (BigInt { .. } | Float)) | (wider @ (BigInt { .. } | Float), Int) => {
                wider
            }
            (Float, BigInt { fits_double: true }) | (BigInt { fits_double: true }, Float) => Float,
            _ => Mixed,
        };
    }

    fn of_number(number: &serde_json::Number) -> Self {
        match number.as_i128() {
            Some(whole) if i32::try_from(whole).is_ok() => Self::Int,
            Some(whole) => {
                Self::BigInt { fits_double: whole.unsigned_abs() <= MAX_EXACT_DOUBLE.into() }
            }
            None => Self::Float,
        }
    }

    fn take(&mut self, value: &Value, depth: usize) {
        if *self == Self::Unknown && depth < MAX_MAP_DEPTH {
            match value {
                Value::Array(_) => *self = Self::List(Box::default()),
                Value::Object(_) => *self = Self::Map(IndexMap::new()),
                _ => {}
            }
        }
        match (&mut *self, value) {
            (_, Value::Null) => {}
            (_, Value::Bool(_)) => self.widen(Self::Boolean),
            (_, Value::String(text)) => self.widen(match foreign_key::referent(text) {
                Some((collection, _)) => Self::Reference([collection.to_owned()].into()),
                None => Self::String,
            }),
            (_, Value::Number(number)) => self.widen(Self::of_number(number)),
            (Self::List(item), Value::Array(values)) if !values.contains(&Value::Null) => {
                values.iter().for_each(|value| item.take(value, depth + 1));
            }
            (Self::Map(fields), Value::Object(values)) => {
                for (name, value) in values {
                    fields.entry(name.clone()).or_default().take(value, depth + 1);
                }
                if fields.len() > MAX_MAP_FIELDS {
                    *self = Self::Mixed;
                }
            }
            _ => *self = Self::Mixed,
        }
    }
}
