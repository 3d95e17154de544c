//! Writing a table's next generation, and its ledger's next edition, a few megabytes at a time.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use datablock_model::{Error, Grid, GridBuilder, Record};
use datablock_store::Batches;
use datablock_store::loading::{LedgerKey, StreamedTable, TableLoad};

use super::ledger::{Page, Root};
use super::plan::Planner;
use super::writer::{Ledger, Writer};

const BATCH_BYTES: usize = 4 * 1024 * 1024;
const PAGES_AT_ONCE: usize = 200;
/// SQLite's largest integer.
const NO_END: u64 = i64::MAX as u64;

/// An edition that is written, and that no root names yet.
struct Staged {
    root: Root,
    pages: Vec<LedgerKey>,
    /// The pages that it leaves behind.
    replaced: Vec<LedgerKey>,
}

impl Writer<'_> {
    /// The table's records with the plan laid over them, and the worksheet's entries.
    pub(super) async fn rewrite_table(
        &mut self,
        load: &TableLoad<'_>,
        records: Option<Batches<'_>>,
        planner: &Planner<'_>,
        root: Root,
    ) -> Result<()> {
        let staged = self.stage_edition(root).await?;
        let (project, mut columns) = (self.project.clone(), planner.columns.clone());
        columns.extend(records.iter().flat_map(Batches::columns).map(str::to_owned));
        let columns = Vec::from_iter(columns);
        let (mut table, mut last_id) =
            (StreamedTable::new(&project, self.pacer, columns.clone()), 0);
        if let Some(mut records) = records {
            while let Some(batch) = records.next().await? {
                let up_to = batch.last_id().max(last_id);
                self.push(&mut table, &columns, &batch, last_id, up_to).await?;
                last_id = up_to;
            }
        }
        self.push(&mut table, &columns, &Grid::default(), last_id, NO_END).await?;
        let ledger = [staged.root.write(project.id)?];
        let is_applied =
            load.replace(self.pacer, "migrate_firestore", table, planner.last_id, &ledger).await?;
        self.conclude(staged, is_applied).await
    }

    pub(super) async fn rewrite_ledger(&mut self, root: Root) -> Result<()> {
        let staged = self.stage_edition(root).await?;
        let is_applied = self.pacer.record(&[staged.root.write(self.project.id)?]).await?;
        self.conclude(staged, is_applied).await
    }

    /// Adds the records from after one id up to another, of which the table has `old`.
    async fn push(
        &self,
        table: &mut StreamedTable,
        columns: &[String],
        old: &Grid,
        mut after: u64,
        up_to: u64,
    ) -> Result<()> {
        let mut old = old.records().peekable();
        while after < up_to {
            let planned = self.sheet.planned(after, up_to, BATCH_BYTES)?;
            after = planned.last_key_value().map_or(up_to, |(id, _)| *id);
            let kept = std::iter::from_fn(|| old.next_if(|(id, _)| *id <= after));
            let mut records: BTreeMap<u64, Option<Record>> =
                kept.map(|(id, it)| (id, Some(it))).collect();
            records.extend(planned);
            let mut batch = GridBuilder::new(columns);
            for (id, record) in records {
                record.inspect(|record| batch.push(id, record));
            }
            table.push(batch.finish()).await?;
        }
        Ok(())
    }

    /// From here on the worksheet's entries count as unread, until the edition is committed.
    async fn stage_edition(&mut self, root: Root) -> Result<Staged> {
        let replaced = self.ledgers.remove(&root.table).unwrap_or_default().pages;
        let (count, _) = self.sheet.measure_entries(&root.table)?;
        let root =
            Root { as_of: self.as_of, ..root.with_new_edition(self.project.store.new_id(), count) };
        let (entries, mut pages) = (self.sheet.paged_entries(&root.table, root.pages)?, Vec::new());
        for numbers in Vec::from_iter(0..root.pages).chunks(PAGES_AT_ONCE) {
            let mut batch = Vec::new();
            for &number in numbers {
                let page = Page { entries: entries.of_page(number)?, ..root.page(number) };
                batch.push((page.key(self.project.id), page));
            }
            pages.extend(batch.iter().map(|(key, _)| key.clone()));
            self.pacer.stage(batch).await?;
        }
        Ok(Staged { root, pages, replaced })
    }

    /// Whatever a kill leaves of either edition, a later run deletes.
    async fn conclude(&mut self, staged: Staged, is_applied: bool) -> Result<()> {
        let Staged { root, pages, replaced } = staged;
        self.project.store.ledger().delete(if is_applied { &replaced } else { &pages }).await?;
        if !is_applied {
            bail!(Error::busy());
        }
        self.ledgers.insert(root.table.clone(), Ledger::written(root, pages));
        Ok(())
    }
}
