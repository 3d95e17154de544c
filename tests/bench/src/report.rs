//! What each part of the benchmark reports, and putting that in the docs.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use anyhow::{Context, Result};

/// Measured values that a later part builds on, by name.
pub(crate) type Figures = BTreeMap<String, f64>;

#[derive(Default)]
pub(crate) struct Section {
    pub markdown: String,
    pub figures: Figures,
    /// An SVG file's path from the page, and its text.
    pub image: Option<(&'static str, String)>,
}

impl Section {
    /// Adds a table or a paragraph.
    pub(crate) fn with(mut self, block: impl Display) -> Self {
        self.markdown += &format!("\n{}\n", block.to_string().trim_end());
        self
    }

    pub(crate) fn figure(mut self, name: &str, value: f64) -> Self {
        self.figures.insert(name.to_owned(), value);
        self
    }

    /// A page with this section between `<!-- name -->` and `<!-- /name -->`.
    pub(crate) fn placed_in(&self, page: &str, name: &str) -> Result<String> {
        let (start, end) = (format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
        let (before, rest) = page.split_once(&start).with_context(|| format!("No {start}"))?;
        let (_, after) = rest.split_once(&end).with_context(|| format!("No {end}"))?;
        Ok(format!("{before}{start}{}\n{end}{after}", self.markdown))
    }
}

/// A Markdown table. A column whose heading ends in `:` is aligned to the right.
pub(crate) struct Table<const COLUMNS: usize>(String);

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(crate) fn new(headings: [&str; COLUMNS]) -> Self {
        let mut table = Self(String::new());
        table.row(headings.map(|heading| heading.trim_end_matches(':').to_owned()));
        table.row(
            headings.map(|heading| if heading.ends_with(':') { "---:" } else { "---" }.into()),
        );
        table
    }

    pub(crate) fn row(&mut self, cells: [String; COLUMNS]) {
        self.0 += &format!("| {} |\n", cells.join(" | "));
    }
}

impl<const COLUMNS: usize> Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// About three digits of a small number, and the whole of a large one with its commas.
pub(crate) fn number(value: f64) -> String {
    if value < 99.95 {
        let decimals = if value < 9.995 { 2 } else { 1 };
        return format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into();
    }
    let digits = format!("{value:.0}").into_bytes();
    let groups: Vec<_> = digits.rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// How many times the first figure is the second.
pub(crate) fn times(larger: f64, smaller: f64) -> String {
    format!("{}×", number(larger / smaller))
}
