//! Carrying out a column action: as an edit if no cell changes, and otherwise as a rewrite.

use datablock_model::{ColumnType, Conversion, Result};

use super::action::{ColumnAction, has_column};
use super::rewrite::Rewrite;
use crate::commit::{UndoPointId, back_off_with_lease};
use crate::table::{Edit, Table, TableView};

/// One table's columns. An action that changes cells gives its undo point.
#[derive(Clone, Copy)]
pub struct Columns<'a>(Table<'a>);

impl<'a> Table<'a> {
    pub fn columns(self) -> Columns<'a> {
        Columns(self)
    }
}

impl Columns<'_> {
    /// It has a loop of its own, which keeps the code for rewriting out of its function's binary.
    pub async fn add(self, column: &str) -> Result<()> {
        let project = self.0.project;
        let mut attempts = project.store.db.attempts();
        loop {
            let (_, lookup) = self.0.look_up().await?;
            if append(&TableView::open(&project.store, &lookup).await?, Some(column)).await? {
                return Ok(());
            }
            back_off_with_lease(project, &mut attempts, lookup.head.as_slice()).await?;
        }
    }

    /// An absent old column appends the new one.
    pub async fn rename(self, old: &str, new: &str) -> Result<Option<UndoPointId>> {
        self.change(ColumnAction::Rename(old, new)).await
    }

    /// A cell that does not fit refuses it, unless `blank_misfits` has it become `null`.
    pub async fn coerce(
        self,
        column: &str,
        to: ColumnType,
        blank_misfits: bool,
    ) -> Result<Option<UndoPointId>> {
        let how = Conversion::default().blanking_misfits(blank_misfits);
        self.change(ColumnAction::Coerce(column, to, how)).await
    }

    pub async fn delete(self, column: &str) -> Result<Option<UndoPointId>> {
        self.change(ColumnAction::Delete(column)).await
    }

    async fn change(self, action: ColumnAction<'_>) -> Result<Option<UndoPointId>> {
        let project = self.0.project;
        let (mut attempts, mut progress) = (project.store.db.attempts(), None);
        loop {
            let (state, lookup) = self.0.look_up().await?;
            let table = TableView::open(&project.store, &lookup).await?;
            if action.changes_cells(&table)? {
                let schema = project.store.pinned_schema(&state).await?;
                action.check_unpinned(schema.as_ref().and_then(|it| it.get(&lookup.name)))?;
                let rewrite = Rewrite { project, action, limits: state.limits() };
                if let Some(committed) =
                    rewrite.attempt(&state, &lookup, &table, &mut progress).await?
                {
                    return Ok(committed.undo_point);
                }
            } else if append(&table, action.appends()).await? {
                return Ok(None);
            }
            back_off_with_lease(project, &mut attempts, lookup.head.as_slice()).await?;
        }
    }
}

/// Even with nothing to append, a column action ends the following of a dataset.
async fn append(table: &TableView, column: Option<&str>) -> Result<bool> {
    let column = column.filter(|column| !has_column(table, column));
    if column.is_none() && !table.follows_dataset() {
        return Ok(true);
    }
    let mut edit = Edit::new(table);
    edit.append_columns(column.into_iter())?;
    edit.commit(&table.store).await
}
