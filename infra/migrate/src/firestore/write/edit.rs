//! Writing a few changed documents as one transaction, without reading the rest of their table.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use datablock_model::{Digest, Error, Record};
use datablock_store::MAX_HISTORY_BYTES;
use datablock_store::loading::{LedgerWrite, RecordChange, TableLoad};

use super::ledger::{FULL_PAGE_ENTRIES, Page, Root, content};
use super::plan::{Action, Change, Known, Verdict};
use super::worksheet::Changed;
use super::writer::Writer;

/// A transaction holds 100 items and 4 MB, and each edit may bring a page of the ledger.
pub(super) const EDITS_AT_ONCE: usize = 48;
const EDITED_BYTES_AT_ONCE: usize = 2 * 1024 * 1024;

impl Writer<'_> {
    /// Writes as many of them as fit. Says no if it takes a comparison of the whole table instead.
    pub(super) async fn edit(&mut self, table: &str, changed: &[Changed]) -> Result<bool> {
        let (project, links) = (self.project.clone(), self.links.clone());
        let (load, root) = futures::try_join!(
            TableLoad::open(&project, table),
            Root::read(&project.store, project.id, table)
        )?;
        let mut planner = self.planner(&root, load.table(), &links)?;
        let Some(view) = load
            .table()
            .filter(|_| root.edition.is_some() && root.parents == planner.layout.parents)
        else {
            return Ok(false);
        };
        let pages = self.read_pages(&root, changed).await?;
        if pages.values().any(|page| page.entries.len() > FULL_PAGE_ENTRIES + EDITS_AT_ONCE) {
            return Ok(false);
        }
        let entry = |it: &Changed| {
            let listed =
                pages.get(&root.page_of(it.key).number).and_then(|page| page.entries.get(&it.key));
            listed.copied().or(it.restored.map(Known::restored))
        };
        let ids = BTreeSet::from_iter(changed.iter().filter_map(entry).map(|entry| entry.0));
        let here = BTreeMap::from_iter(load.records(ids).await?.records());

        let (mut verdicts, mut new_bytes, mut old_bytes) = (Vec::new(), 0, 0);
        for it in changed {
            let known =
                entry(it).map(|entry| Known { entry, here: here.get(&entry.0).map(content) });
            let verdict = match self.mirror.get(it.key)? {
                Some(document) => self.decide(&mut planner, &document, known)?,
                None => Some(known.map_or_else(Verdict::default, |known| planner.remove(known))),
            };
            let Some(verdict) =
                verdict.filter(|it| it.change.as_ref().is_none_or(Change::is_editable))
            else {
                return Ok(false);
            };
            if let Some(change) = &verdict.change {
                let size =
                    |record: Option<&Record>| record.map_or(0, |it| it.size_with_id(change.id));
                new_bytes += size(change.record());
                old_bytes += size(here.get(&change.id).filter(|_| change.replaces()));
            }
            if !verdicts.is_empty()
                && (new_bytes > EDITED_BYTES_AT_ONCE || old_bytes > MAX_HISTORY_BYTES)
            {
                break;
            }
            verdicts.push((it.key, known, verdict));
        }

        let changes = Vec::from_iter(
            verdicts.iter().filter_map(|(key, _, it)| Some((*key, it.change.as_ref()?))),
        );
        if !changes.is_empty() {
            self.check_order(&root)?;
            let edits =
                Vec::from_iter(changes.iter().filter_map(|(_, change)| record_change(change)));
            let creates = edits.iter().any(|edit| matches!(edit, RecordChange::Create(..)));
            if creates && load.make_room(planner.rows).await? {
                return Ok(true);
            }
            let ledger = self.ledger_writes(root, pages, &changes)?;
            ensure!(self.pacer.edit(view, &edits, &ledger).await?, Error::busy());
            changes.iter().for_each(|(_, change)| self.written.count(change));
        }
        let transaction = self.mirror.db.unchecked_transaction()?;
        for (key, known, Verdict { change, notes }) in verdicts {
            self.sheet.settle(table, Some(key))?;
            self.sheet.set_entry(
                table,
                key,
                change.map_or(known.map(|it| it.entry), |it| it.entry()),
            )?;
            self.sheet.add_notes(table, key, notes)?;
        }
        self.note_renamed_fields(table, &planner)?;
        transaction.commit()?;
        Ok(true)
    }

    /// By their numbers.
    async fn read_pages(&self, root: &Root, changed: &[Changed]) -> Result<BTreeMap<u64, Page>> {
        let numbers = BTreeSet::from_iter(changed.iter().map(|it| root.page_of(it.key).number));
        let keys = Vec::from_iter(numbers.iter().map(|it| root.page(*it).key(self.project.id)));
        let pages: Vec<Page> = self.project.store.ledger().get_many(&keys).await?;
        // Another run has replaced the edition since the root was read.
        ensure!(pages.len() == keys.len(), Error::busy());
        Ok(pages.into_iter().map(|page| (page.number, page)).collect())
    }

    fn ledger_writes(
        &self,
        mut root: Root,
        mut pages: BTreeMap<u64, Page>,
        changes: &[(Digest, &Change)],
    ) -> Result<Vec<LedgerWrite>> {
        let (project, mut writes) = (self.project.id, Vec::new());
        for page in pages.values_mut() {
            let mut own = changes
                .iter()
                .filter(|(key, _)| root.page_of(*key).number == page.number)
                .peekable();
            if own.peek().is_none() {
                continue;
            }
            for (key, change) in own {
                match change.entry() {
                    Some(entry) => page.entries.insert(*key, entry),
                    None => page.entries.remove(key),
                };
            }
            page.version += 1;
            writes.push(LedgerWrite::new(page.key(project), page, page.version - 1)?);
        }
        root.last_id = changes.iter().map(|(_, change)| change.id).fold(root.last_id, u64::max);
        root.page_versions += writes.len() as u64;
        (root.version, root.as_of) = (root.version + 1, self.as_of);
        writes.push(root.write(project)?);
        Ok(writes)
    }
}

fn record_change(Change { id, action, .. }: &Change) -> Option<RecordChange<'_>> {
    match action {
        Action::Create(record) => Some(RecordChange::Create(*id, record)),
        Action::Update(record) => Some(RecordChange::Update(*id, record)),
        Action::Delete => Some(RecordChange::Delete(*id)),
        Action::Agree => None,
    }
}
