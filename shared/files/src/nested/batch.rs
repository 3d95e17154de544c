//! A tree of records, flattened into tables.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use datablock_model::foreign_key::{PARENT_ID, PARENT_TABLE};
use datablock_model::json::Canonical;
use datablock_model::{Kind, Record, Result, foreign_key, json, quoted};
use indexmap::{IndexMap, IndexSet};

/// Borrows its cells from the text that it was read from.
#[derive(Debug, Default)]
pub struct Batch<'a> {
    pub(super) tables: IndexMap<String, NewRows<'a>>,
    /// The record that carries each `$key`, which is kept as canonical JSON.
    pub(super) keys: HashMap<String, Position>,
    /// What every path in a message starts with.
    pub(super) root: &'static str,
}

/// What a batch adds to one table, in depth-first order.
#[derive(Debug, Default)]
pub(super) struct NewRows<'a> {
    pub rows: Vec<Row<'a>>,
    pub columns: IndexSet<String>,
    pub parent_tables: BTreeSet<usize>,
}

#[derive(Debug)]
pub(super) struct Row<'a> {
    pub parent: Option<Position>,
    /// Its place in the list that held it. An only child has none.
    pub index: Option<usize>,
    /// Each with its place among the table's `columns`.
    pub cells: Vec<(usize, Cell<'a>)>,
}

#[derive(Debug)]
pub(super) enum Cell<'a> {
    Json(&'a str),
    /// The id of the record with this key.
    Ref(Box<str>),
}

/// A record's place in a batch: its table's, and its own among that table's new records.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub table: usize,
    pub row: usize,
}

impl Batch<'_> {
    /// Each table's name, and how many records the batch adds to it.
    pub fn tables(&self) -> impl Iterator<Item = (&str, usize)> {
        self.tables.iter().map(|(name, new)| (name.as_str(), new.rows.len()))
    }

    fn name(&self, table: usize) -> &str {
        self.tables.get_index(table).map_or("", |(name, _)| name)
    }

    /// The record as it is stored, given the id of each table's first new record.
    pub fn record(&self, at: Position, first_ids: &[u64]) -> Result<Record> {
        let id = |of: Position| (first_ids[of.table] + of.row as u64).to_string();
        let (table, row) = (&self.tables[at.table], self.row(at));
        let mut cells = Vec::with_capacity(row.cells.len() + 2);
        for (column, cell) in &row.cells {
            let cell = match cell {
                Cell::Json(text) => canonical(text)?,
                Cell::Ref(key) => id(self.referent(key)?),
            };
            cells.push((table.columns[*column].clone(), cell));
        }
        let links = match row.parent {
            None => Vec::new(),
            Some(parent) if table.parent_tables.len() == 1 => {
                vec![(foreign_key::column_for(self.name(parent.table)), id(parent))]
            }
            Some(parent) => vec![
                (PARENT_TABLE.to_owned(), json::string(self.name(parent.table))),
                (PARENT_ID.to_owned(), id(parent)),
            ],
        };
        if let Some((taken, _)) = links.iter().find(|link| cells.iter().any(|own| own.0 == link.0))
        {
            return Err(Kind::InvalidRecord.because(format!(
                "The import sets {} to point to this record's parent. Remove or rename that field.",
                quoted(taken)
            )));
        }
        Ok(cells.into_iter().chain(links).collect())
    }

    /// Where a record was in the tree, such as `tables.authors[0].books[2]`.
    pub fn path(&self, at: Position) -> String {
        let row = self.row(at);
        let mut path = self.path_under(row.parent, self.name(at.table));
        if let Some(index) = row.index {
            let _ = write!(path, "[{index}]");
        }
        path
    }

    /// The path of a record's field, or of a table at the top.
    pub(super) fn path_under(&self, parent: Option<Position>, field: &str) -> String {
        let path = parent.map_or_else(|| self.root.to_owned(), |parent| self.path(parent));
        let is_plain = |c: char| c.is_alphanumeric() || "_$".contains(c);
        match (1..=60).contains(&field.len()) && field.chars().all(is_plain) {
            true if path.is_empty() => field.to_owned(),
            true => format!("{path}.{field}"),
            false => format!("{path}[{}]", quoted(field)),
        }
    }

    pub(super) fn referent(&self, key: &str) -> Result<Position> {
        self.keys.get(key).copied().ok_or_else(|| {
            Kind::ImportFailed.because(format!("No record has the $key {}.", shown(key)))
        })
    }

    fn row(&self, at: Position) -> &Row<'_> {
        &self.tables[at.table].rows[at.row]
    }
}

pub(super) fn canonical(cell: &str) -> Result<String> {
    json::parse_small(cell, "a cell", Kind::MaxRecordLengthExceeded).map(Canonical::into_string)
}

/// A key, for a message.
pub(super) fn shown(key: &str) -> String {
    serde_json::from_str::<String>(key).map_or_else(|_| key.to_owned(), |text| quoted(&text))
}
