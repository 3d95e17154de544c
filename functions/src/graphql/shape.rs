//! The narrowest type that holds every value of a column.

use datablock_model::limits::{MAX_MAP_DEPTH, MAX_MAP_FIELDS};
use indexmap::IndexMap;
use serde_json::Value;

/// Up to here a double holds every integer.
const MAX_EXACT_DOUBLE: u64 = 1 << 53;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Shape {
    /// Only nulls so far.
    #[default]
    Unknown,
    Boolean,
    String,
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
    /// Of some cells' canonical JSON.
    pub(super) fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut shape = Self::Unknown;
        cells.for_each(|cell| shape.take_cell(cell));
        shape
    }

    fn take_cell(&mut self, cell: &str) {
        match self {
            Self::Mixed => {}
            _ if cell.starts_with('"') => self.widen(Self::String),
            _ => match serde_json::from_str(cell) {
                Ok(value) => self.take(&value, 0),
                Err(_) => *self = Self::Mixed,
            },
        }
    }

    /// The scalar that stands for it, where it has no better type.
    pub(super) fn scalar(&self) -> &'static str {
        match self {
            Self::Boolean => "Boolean",
            Self::String => "String",
            Self::Int => "Int",
            Self::BigInt { .. } => "BigInt",
            Self::Float => "Float",
            Self::Unknown | Self::List(_) | Self::Map(_) | Self::Mixed => "JSON",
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
            (_, Value::String(_)) => self.widen(Self::String),
            (_, Value::Number(number)) => self.widen(match number.as_i128() {
                Some(whole) if i32::try_from(whole).is_ok() => Self::Int,
                Some(whole) => {
                    Self::BigInt { fits_double: whole.unsigned_abs() <= MAX_EXACT_DOUBLE.into() }
                }
                None => Self::Float,
            }),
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

    fn widen(&mut self, scalar: Self) {
        use Shape::{BigInt, Float, Int, Mixed, Unknown};
        *self = match (std::mem::take(self), scalar) {
            (Unknown, scalar) => scalar,
            (BigInt { fits_double: a }, BigInt { fits_double: b }) => {
                BigInt { fits_double: a && b }
            }
            (same, scalar) if same == scalar => same,
            (Int, wider @ (BigInt { .. } | Float)) | (wider @ (BigInt { .. } | Float), Int) => {
                wider
            }
            (Float, BigInt { fits_double: true }) | (BigInt { fits_double: true }, Float) => Float,
            _ => Mixed,
        };
    }
}
