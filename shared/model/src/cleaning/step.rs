//! The steps, and what each does to the rows that a filter picks.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cells::{Case, CellEdit, Merge, Replacement};
use super::formula::Formula;
use crate::column::ColumnBuilder;
use crate::deadline::Deadline;
use crate::error::{Kind, Result, quoted};
use crate::grid::Grid;
use crate::json::{self, Canonical};
use crate::limits::{self, Limits};
use crate::query::{Filter, first_of_each};
use crate::record::ID;
use crate::typed::{Cell, TypedGrid, column_not_found};

const EXAMPLES: usize = 5;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Cleaning {
    pub step: Step,
    #[serde(flatten)]
    pub filter: Filter,
}

/// Where `column` is left out, a step takes every column.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "CleaningStep")]
pub enum Step {
    DeleteRows {},
    /// Keeps the first of the rows that agree in every column but `id`.
    RemoveDuplicates {},
    /// Those with no cell in any row, whatever the filter.
    RemoveEmptyColumns {},
    Replace {
        column: Option<String>,
        find: String,
        with: String,
        #[serde(default)]
        match_case: bool,
        #[serde(default)]
        whole_cell: bool,
    },
    /// Takes the spaces from around text, and leaves one between words.
    Trim {
        column: Option<String>,
    },
    ChangeCase {
        column: Option<String>,
        case: Case,
    },
    Merge {
        column: String,
        groups: Vec<Merge>,
    },
    /// Adds a column, from a formula such as `[Body Mass (g)] / 1000`.
    Calculate {
        name: String,
        formula: String,
    },
}

/// What a step changed, or would.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Effect {
    /// How many cells were changed, filled or removed.
    pub cells: usize,
    /// How many rows were changed or removed.
    pub rows: usize,
    /// The columns that were added or removed.
    pub columns: Vec<String>,
    /// How many rows a formula gave nothing for.
    pub blank: usize,
    /// The first cells that were changed or filled.
    pub examples: Vec<Example>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Example {
    id: u64,
    column: String,
    before: Canonical,
    after: Canonical,
}

impl Effect {
    pub fn is_nothing(&self) -> bool {
        self.rows == 0 && self.columns.is_empty()
    }
}

/// A table that is being cleaned.
struct Work<'a> {
    grid: Grid,
    typed: &'a TypedGrid,
    rows: Vec<usize>,
    limits: Limits,
    deadline: Deadline,
    effect: Effect,
}

impl Cleaning {
    /// No column for which `is_pinned` holds is removed.
    pub fn apply(
        &self,
        grid: Grid,
        is_pinned: impl Fn(&str) -> bool,
        limits: Limits,
        deadline: Deadline,
    ) -> Result<(Grid, Effect)> {
        let typed = &TypedGrid::new(grid.clone());
        let rows = self.filter.matching(typed, deadline)?;
        let mut work = Work { grid, typed, rows, limits, deadline, effect: Effect::default() };
        match &self.step {
            Step::DeleteRows {} => work.remove_rows(&[]),
            Step::RemoveDuplicates {} => {
                let columns = typed.columns.values().map(AsRef::as_ref);
                work.remove_rows(&first_of_each(columns, work.rows.clone(), deadline)?);
            }
            Step::RemoveEmptyColumns {} => work.remove_empty_columns(is_pinned),
            Step::Replace { column, find, with, match_case, whole_cell } => {
                let replacement = Replacement::new(find, with, *match_case, *whole_cell)?;
                work.edit(column.as_deref(), &CellEdit::Replace(replacement))?;
            }
            Step::Trim { column } => work.edit(column.as_deref(), &CellEdit::Trim)?,
            Step::ChangeCase { column, case } => {
                work.edit(column.as_deref(), &CellEdit::Case(*case))?
            }
            Step::Merge { column, groups } => {
                work.edit(Some(column), &CellEdit::merging(groups, limits)?)?
            }
            Step::Calculate { name, formula } => work.calculate(name, formula)?,
        }
        Ok((work.grid, work.effect))
    }
}

impl Work<'_> {
    fn remove_rows(&mut self, except: &[usize]) {
        let gone = self.rows.iter().filter(|row| except.binary_search(row).is_err());
        let gone = HashSet::<u64>::from_iter(gone.map(|row| self.grid.ids[*row]));
        let cells = |grid: &Grid| -> usize {
            grid.columns.values().map(|it| it.cells().take(grid.ids.len()).flatten().count()).sum()
        };
        let left = self.grid.with_ids(|id| !gone.contains(&id));
        (self.effect.rows, self.effect.cells) = (gone.len(), cells(&self.grid) - cells(&left));
        self.grid = left;
    }

    fn remove_empty_columns(&mut self, is_pinned: impl Fn(&str) -> bool) {
        for (name, column) in self.typed.columns.iter().filter(|(name, _)| !is_pinned(name)) {
            if column.present().all(|json| Cell::of(Some(json)).is_empty()) {
                self.grid.columns.shift_remove(name);
                self.effect.columns.push(name.clone());
            }
        }
    }

    fn edit(&mut self, only: Option<&str>, edit: &CellEdit) -> Result<()> {
        match only {
            Some(ID) => return Err(Kind::BadRequest.because("An id cannot be changed.")),
            Some(name) if !self.grid.columns.contains_key(name) => {
                return Err(column_not_found(name));
            }
            _ => {}
        }
        let (mut sizes, mut changed) = (self.grid.record_sizes(), HashSet::new());
        for (name, column) in
            self.grid.columns.iter_mut().filter(|(name, _)| only.is_none_or(|it| it == *name))
        {
            let (mut edited, mut picked) = (ColumnBuilder::default(), self.rows.iter().peekable());
            for (row, (&id, old)) in self.grid.ids.iter().zip(column.cells()).enumerate() {
                let (is_picked, Some(old)) = (picked.next_if_eq(&&row).is_some(), old) else {
                    continue;
                };
                self.deadline.check_at(row)?;
                let in_record = |error: crate::Error| error.at(format_args!("Record {id}"));
                let new =
                    if is_picked { edit.apply(old, self.limits).map_err(in_record)? } else { None };
                let Some(new) = new.filter(|new| new != old) else {
                    edited.set(row, old);
                    continue;
                };
                sizes[row] = sizes[row] + json::size(&new) - json::size(old);
                if new.len() > old.len() {
                    self.limits.check_record(sizes[row]).map_err(in_record)?;
                }
                if new != "null" {
                    edited.set(row, &new);
                }
                changed.insert(row);
                self.effect.count(id, name, old, new);
            }
            *column = edited.finish();
        }
        self.effect.rows = changed.len();
        Ok(())
    }

    fn calculate(&mut self, name: &str, formula: &str) -> Result<()> {
        if name == ID || self.grid.columns.contains_key(name) {
            let message = format!("There is already a column called {}.", quoted(name));
            return Err(Kind::DuplicateColumnName.because(message));
        }
        limits::check_columns(self.grid.columns.keys().map(String::as_str).chain([name]))?;
        let (formula, sizes) = (Formula::parse(formula, self.typed)?, self.grid.record_sizes());
        let (mut column, label) =
            (ColumnBuilder::default(), json::size(&json::string(name)) + ",:".len());
        for &row in &self.rows {
            self.deadline.check_at(row)?;
            let (id, Some(cell)) = (self.grid.ids[row], formula.value(row).map(json::number))
            else {
                self.effect.blank += 1;
                continue;
            };
            let size = sizes[row] + label + cell.len();
            self.limits
                .check_record(size)
                .map_err(|error| error.at(format_args!("Record {id}")))?;
            column.set(row, &cell);
            self.effect.count(id, name, "null", cell);
        }
        self.grid.columns.insert(name.to_owned(), column.finish());
        (self.effect.rows, self.effect.columns) = (self.effect.cells, vec![name.to_owned()]);
        Ok(())
    }
}

impl Effect {
    fn count(&mut self, id: u64, column: &str, before: &str, after: String) {
        self.cells += 1;
        if self.examples.len() < EXAMPLES {
            let (before, after) = (Canonical(before.to_owned()), Canonical(after));
            self.examples.push(Example { id, column: column.to_owned(), before, after });
        }
    }
}
