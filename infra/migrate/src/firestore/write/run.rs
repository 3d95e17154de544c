//! The order in which tables are written, and trying again when someone else wrote first.

use std::collections::VecDeque;

use anyhow::{Error, Result};
use datablock_model::Kind;
use datablock_store::loading::TableLoad;

use super::compare::is_many;
use super::edit::EDITS_AT_ONCE;
use super::writer::Writer;

impl Writer<'_> {
    /// Reads the ledger, and refuses if writing all would delete most of the project.
    pub(crate) async fn prepare(&mut self) -> Result<()> {
        self.read_ledger(None).await?;
        self.check_loss(self.mirror.collections()?.is_empty()).await?;
        self.check_decline(0)
    }

    /// Compares every table with the mirror, once that is prepared.
    pub(crate) async fn write_all(&mut self) -> Result<()> {
        let mut tables =
            VecDeque::from_iter(self.mirror.collections()?.into_iter().map(|(id, _)| id));
        let changed = self.sheet.count_changed()?.into_iter().map(|(table, ..)| table);
        for table in self.ledgers.keys().cloned().chain(changed) {
            self.sheet.settle(&table, None)?;
            if !tables.contains(&table) {
                tables.push_back(table);
            }
        }
        self.write(tables).await
    }

    /// Writes what the listener has brought since the last time.
    pub(crate) async fn write_changes(&mut self) -> Result<()> {
        let changed = self.sheet.count_changed()?;
        match changed.iter().map(|(_, _, gone)| gone).sum() {
            0 => {}
            gone => self.check_decline(gone)?,
        }
        let mut whole = VecDeque::new();
        for (table, count, _) in changed.into_iter().filter(|(_, count, _)| is_many(*count, 0)) {
            if is_many(count, self.sheet.measure_entries(&table)?.0) {
                self.sheet.settle(&table, None)?;
                whole.push_back(table);
            }
        }
        self.write(whole).await
    }

    /// Edits the changed documents, and compares these tables whole. One whose documents need the
    /// ids of parents in another comes again after it.
    async fn write(&mut self, mut whole: VecDeque<String>) -> Result<()> {
        self.as_of = self.mirror.progress()?.as_of;
        let mut attempts = self.project.store.attempts();
        loop {
            let (table, outcome) =
                match (self.sheet.next_changed(EDITS_AT_ONCE)?, whole.front().cloned()) {
                    (Some((table, changed)), _) => {
                        let outcome = self.edit(&table, &changed).await;
                        if let Ok(false) = outcome {
                            self.sheet.settle(&table, None)?;
                            whole.retain(|other| *other != table);
                            whole.push_front(table.clone());
                        }
                        (table, outcome.map(drop))
                    }
                    (None, Some(table)) => {
                        let outcome = self.compare(&table, attempts.failed() > 0).await;
                        if let Ok(is_partial) = outcome {
                            whole.pop_front();
                            whole.extend(is_partial.then(|| table.clone()));
                        }
                        (table, outcome.map(drop))
                    }
                    (None, None) => return Ok(()),
                };
            match outcome {
                Ok(()) => attempts = self.project.store.attempts(),
                // The ledger tells the next try what became of a commit in doubt.
                Err(error) if is_worth_repeating(&error) => {
                    self.ledgers.remove(&table);
                    self.sheet.clear_table()?;
                    TableLoad::open(&self.project, &table).await?.back_off(&mut attempts).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn is_worth_repeating(error: &Error) -> bool {
    let kind = error.downcast_ref::<datablock_model::Error>().map(|error| error.kind);
    matches!(kind, Some(Kind::Busy | Kind::OutcomeUnknown))
}
