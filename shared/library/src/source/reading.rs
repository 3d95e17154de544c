//! Turning an upload, or a source's replies, into rows.

use std::borrow::Cow;
use std::collections::HashMap;

use datablock_files::{csv, text};
use datablock_model::json::extent;
use datablock_model::limits::{Limits, MAX_ROWS};
use datablock_model::{Error, Grid, GridBuilder, Kind, Record, Result, json, limits, quoted};
use serde_json::Value;
use serde_json::value::RawValue;

use super::paging::{Fields, NextPage, next_page};
use super::settings::{Field, Source};

/// The path that gives a row's position, from 1.
const POSITION: &str = "#";

/// An author's CSV, or JSON list of records, and what was skipped or renamed in it.
pub fn read_upload(file: &[u8]) -> Result<(Grid, Vec<String>)> {
    if is_json(&decode(file)?) {
        return Ok((read_delivery(file, &Source::default())?.0, Vec::new()));
    }
    // Too many rows, or too long a record, make a bad file like any other.
    csv::read_with_warnings(file).map_err(|error| match error.kind {
        Kind::MaxRowsExceeded | Kind::MaxRecordLengthExceeded => refuse(error.message),
        _ => error,
    })
}

/// The rows of one file, as a source maps them.
pub(crate) fn read_delivery(file: &[u8], source: &Source) -> Result<(Grid, Ending)> {
    let mut reader = Reader::new(source);
    reader.first_page(file, true)?;
    reader.finish()
}

/// How sure it is that a reply was not cut short, from most to least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// JSON, or CSV whose last line has its break.
    Closed,
    /// CSV whose last line has none.
    Open,
    /// The same, and only the connection's closing marked the end.
    Unframed,
}

impl Ending {
    pub(crate) fn is_open(self) -> bool {
        self != Self::Closed
    }
}

/// Joins the rows of a source's replies, in order.
pub(crate) struct Reader<'a> {
    source: &'a Source,
    grid: GridBuilder,
    ending: Ending,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(source: &'a Source) -> Self {
        let grid = GridBuilder::new(source.columns.iter().map(|field| &field.name));
        Self { source, grid, ending: Ending::Closed }
    }

    /// Adds an address's reply, which must have rows. `is_framed` if its sender marked its end.
    pub(crate) fn first_page(&mut self, reply: &[u8], is_framed: bool) -> Result<Option<NextPage>> {
        match self.read(reply, is_framed)? {
            (0, _) => Err(refuse("There are no rows.")),
            (_, next) => Ok(next),
        }
    }

    /// Adds a page that another one led to. It may be empty, as a last one often is.
    pub(crate) fn later_page(&mut self, reply: &[u8], is_framed: bool) -> Result<Option<NextPage>> {
        Ok(self.read(reply, is_framed)?.1)
    }

    /// Whether it has all the rows that the source's limit keeps.
    pub(crate) fn is_full(&self) -> bool {
        self.room() == 0
    }

    pub(crate) fn finish(self) -> Result<(Grid, Ending)> {
        let grid = self.grid.finish();
        let is_absent = |field: &&Field| {
            !field.path.ends_with('?') && grid.columns[&field.name].text().is_empty()
        };
        match self.source.columns.iter().find(is_absent) {
            Some(Field { name, path }) => Err(refuse(format!(
                "No row has {}, for the column {}.",
                quoted(path),
                quoted(name)
            ))),
            None => Ok((grid, self.ending)),
        }
    }

    fn read(&mut self, reply: &[u8], is_framed: bool) -> Result<(usize, Option<NextPage>)> {
        let read = decode(reply).and_then(|text| {
            let text = &*text;
            if is_json(text) || self.source.rows.is_some() {
                self.read_json(text)
            } else {
                Ok((self.read_csv(text, is_framed)?, None))
            }
        });
        read.map_err(|error| refuse(error.message))
    }

    fn read_csv(&mut self, text: &str, is_framed: bool) -> Result<usize> {
        let sheet = csv::read(text, &csv::ColumnTypes::new())?.grid;
        let keeps_last_row = sheet.ids.len() <= self.room();
        if keeps_last_row && !text.ends_with(['\n', '\r']) {
            self.ending = self.ending.max(if is_framed { Ending::Open } else { Ending::Unframed });
        }
        if self.source.columns.is_empty() {
            for name in sheet.columns.keys() {
                self.grid.add_column(name);
            }
        }
        for (_, record) in sheet.records().take(self.room()) {
            let cells: HashMap<_, _> = record.cells().collect();
            let mapped = self.mapped(|_, header| cells.get(header).map(|cell| (*cell).to_owned()));
            self.push(mapped.as_ref().unwrap_or(&record))?;
        }
        Ok(sheet.ids.len())
    }

    fn read_json(&mut self, text: &str) -> Result<(usize, Option<NextPage>)> {
        let (rows, next) = json_rows(text, self.source)?;
        let paths: Vec<_> =
            self.source.columns.iter().map(|field| steps(field.bare_path())).collect();
        for (number, row) in (1..).zip(&rows).take(self.room()) {
            let mut add = || {
                let row = json::parse_tree(row.get(), "it", Kind::ImportFailed)?;
                let cell = |at: usize, _: &str| find(&row, &paths[at]).map(json::canonical);
                let record = self.mapped(cell).or_else(|| row.as_object().map(Record::from_object));
                self.push(&record.ok_or_else(|| refuse("It is not an object."))?)
            };
            add().map_err(|error| error.at(format_args!("Row {number}")))?;
        }
        Ok((rows.len(), next))
    }

    /// The next row by the source's mapping, if it has one. `cell` gets a field's position and path.
    fn mapped(&self, cell: impl Fn(usize, &str) -> Option<String>) -> Option<Record> {
        let fields = &self.source.columns;
        let cells = fields.iter().enumerate().filter_map(|(at, field)| {
            let cell = match field.bare_path() {
                POSITION => (self.grid.rows() + 1).to_string(),
                path => cell(at, path)?,
            };
            Some((field.name.as_str(), cell))
        });
        (!fields.is_empty()).then(|| cells.collect())
    }

    fn push(&mut self, record: &Record) -> Result<()> {
        let (id, known) = (self.grid.rows() + 1, self.grid.columns().len());
        limits::check_rows(id)?;
        record.check_new(Limits::APP_LAB)?;
        self.grid.push(id, record);
        if id == 1 || self.grid.columns().len() > known {
            limits::check_columns(self.grid.columns())?;
        }
        Ok(())
    }

    fn room(&self) -> usize {
        self.source.limit.map_or(usize::MAX, |limit| (limit - self.grid.rows()) as usize)
    }
}

impl Field {
    fn bare_path(&self) -> &str {
        self.path.strip_suffix('?').unwrap_or(&self.path)
    }
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = text::decode(bytes)?;
    // A server's error page is good CSV, with one column.
    if text.trim_start().starts_with('<') && (text.contains("</") || text.trim_end().ends_with('>'))
    {
        return Err(refuse("This is an HTML page, not CSV or JSON."));
    }
    Ok(text)
}

/// A CSV header may start with a bracket, but hardly goes on as JSON does.
fn is_json(text: &str) -> bool {
    // Under a comment or a Markdown fence it must be refused as JSON, not taken as one column.
    let is_preamble = |line: &&str| line.is_empty() || line.starts_with(['/', '*', '#', '`']);
    let lines = text.lines().map(str::trim).skip_while(is_preamble);
    let mut marks = lines.flat_map(str::chars).filter(|c| !c.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('['), Some('{' | '[' | ']' | '"')) | (Some('{'), Some('"' | '}'))
    )
}

/// The rows stay text until their turn, since a whole tree takes many times the memory.
fn json_rows<'a>(text: &'a str, source: &Source) -> Result<(Vec<&'a RawValue>, Option<NextPage>)> {
    let path = source.rows.as_deref().unwrap_or_default();
    let mut node: &RawValue = json::parse(text, "the file")?;
    let list = |node: &'a RawValue| serde_json::from_str::<Vec<&RawValue>>(node.get()).ok();
    let mut enclosing = Vec::new();
    for step in steps(path) {
        let mut fields: Fields = serde_json::from_str(node.get()).unwrap_or_default();
        let item = || list(node)?.get(step.parse::<usize>().ok()?).copied();
        node = fields.remove(&step).or_else(item).ok_or_else(|| {
            refuse(format!("The JSON has no {}, on the path {}.", quoted(&step), quoted(path)))
        })?;
        enclosing.push(fields);
    }
    if source.limit.is_none() {
        extent::check_items(node.get(), MAX_ROWS, limits::check_rows)?;
    }
    let rows = list(node).ok_or_else(|| match path {
        "" => refuse("The JSON is not a list of rows. A source can give the path to one."),
        _ => refuse(format!("What is at {} is not a list of rows.", quoted(path))),
    })?;
    Ok((rows, next_page(&enclosing)))
}

fn find<'a>(row: &'a Value, steps: &[String]) -> Option<&'a Value> {
    steps.iter().try_fold(row, |node, step| {
        node.get(step).or_else(|| node.get(step.parse::<usize>().ok()?))
    })
}

/// `weather[0].main`, `weather.0.main`, or for names that hold dots, the pointer `/weather/0/main`.
fn steps(path: &str) -> Vec<String> {
    match path.strip_prefix('/') {
        Some(pointer) => {
            pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
        }
        None => {
            path.split(['.', '[', ']']).filter(|step| !step.is_empty()).map(str::to_owned).collect()
        }
    }
}

fn refuse(message: impl Into<String>) -> Error {
    Kind::ImportFailed.because(message)
}

#[cfg(test)]
mod tests;
