//! Which rows a query or a chart is about.

use std::cell::LazyCell;

use indexmap::IndexMap;
use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::value::Value;
use crate::deadline::Deadline;
use crate::error::{Kind, Result};
use crate::grid::Grid;
use crate::json::Canonical;
use crate::limits::{MAX_CONDITIONS, MAX_SEARCH_WORDS};
use crate::record::ID;

/// Reading the clock takes longer than searching a short cell.
const ROWS_BETWEEN_CHECKS: usize = 256;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Filter {
    /// `[column, operator, value]` conditions that must all hold.
    #[serde(default, rename = "where")]
    pub conditions: Vec<Condition>,
    /// Words that must each appear, in any case, in one of the columns.
    #[serde(default)]
    pub search: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Condition(pub String, pub Operator, pub Canonical);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Operator {
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=")]
    NotEqual,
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
}

impl Filter {
    pub fn check(&self) -> Result<()> {
        let words = self.search.split_whitespace();
        if self.conditions.len() > MAX_CONDITIONS || words.count() > MAX_SEARCH_WORDS {
            return Err(Kind::BadRequest.because(format!(
                "A query may have {MAX_CONDITIONS} conditions and {MAX_SEARCH_WORDS} words to search for."
            )));
        }
        Ok(())
    }

    pub(crate) fn searches(&self) -> bool {
        !self.search.trim().is_empty()
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.conditions.iter().map(|condition| &condition.0)
    }

    /// The positions of the rows that pass. The search looks at the columns of `searched`, which
    /// has the same rows.
    pub fn rows(&self, grid: &Grid, searched: &Grid, deadline: Deadline) -> Result<Vec<usize>> {
        // By column, so that each cell is read once however many conditions name it.
        let mut tests = IndexMap::<&str, Vec<Test>>::new();
        for condition in &self.conditions {
            tests.entry(&condition.0).or_default().push(Test::new(condition));
        }
        let mut rows: Vec<usize> = (0..grid.ids.len()).collect();
        for (column, tests) in tests {
            let cells = Value::column(grid, column);
            for row in std::mem::take(&mut rows) {
                deadline.check()?;
                let lower_case = LazyCell::new(|| cells[row].text().to_lowercase());
                if tests.iter().all(|test| test.holds(&cells[row], &lower_case)) {
                    rows.push(row);
                }
            }
        }
        if self.searches() {
            let found = self.found(searched, &rows, deadline)?;
            rows.retain(|&row| found[row]);
        }
        Ok(rows)
    }

    /// For each row of the grid, whether it is among `rows` and holds every word.
    fn found(&self, grid: &Grid, rows: &[usize], deadline: Deadline) -> Result<Vec<bool>> {
        let words: Vec<Finder> = self.search.split_whitespace().map(finder).collect();
        let mut seen = vec![0_u64; grid.ids.len()];
        for name in grid.columns.keys().map(String::as_str).chain([ID]) {
            let cells = Value::column(grid, name);
            for rows in rows.chunks(ROWS_BETWEEN_CHECKS) {
                deadline.check()?;
                for &row in rows.iter().filter(|&&row| !cells[row].is_blank()) {
                    let text = cells[row].text().to_lowercase();
                    for (bit, word) in words.iter().enumerate() {
                        seen[row] |= u64::from(word.find(text.as_bytes()).is_some()) << bit;
                    }
                }
            }
        }
        Ok(seen.iter().map(|bits| bits.count_ones() as usize == words.len()).collect())
    }
}

/// A condition, ready to be put to many cells.
struct Test<'a> {
    operator: Operator,
    wanted: Value<'a>,
    finder: Finder<'static>,
}

impl<'a> Test<'a> {
    fn new(Condition(_, operator, Canonical(wanted)): &'a Condition) -> Self {
        let wanted = Value::of(Some(wanted));
        Self { operator: *operator, finder: finder(&wanted.text()), wanted }
    }

    /// Equality is strict, as in `readRecords`, and only values of one kind have an order.
    fn holds(&self, cell: &Value, lower_case: &LazyCell<String, impl FnOnce() -> String>) -> bool {
        let wanted = &self.wanted;
        match self.operator {
            Operator::Equal => cell == wanted,
            Operator::NotEqual => cell != wanted,
            Operator::Contains => self.finder.find(lower_case.as_bytes()).is_some(),
            _ if cell.kind() != wanted.kind() => false,
            Operator::Less => cell < wanted,
            Operator::AtMost => cell <= wanted,
            Operator::Greater => cell > wanted,
            Operator::AtLeast => cell >= wanted,
        }
    }
}

fn finder(text: &str) -> Finder<'static> {
    Finder::new(&text.to_lowercase()).into_owned()
}
