//! What the steps that edit cells do to one cell.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Kind, Result};
use crate::json::{self, Canonical};
use crate::limits::{Limits, MAX_CLEANING_TEXT_BYTES};
use crate::record::Record;
use crate::typed::{Cell, single_spaced};

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Case {
    Lower,
    Upper,
    /// Each word starts with a capital.
    Title,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    /// Cells exactly as they are stored.
    values: Vec<Canonical>,
    /// `null` empties them.
    #[serde(deserialize_with = "Canonical::deserialize")]
    into: Canonical,
}

pub(super) enum CellEdit<'a> {
    Replace(Replacement<'a>),
    Trim,
    Case(Case),
    Merge(HashMap<&'a str, &'a str>),
}

pub(super) struct Replacement<'a> {
    find: &'a str,
    with: &'a str,
    match_case: bool,
    whole_cell: bool,
}

impl<'a> CellEdit<'a> {
    pub(super) fn merging(groups: &'a [Merge], limits: Limits) -> Result<Self> {
        let mut spellings = HashMap::new();
        for Merge { values, into } in groups {
            Record::from_iter([("into", into.as_str())]).check_cells(limits)?;
            spellings.extend(values.iter().map(|value| (value.as_str(), into.as_str())));
        }
        Ok(Self::Merge(spellings))
    }

    /// The cell's new JSON, if the edit is about it. `null` means that it is to go.
    pub(super) fn apply(&self, json: &str, limits: Limits) -> Result<Option<String>> {
        let cell = Cell::of(Some(json));
        let text = match (self, &cell) {
            (Self::Merge(spellings), _) => return Ok(spellings.get(json).map(|it| it.to_string())),
            (_, Cell::Null | Cell::Nested(_)) => return Ok(None),
            (Self::Replace(replacement), _) => replacement.apply(cell.text(), limits)?,
            (Self::Trim, Cell::Text(text)) => single_spaced(text),
            (Self::Case(case), Cell::Text(text)) => case.apply(text),
            _ => return Ok(None),
        };
        Ok((text != cell.text()).then(|| as_typed(&text, &cell)))
    }
}

/// As in a spreadsheet, `5 kg` without its unit is a number. A number that was kept as text stays text.
fn as_typed(text: &str, old: &Cell) -> String {
    let is_scalar = |text: &str| {
        matches!(text, "true" | "false")
            || text.parse().is_ok_and(|it: f64| it.is_finite() && json::number(it) == text)
    };
    match old {
        _ if text.is_empty() => "null".to_owned(),
        Cell::Text(old) if is_scalar(old) => json::string(text),
        _ if is_scalar(text) => text.to_owned(),
        _ => json::string(text),
    }
}

impl Case {
    fn apply(self, text: &str) -> String {
        let capitalised = |word: &str| {
            let (lower, start) =
                (word.to_lowercase(), word.find(char::is_alphanumeric).unwrap_or(0));
            let (before, mut rest) =
                (lower.get(..start).unwrap_or(""), lower.get(start..).unwrap_or(&lower).chars());
            let first = String::from_iter(rest.next().into_iter().flat_map(char::to_uppercase));
            format!("{before}{first}{}", rest.as_str())
        };
        match self {
            Self::Lower => text.to_lowercase(),
            Self::Upper => text.to_uppercase(),
            Self::Title => text
                .split_inclusive(|it: char| it.is_whitespace() || it == '-')
                .map(capitalised)
                .collect(),
        }
    }
}

impl<'a> Replacement<'a> {
    pub(super) fn new(
        find: &'a str,
        with: &'a str,
        match_case: bool,
        whole_cell: bool,
    ) -> Result<Self> {
        if find.is_empty() || find.len() > MAX_CLEANING_TEXT_BYTES {
            return Err(Kind::BadRequest.because(format!(
                "The text to find must be from 1 to {MAX_CLEANING_TEXT_BYTES} bytes."
            )));
        }
        Ok(Self { find, with, match_case, whole_cell })
    }

    fn apply(&self, text: &str, limits: Limits) -> Result<String> {
        if self.whole_cell {
            return Ok(if self.after_match(text) == Some("") { self.with } else { text }.to_owned());
        }
        let (mut rest, mut replaced) = (text.chars(), String::new());
        loop {
            while let Some(after) = self.after_match(rest.as_str()) {
                (rest, replaced) = (after.chars(), replaced + self.with);
                if replaced.len() > text.len() {
                    limits.check_record(replaced.len())?;
                }
            }
            let Some(next) = rest.next() else { return Ok(replaced) };
            replaced.push(next);
        }
    }

    /// What follows, if the text starts with what is sought.
    fn after_match<'t>(&self, text: &'t str) -> Option<&'t str> {
        let mut rest = text.chars();
        let is_alike = |a: char, b: char| {
            a == b || (!self.match_case && a.to_lowercase().eq(b.to_lowercase()))
        };
        self.find
            .chars()
            .all(|sought| rest.next().is_some_and(|it| is_alike(it, sought)))
            .then_some(rest.as_str())
    }
}
