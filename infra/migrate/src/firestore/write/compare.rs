//! Comparing a whole table with the mirror, and choosing how to write the difference.

use anyhow::{Result, bail};
use datablock_model::{Digest, Error};
use datablock_store::Batches;
use datablock_store::loading::TableLoad;

use super::ledger::Root;
use super::plan::{Known, Planner, Verdict};
use super::writer::{Writer, Written};
use crate::loader::Loss;

/// More changes than this cost less as a new generation, unless they are under a hundredth of it.
const MAX_EDITS: u64 = 256;
/// For a dry run: a record, its history and its page of the ledger, in a transaction.
const UNITS_AN_EDIT: u64 = 14;
const ENTRY_BYTES: u64 = 60;

/// What the plan on the worksheet comes to.
#[derive(Default)]
struct Totals {
    written: Written,
    changes: u64,
    replaces: bool,
    has_large_record: bool,
    /// Of all the table's documents.
    bytes: u64,
    /// Whether some documents must wait for their parents, in a table that comes later.
    is_partial: bool,
}

pub(super) fn is_many(changes: u64, rows: u64) -> bool {
    changes > MAX_EDITS.max(rows / 100)
}

impl Writer<'_> {
    /// Writes the difference, or queues it as edits. Says whether the table must be compared again
    /// once the others have been. `is_contended` says that its app keeps writing to it.
    pub(super) async fn compare(&mut self, table: &str, is_contended: bool) -> Result<bool> {
        let (project, links) = (self.project.clone(), self.links.clone());
        let load = self.open(&project, table).await?;
        let mut root = self.current_root(table).await?;
        let (view, records) =
            (load.as_ref().and_then(TableLoad::table), self.read_records(load.as_ref()).await?);
        root.last_id = root.last_id.max(self.sheet.measure_entries(table)?.1);
        let mut planner = self.planner(&root, view, &links)?;
        let held = planner.rows;
        let totals = self.plan(table, &mut planner)?;
        let Totals { written, changes, .. } = totals;

        let is_confirmed = self.confirmed.loss || self.confirmed.source;
        let needs_undo_point =
            (is_confirmed && totals.replaces) || Loss { lost: written.deleted, held }.is_most();
        let needs_generation = written.records() > 0
            && (view.is_none()
                || totals.has_large_record
                || needs_undo_point
                || (is_many(changes, held) && !is_contended));
        let has_full_page = self.ledgers.get(table).is_some_and(|ledger| ledger.has_full_page);
        let needs_edition = match root.edition {
            Some(_) => has_full_page || root.parents != planner.layout.parents,
            None => view.is_some(),
        };
        if changes > 0 || needs_edition {
            self.check_order(&root)?;
        }
        // Raising a limit changes the project, so the table must be opened again.
        if let Some(load) = load.as_ref().filter(|_| written.created > 0 && !self.is_dry_run)
            && load.make_room(planner.rows).await?
        {
            self.sheet.clear_table()?;
            return Ok(true);
        }
        let next = Root {
            last_id: planner.last_id,
            parents: planner.layout.parents.clone(),
            ..root.clone()
        };
        match &load {
            Some(load) if !self.is_dry_run => {
                if needs_generation {
                    self.sheet.apply_plan(table)?;
                    self.rewrite_table(load, records, &planner, next).await?;
                    self.written.add(written);
                } else if view.is_none() && changes > 0 {
                    self.sheet.apply_plan(table)?;
                    self.rewrite_ledger(next).await?;
                } else {
                    if needs_edition {
                        self.rewrite_ledger(Root { last_id: root.last_id, ..next }).await?;
                    }
                    self.sheet.queue_plan(table)?;
                }
            }
            _ => {
                self.sheet.apply_plan(table)?;
                let whole = (totals.bytes + ENTRY_BYTES * planner.rows).div_ceil(1024);
                let write_units = if needs_generation { whole } else { UNITS_AN_EDIT * changes };
                self.written.add(Written { write_units, ..written });
            }
        }
        self.sheet.clear_table()?;
        Ok(totals.is_partial)
    }

    /// Puts a digest of each record on the worksheet, and gives the records to be read again.
    pub(super) async fn read_records<'l>(
        &self,
        load: Option<&'l TableLoad<'_>>,
    ) -> Result<Option<Batches<'l>>> {
        self.sheet.clear_table()?;
        let Some(load) = load else { return Ok(None) };
        let Some(records) = load.batches().await? else { return Ok(None) };
        let mut batches = records.clone();
        while let Some(batch) = batches.next().await? {
            // Someone is writing, and the ids that the plan would give are taken.
            if load.table().is_some_and(|table| batch.last_id() > table.last_id()) {
                bail!(Error::busy());
            }
            self.sheet.add_records(&batch)?;
        }
        Ok(Some(records))
    }

    fn plan(&self, table: &str, planner: &mut Planner) -> Result<Totals> {
        let (transaction, mut totals) =
            (self.mirror.db.unchecked_transaction()?, Totals::default());
        self.sheet.settle(table, None)?;
        self.sheet.each_vanished(table, |key, known| {
            self.add(table, (key, 0), Some(known), planner.remove(known), &mut totals)
        })?;
        self.mirror.each(table, |document| {
            let (key, depth) = (document.path.key(), document.path.collections().count());
            let known = self.sheet.known(table, key)?;
            totals.bytes +=
                (document.path.0.len() + document.fields.as_ref().map_or(0, String::len)) as u64;
            let Some(verdict) = self.decide(planner, &document, known)? else {
                totals.is_partial = true;
                return Ok(());
            };
            self.add(table, (key, depth), known, verdict, &mut totals)
        })?;
        self.note_renamed_fields(table, planner)?;
        transaction.commit()?;
        Ok(totals)
    }

    fn add(
        &self,
        table: &str,
        (key, depth): (Digest, usize),
        known: Option<Known>,
        verdict: Verdict,
        totals: &mut Totals,
    ) -> Result<()> {
        if let Some(change) = &verdict.change {
            self.sheet.plan(key, depth, known, change)?;
            totals.written.count(change);
            totals.changes += 1;
            totals.replaces |= change.replaces();
            totals.has_large_record |= !change.is_editable();
        }
        self.sheet.add_notes(table, key, verdict.notes)
    }
}
