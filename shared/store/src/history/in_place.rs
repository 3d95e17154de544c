//! Restoring the records of a table that is too big to rewrite, as ordinary record writes.

use datablock_model::{Error, Generation, Kind, Record, Result};

use crate::commit::back_off_with_lease;
use crate::table::{Edit, Table, TableView};

/// A transaction holds 100 items and 4 MB, with the head and the history among them.
const RECORDS_AT_ONCE: usize = 94;
const BYTES_AT_ONCE: usize = 2 * 1024 * 1024;

/// Gives how many it restored, which is all. If it must stop after some, its error says so.
pub(super) async fn restore(
    table: Table<'_>,
    generation: Generation,
    records: &[(u64, Record)],
) -> Result<u64> {
    let mut restored = 0;
    while restored < records.len() {
        restored += match restore_some(table, generation, &records[restored..]).await {
            Ok(count) => count,
            Err(error) if restored == 0 => return Err(error),
            Err(error) => return Err(stopped(&error, restored, records.len())),
        };
    }
    Ok(restored as u64)
}

async fn restore_some(
    table: Table<'_>,
    generation: Generation,
    records: &[(u64, Record)],
) -> Result<usize> {
    let (records, store) = (&records[..records.len().min(RECORDS_AT_ONCE)], &table.project.store);
    let mut attempts = store.db.attempts();
    loop {
        let (state, lookup) = table.look_up().await?;
        let mut view = TableView::open(store, &lookup).await?;
        view.pinned = store.pinned_schema(&state).await?;
        if view.head.generation != generation {
            return Err(Kind::EditConflict.because("The table was replaced meanwhile."));
        }
        let (mut edit, mut count, mut bytes) = (Edit::new(&view), 0, 0);
        edit.look_up(records.iter().map(|(id, _)| *id)).await?;
        while let Some((id, record)) =
            records.get(count).filter(|(id, _)| bytes < BYTES_AT_ONCE && edit.can_replace(*id))
        {
            if edit.has(*id) { edit.update(*id, record) } else { edit.create_as(*id, record) }?;
            (count, bytes) = (count + 1, bytes + record.size_with_id(*id));
        }
        if edit.commit(store).await? {
            return Ok(count);
        }
        back_off_with_lease(table.project, &mut attempts, std::slice::from_ref(&view.head)).await?;
    }
}

fn stopped(error: &Error, restored: usize, all: usize) -> Error {
    let message = format!("At least {restored} of the {all} records were restored.");
    match error.kind {
        Kind::Busy | Kind::OutcomeUnknown => {
            Kind::OutcomeUnknown.because(message + " Ask again, with the same time, for the rest.")
        }
        kind => kind.because(format!("{message} {error}")),
    }
}
