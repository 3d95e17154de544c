//! Stopping a pass that would delete most of a project, before it has written anything.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use datablock_store::Select;
use datablock_store::project::Project;

use super::collection::{Collection, Collections};
use super::ledger::{Entry, Ledger, content};
use crate::loader::Loss;

pub(super) async fn check(
    project: &Project,
    collections: &Collections,
    ledger: &Ledger,
) -> Result<()> {
    let (mut lost, empty) = (0, Collection::default());
    for (name, entries) in &ledger.tables {
        let vanished = entries.vanished(collections.get(name).unwrap_or(&empty));
        if vanished.is_empty() {
            continue;
        }
        let Some(table) = project.table(name).find().await? else { continue };
        let grid = table.read(Select::All).await?.grid;
        let here: BTreeMap<_, _> = grid.records().map(|(id, it)| (id, content(&it))).collect();
        // A record that was edited here is kept.
        let is_deleted = |Entry(id, written): Entry| here.get(&id) == Some(&written);
        lost += vanished.into_iter().filter(|(_, entry)| is_deleted(*entry)).count() as u64;
    }
    if lost == 0 {
        return Ok(());
    }
    let held = project.tables().own_rows().await?;
    ensure!(
        !collections.is_empty() && !Loss { lost, held }.is_most(),
        "This pass would delete {lost} of the project's {held} records, so nothing was written. If \
         their documents were deleted on purpose, give --confirm-loss."
    );
    Ok(())
}
