//! Reversing a column action or a restore, on a table that has been written to since.

use datablock_model::limits::Limits;
use datablock_model::snapshot::Place;
use datablock_model::{Generation, Grid, Result};

use super::merge::{Merged, Versions};
use crate::columns::ColumnAction;
use crate::commit::{KeptTable, ProjectCommit, Retention, StagedWrite};
use crate::project::{Project, ProjectState};
use crate::table::{
    EncodedTable, Head, Parent, Rename, Revived, Select, Step, TableLookup, TableView,
};

pub(super) enum Reversal {
    Staged(Box<ProjectCommit>),
    /// The table changed while it was read.
    Lost,
    /// There is nothing to keep, or the table has been replaced by one with other records.
    PutBack,
}

pub(super) async fn reverse(
    project: &Project,
    state: &ProjectState,
    kept: &KeptTable,
    head: &Head,
) -> Result<Reversal> {
    let (Some(old), Some(child)) = (&kept.head, kept.child) else {
        return Ok(Reversal::PutBack);
    };
    let Some((action, renamed_since)) = trace(project, head.generation, child).await? else {
        return Ok(Reversal::PutBack);
    };
    let table = TableView::of_old_head(project, head).await?;
    table.check_whole(Select::All)?;
    let Some(current) = table.read_to_replace().await? else { return Ok(Reversal::Lost) };
    let (before, after) = around(project, &action, child, state.limits()).await?;
    // If nothing has been written since, the old head is put back, so that the table follows its
    // dataset again.
    if old.is_following()
        && head.last_id == action.head.last_id
        && current.digest() == after.digest()
    {
        return Ok(Reversal::PutBack);
    }
    let versions = Versions { before: &before, after: &after, current: &current };
    let Merged { grid, renamed, revived } =
        versions.merge(action.step.rename(), &renamed_since, project.store.db.deadline())?;
    check_growth(&current, &grid, state.limits())?;
    drop((before, after, current));

    let source = Box::new(action.head);
    let revived = (!revived.is_empty()).then_some(Revived { columns: revived, source });
    let encoded = EncodedTable::child(&grid, &table, Step::Undo { renamed, revived })?;
    let (write, staged) = StagedWrite::of_one(project, encoded).await?;
    let name = table.name().to_owned();
    let lookup = TableLookup {
        project: project.id,
        name,
        head: Some(head.clone()),
        dataset: None,
        pinned: None,
        limits: state.limits(),
    };
    let keep_old =
        Retention::for_history(&project.store, vec![old.allocation()]).put(project.id)?;
    let commit =
        ProjectCommit::new("undo").replace(&lookup, Some(staged.named(table.name())?)).reversible();
    let commit = commit.also(write.release()).also(keep_old);
    Ok(Reversal::Staged(Box::new(commit)))
}

/// If a generation is `ancestor` or descends from it: how that was made, and the renames since.
async fn trace(
    project: &Project,
    mut generation: Generation,
    ancestor: Generation,
) -> Result<Option<(Parent, Vec<Rename>)>> {
    let mut renames = Vec::new();
    while let Some(parent) = Parent::of(&project.store, generation).await? {
        if generation == ancestor {
            renames.reverse();
            return Ok(Some((parent, renames)));
        }
        renames.extend(parent.step.rename().cloned());
        generation = parent.head.generation;
    }
    Ok(None)
}

/// The table just before an action, and just after it.
async fn around(
    project: &Project,
    action: &Parent,
    child: Generation,
    limits: Limits,
) -> Result<(Grid, Grid)> {
    let before = TableView::of_old_head(project, &action.head).await?.read(Select::All).await?.grid;
    let after = match ColumnAction::of(&action.step) {
        // Its snapshot lacks the records that were written while it was staged.
        Some(action) => action.apply(before.clone(), limits)?,
        None => project.store.snapshots().read_all(Place::Own(child)).await?,
    };
    Ok((before, after))
}

/// A record may have grown while a column was gone. It gets its cell back all the same, as long as
/// it stays within twice the limit.
fn check_growth(current: &Grid, merged: &Grid, limits: Limits) -> Result<()> {
    if merged.rows() > current.rows() {
        limits.check_rows(merged.rows())?;
    }
    let largest = |grid: &Grid| grid.record_sizes().into_iter().max().unwrap_or_default();
    match largest(merged) {
        size if size > 2 * limits.record_bytes && size > largest(current) => {
            limits.check_record(size)
        }
        _ => Ok(()),
    }
}
