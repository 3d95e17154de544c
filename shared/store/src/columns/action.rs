//! What each column action does to a grid.

use datablock_model::limits::Limits;
use datablock_model::schema::TableSchema;
use datablock_model::{
    ColumnBuilder, ColumnType, Conversion, Error, Grid, ID, Kind, Result, limits, quoted,
};

use crate::table::{Rename, Step, TableView};

#[derive(Debug, Clone, Copy)]
pub(crate) enum ColumnAction<'a> {
    Rename(&'a str, &'a str),
    Coerce(&'a str, ColumnType, Conversion),
    Delete(&'a str),
}

impl<'a> ColumnAction<'a> {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rename(..) => "rename_column",
            Self::Coerce(..) => "coerce_column",
            Self::Delete(_) => "delete_column",
        }
    }

    pub(crate) fn step(self) -> Step {
        match self {
            Self::Rename(from, to) => Step::Rename(Rename { from: from.into(), to: to.into() }),
            Self::Coerce(column, to, how) => Step::Coerce(column.into(), to, how),
            Self::Delete(column) => Step::Delete(column.into()),
        }
    }

    /// The action that took this step, if a column action did.
    pub(crate) fn of(step: &'a Step) -> Option<Self> {
        match step {
            Step::Rename(Rename { from, to }) => Some(Self::Rename(from, to)),
            Step::Coerce(column, to, how) => Some(Self::Coerce(column, *to, *how)),
            Step::Delete(column) => Some(Self::Delete(column)),
            Step::Records | Step::Undo { .. } => None,
        }
    }

    /// Decides what depends on the whole table, so that it can then be applied to single records.
    pub(super) fn settled_by(self, grid: &Grid) -> Self {
        match self {
            Self::Coerce(name, to, how) if grid.columns.contains_key(name) => {
                Self::Coerce(name, to, how.settled_by(&grid.columns[name], grid.ids.len()))
            }
            other => other,
        }
    }

    /// Applies it to a whole table, or to some of its records. None may grow past the limit.
    pub(crate) fn apply(self, mut grid: Grid, limits: Limits) -> Result<Grid> {
        let before = grid.record_sizes();
        match self {
            Self::Delete(column) => drop(grid.columns.shift_remove(column)),
            Self::Coerce(column, to, how) => coerce(&mut grid, column, to, how)?,
            Self::Rename(old, new) => rename(&mut grid, old, new)?,
        }
        for ((id, before), after) in grid.ids.iter().zip(before).zip(grid.record_sizes()) {
            if after > before {
                limits
                    .check_record(after)
                    .map_err(|error| error.at(format_args!("Record {id}")))?;
            }
        }
        Ok(grid)
    }

    pub(super) fn changes_cells(self, table: &TableView) -> Result<bool> {
        match self {
            Self::Rename(old, new) if old == new => Ok(false),
            Self::Rename(ID, _) | Self::Coerce(ID, ..) | Self::Delete(ID) => {
                Err(Kind::BadRequest
                    .because("The id column cannot be renamed, converted or deleted."))
            }
            Self::Rename(_, new) if has_column(table, new) => Err(duplicate(new)),
            Self::Rename(column, _) | Self::Coerce(column, ..) | Self::Delete(column) => {
                Ok(has_column(table, column))
            }
        }
    }

    /// Taking away a pinned column would turn its field to null in every query.
    pub(super) fn check_unpinned(self, pinned: Option<&TableSchema>) -> Result<()> {
        match self {
            Self::Rename(column, _) | Self::Delete(column)
                if pinned.is_some_and(|it| it.columns.contains_key(column)) =>
            {
                Err(Kind::SchemaMismatch.because(format!(
                    "The column {} is in this project's pinned schema. Take it out with pin_schema first.",
                    quoted(column)
                )))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn appends(self) -> Option<&'a str> {
        match self {
            Self::Rename(_, column) => Some(column),
            Self::Coerce(..) | Self::Delete(_) => None,
        }
    }
}

pub(super) fn has_column(table: &TableView, column: &str) -> bool {
    column == ID || table.columns().any(|name| name == column)
}

fn duplicate(column: &str) -> Error {
    Kind::DuplicateColumnName
        .because(format!("There is already a column called {}.", quoted(column)))
}

fn rename(grid: &mut Grid, old: &str, new: &str) -> Result<()> {
    if let Some(position) = grid.columns.get_index_of(old) {
        grid.columns.replace_index(position, new.to_owned()).map_err(|_| duplicate(new))?;
    }
    if new.len() > old.len() { limits::check_columns(grid.columns.keys()) } else { Ok(()) }
}

fn coerce(grid: &mut Grid, name: &str, to: ColumnType, how: Conversion) -> Result<()> {
    let Some(column) = grid.columns.get_mut(name) else { return Ok(()) };
    let mut coerced = ColumnBuilder::default();
    for (row, (id, cell)) in grid.ids.iter().zip(column.cells()).enumerate() {
        let Some(cell) = cell else { continue };
        let converted = how.apply(to, cell).ok_or_else(|| {
            let cell = quoted(cell.trim_matches('"'));
            Kind::CannotConvertColumnType
                .because(format!("Record {id}: {cell} cannot be converted to a {to}."))
        })?;
        coerced.set(row, &converted);
    }
    *column = coerced.finish();
    Ok(())
}
