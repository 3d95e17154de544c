//! Cleaning a table, as one commit of a new generation.

use datablock_model::cleaning::{Cleaning, Effect, Step as CleaningStep};
use datablock_model::{Grid, Result};

use crate::commit::{ProjectCommit, StagedWrite, UndoPointId, back_off_with_lease};
use crate::project::ProjectState;
use crate::table::{EncodedTable, Select, Step, Table, TableView};

impl Table<'_> {
    /// What [`Self::clean`] would do now.
    pub async fn preview_cleaning(self, cleaning: &Cleaning) -> Result<Effect> {
        let (state, lookup) = self.look_up().await?;
        let table = TableView::open(&self.project.store, &lookup).await?;
        table.check_whole(Select::All)?;
        Ok(cleaned(&state, &table, table.read(Select::All).await?.grid, cleaning).await?.1)
    }

    /// A step that changes nothing leaves no undo point.
    pub async fn clean(self, cleaning: &Cleaning) -> Result<(Effect, Option<UndoPointId>)> {
        let store = &self.project.store;
        let mut attempts = store.db.attempts();
        loop {
            let (state, lookup) = self.look_up().await?;
            let table = TableView::open(store, &lookup).await?;
            table.check_whole(Select::All)?;
            if let Some(grid) = table.read_to_replace().await? {
                let (grid, effect) = cleaned(&state, &table, grid, cleaning).await?;
                if effect.is_nothing() {
                    return Ok((effect, None));
                }
                let encoded = EncodedTable::child(&grid, &table, Step::Records)?;
                let (write, staged) = StagedWrite::of_one(self.project, encoded).await?;
                let commit = ProjectCommit::new(action(&cleaning.step))
                    .derive(&lookup, staged.named(table.name())?);
                if let Some(committed) =
                    commit.reversible().releasing(&write).apply(store, &state).await?
                {
                    return Ok((effect, committed.undo_point));
                }
            }
            back_off_with_lease(self.project, &mut attempts, lookup.head.as_slice()).await?;
        }
    }
}

async fn cleaned(
    state: &ProjectState,
    table: &TableView,
    grid: Grid,
    cleaning: &Cleaning,
) -> Result<(Grid, Effect)> {
    let schema = table.store.pinned_schema(state).await?;
    let pinned = schema.as_ref().and_then(|it| it.get(table.name()));
    let is_pinned = |column: &str| pinned.is_some_and(|it| it.columns.contains_key(column));
    cleaning.apply(grid, is_pinned, state.limits(), table.store.deadline())
}

/// What its undo point is listed as.
fn action(step: &CleaningStep) -> &'static str {
    match step {
        CleaningStep::DeleteRows {} => "delete_records",
        CleaningStep::RemoveDuplicates {} => "remove_duplicates",
        CleaningStep::RemoveEmptyColumns {} => "remove_empty_columns",
        CleaningStep::Replace { .. } => "replace",
        CleaningStep::Trim { .. } => "trim",
        CleaningStep::ChangeCase { .. } => "change_case",
        CleaningStep::Merge { .. } => "merge",
        CleaningStep::Calculate { .. } => "calculate",
    }
}
