//! The schema of a table, and of a project.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::error::{Error, Kind, Result, quoted};
use crate::foreign_key::PARENT_TABLE;
use crate::limits::MAX_MAP_FIELDS;
use crate::record::Record;

/// By the tables' names.
pub type ProjectSchema = BTreeMap<String, TableSchema>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    /// Every column but `id`.
    pub columns: IndexMap<String, Shape>,
    /// The cells of its `parent_table`, which say where a polymorphic foreign key may point.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub parent_tables: BTreeSet<String>,
}

impl TableSchema {
    /// With these columns, of which nothing is known yet.
    pub fn of<'a>(columns: impl Iterator<Item = &'a str>) -> Self {
        let columns = columns.map(|name| (name.to_owned(), Shape::Unknown)).collect();
        Self { columns, parent_tables: BTreeSet::new() }
    }

    /// Widens a column to hold some cells' canonical JSON.
    pub fn take<'a>(&mut self, column: &str, cells: impl Iterator<Item = &'a str>) {
        let shape = self.columns.entry(column.to_owned()).or_default();
        for cell in cells {
            shape.take_cell(cell);
            let tables = &mut self.parent_tables;
            if column == PARENT_TABLE && tables.len() < MAX_MAP_FIELDS && !tables.contains(cell) {
                tables.insert(cell.to_owned());
            }
        }
    }

    /// Widens it to hold all that another does.
    pub fn widen(&mut self, other: &Self) {
        for (name, shape) in &other.columns {
            self.columns.entry(name.clone()).or_default().widen(shape.clone());
        }
        self.parent_tables.extend(other.parent_tables.iter().cloned());
    }

    /// A column that it lacks is free, if the table has it: its owner added that on purpose.
    pub fn check_record(&self, record: &Record, table_has: impl Fn(&str) -> bool) -> Result<()> {
        for (column, cell) in record.cells() {
            self.check_column(column, &table_has)?;
            self.check_cell(column, cell)?;
        }
        Ok(())
    }

    pub fn check_column(&self, column: &str, table_has: impl Fn(&str) -> bool) -> Result<()> {
        match self.columns.contains_key(column) || table_has(column) {
            true => Ok(()),
            false => Err(mismatch(format!("has no column {}", quoted(column)))),
        }
    }

    pub fn check_cell(&self, column: &str, cell: &str) -> Result<()> {
        match self.columns.get(column).filter(|shape| !shape.holds_cell(cell)) {
            None => Ok(()),
            Some(shape) => Err(mismatch(format!(
                "gives the column {} the type {}, which cannot hold {}",
                quoted(column),
                quoted(&shape.describe()),
                quoted(cell.trim_matches('"'))
            ))),
        }
    }

    /// The refusal for a table that a project's schema lacks.
    pub fn absent(table: &str) -> Error {
        mismatch(format!("has no table {}", quoted(table)))
    }
}

fn mismatch(why: String) -> Error {
    Kind::SchemaMismatch.because(format!(
        "This project's pinned schema {why}. Its owner can change that with pin_schema."
    ))
}
