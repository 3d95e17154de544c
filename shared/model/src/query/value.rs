//! A cell's meaning, for comparing, sorting and counting.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Ordering;

use crate::grid::Grid;
use crate::json;
use crate::record::ID;

#[derive(Debug, Clone)]
pub enum Value<'a> {
    Number(f64),
    /// A whole number that a double could round.
    Long(i64),
    Text(Text<'a>),
    Boolean(bool),
    /// A list or an object, as JSON. Only projects from Firestore hold these.
    Nested(&'a str),
    Null,
    Missing,
}

#[derive(Debug, Clone)]
pub struct Text<'a> {
    exact: Cow<'a, str>,
    /// In lower case, if that differs. A sort compares each cell many times, so it is made once.
    folded: OnceCell<Option<String>>,
}

impl<'a> Text<'a> {
    fn new(exact: impl Into<Cow<'a, str>>) -> Self {
        Self { exact: exact.into(), folded: OnceCell::new() }
    }

    fn folded(&self) -> &str {
        let fold = || match self.exact.is_ascii() {
            true => self.exact.to_ascii_lowercase(),
            false => self.exact.chars().flat_map(char::to_lowercase).collect(),
        };
        let folded = self.folded.get_or_init(|| Some(fold()).filter(|it| *it != self.exact));
        folded.as_deref().unwrap_or(&self.exact)
    }
}

impl<'a> Value<'a> {
    /// Reads a cell's canonical JSON.
    pub fn of(cell: Option<&'a str>) -> Self {
        let Some(cell) = cell else {
            return Self::Missing;
        };
        let quoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        match (cell, quoted) {
            ("null", _) => Self::Null,
            ("true" | "false", _) => Self::Boolean(cell == "true"),
            (_, Some(text)) if !text.contains('\\') => Self::Text(Text::new(text)),
            (_, Some(_)) => serde_json::from_str::<String>(cell)
                .map_or(Self::Nested(cell), |text| Self::Text(Text::new(text))),
            _ => match cell.parse::<i64>() {
                Ok(whole) if whole.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS => Self::Long(whole),
                _ => cell.parse().map_or(Self::Nested(cell), Self::Number),
            },
        }
    }

    /// Every row's value in a column. In an absent column, all are missing.
    pub fn column(grid: &'a Grid, name: &str) -> Vec<Self> {
        match grid.columns.get(name) {
            Some(column) => column.cells().take(grid.ids.len()).map(Self::of).collect(),
            None if name == ID => grid.ids.iter().map(|&id| Self::Number(id as f64)).collect(),
            None => vec![Self::Missing; grid.ids.len()],
        }
    }

    pub fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) => text.exact.is_empty(),
            other => matches!(other, Self::Null | Self::Missing),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Long(whole) => Some(*whole as f64),
            _ => None,
        }
    }

    /// What a person reads in the cell.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Number(number) => json::number(*number).into(),
            Self::Long(whole) => whole.to_string().into(),
            Self::Text(text) => text.exact.as_ref().into(),
            Self::Boolean(truth) => truth.to_string().into(),
            Self::Nested(json) => (*json).into(),
            Self::Null | Self::Missing => "".into(),
        }
    }

    /// The canonical JSON that [`Value::of`] reads back.
    pub(crate) fn to_cell(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(json::string(&text.exact)),
            Self::Null => Some("null".to_owned()),
            Self::Missing => None,
            other => Some(other.text().into_owned()),
        }
    }

    /// Values of different kinds sort by this.
    pub fn kind(&self) -> u8 {
        match self {
            Self::Number(_) | Self::Long(_) => 0,
            Self::Text(_) => 1,
            Self::Boolean(_) => 2,
            Self::Nested(_) => 3,
            Self::Null => 4,
            Self::Missing => 5,
        }
    }
}

/// Text sorts without regard to case, but only identical text is equal.
impl Ord for Value<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Long(a), Self::Long(b)) => a.cmp(b),
            (Self::Long(a), Self::Number(b)) => (*a as f64).total_cmp(b).then(Ordering::Less),
            (Self::Number(_), Self::Long(_)) => other.cmp(self).reverse(),
            (Self::Text(a), Self::Text(b)) => {
                a.folded().cmp(b.folded()).then_with(|| a.exact.cmp(&b.exact))
            }
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Nested(a), Self::Nested(b)) => a.cmp(b),
            _ => self.kind().cmp(&other.kind()),
        }
    }
}

impl PartialOrd for Value<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.exact == b.exact,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value<'_> {}
