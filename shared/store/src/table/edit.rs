//! One transaction on a table's head and overlay. It decides ids, the row limit and new columns, and
//! leaves the Project item alone, so that writes to different tables never collide.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use datablock_dynamo::{Found, Write};
use datablock_model::time::Millis;
use datablock_model::{Error, Record, Result, limits};

use super::change_log::ChangeKind;
use super::head::{Head, NewTable};
use super::history::{HistoryItem, MAX_HISTORY_BYTES, Replaced};
use super::overlay::RecordItem;
use super::view::{Select, TableView};
use crate::schema::key;
use crate::store::Store;

/// A table's next head, and the writes that must go with it.
#[derive(Clone)]
pub(crate) struct Edit<'a> {
    table: &'a TableView,
    pub head: Head,
    at: Millis,
    new_columns: Vec<String>,
    /// By id, since a transaction may write an item only once. `None` once it is deleted.
    written: BTreeMap<u64, Option<Record>>,
    /// The overlay's item, or none, for each record that was looked up.
    found: BTreeMap<u64, Option<RecordItem>>,
    /// Those of them that the snapshot has.
    in_snapshot: BTreeSet<u64>,
    /// The snapshot's cells of those that were loaded.
    loaded: BTreeMap<u64, Record>,
    /// Those whose cells an answer may depend on.
    inspected: BTreeSet<u64>,
    is_batch: bool,
    replaced: Vec<Replaced>,
    others: Vec<Write>,
}

impl<'a> Edit<'a> {
    pub(crate) fn new(table: &'a TableView) -> Self {
        Self {
            table,
            head: table.pinned_head(),
            at: table.store.now(),
            new_columns: Vec::new(),
            written: BTreeMap::new(),
            found: BTreeMap::new(),
            in_snapshot: BTreeSet::new(),
            loaded: BTreeMap::new(),
            inspected: BTreeSet::new(),
            is_batch: false,
            replaced: Vec::new(),
            others: Vec::new(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.head.revision == self.table.head.revision
    }

    /// Reads the records that are to be updated or deleted.
    pub(crate) async fn look_up(&mut self, ids: impl IntoIterator<Item = u64>) -> Result<()> {
        let head = &self.table.head;
        let ids = BTreeSet::from_iter(ids);
        let stored = ids.iter().filter(|id| head.has_overlay && **id <= head.last_id);
        let keys = stored.map(|id| key::record(head.generation, *id)).collect();
        let mut found = self.table.store.db.get_many(keys).await?;
        self.take_found(ids, &mut found).await
    }

    /// The same, for records whose keys were in an earlier batch.
    pub(crate) async fn take_found(
        &mut self,
        mut ids: BTreeSet<u64>,
        found: &mut Found,
    ) -> Result<()> {
        ids.retain(|id| *id <= self.head.last_id);
        for &id in &ids {
            self.found.insert(id, found.take(&key::record(self.head.generation, id))?);
        }
        self.in_snapshot.extend(self.table.overlay().in_snapshot(ids).await?);
        Ok(())
    }

    /// Makes some cells of records that were looked up ready for [`Self::record`].
    pub(crate) async fn inspect(&mut self, ids: BTreeSet<u64>, select: Select<'_>) -> Result<()> {
        let is_unwritten = |id: &u64| matches!(self.found.get(id), Some(None)) && self.has(*id);
        let unwritten = ids.iter().copied().filter(is_unwritten).collect();
        self.loaded.extend(self.table.base_records(&unwritten, select).await?.records());
        self.inspected.extend(ids);
        Ok(())
    }

    /// An inspected record that exists, as this edit has left it so far.
    pub(crate) fn record(&self, id: u64) -> Result<Record> {
        match self.text(id) {
            Some(text) => Record::from_stored(&text),
            None => self
                .loaded
                .get(&id)
                .cloned()
                .ok_or_else(|| Error::internal("a record was not loaded")),
        }
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.table.columns().chain(self.new_columns.iter().map(String::as_str)).any(|it| it == name)
    }

    /// Says that a read must show all of its records or none.
    pub(crate) fn mark_as_batch(&mut self) {
        self.is_batch = true;
    }

    /// Whether a record that was looked up, or written by this edit, exists.
    pub(crate) fn has(&self, id: u64) -> bool {
        match (self.written.get(&id), self.found.get(&id)) {
            (Some(record), _) => record.is_some(),
            (None, Some(Some(item))) => item.json.is_some(),
            (None, Some(None)) => self.in_snapshot.contains(&id),
            (None, None) => false,
        }
    }

    /// Whether this edit's history can take one more record.
    pub(crate) fn can_replace(&self, id: u64) -> bool {
        let kept = self.replaced.iter().filter_map(|replaced| replaced.json.as_ref());
        let bytes = kept.map(String::len).sum::<usize>() + self.text(id).map_or(0, |it| it.len());
        self.replaced.is_empty() || bytes <= MAX_HISTORY_BYTES
    }

    /// The records that seem to be missing, or that were inspected and left alone. The transaction
    /// that wrote one may be half visible, so only another transaction can confirm what was read.
    pub(crate) fn unconfirmed(&self) -> impl Iterator<Item = u64> {
        let is_unsure = |id: &u64| {
            !self.written.contains_key(id) && (!self.has(*id) || self.inspected.contains(id))
        };
        self.found.keys().copied().filter(|_| self.table.head.has_overlay).filter(is_unsure)
    }

    pub(crate) fn create(&mut self, record: &Record) -> Result<u64> {
        let id = self.head.last_id + 1;
        self.create_as(id, record).map(|()| id)
    }

    /// Under an id that no record has. Unless it is new, it must have been looked up.
    pub(crate) fn create_as(&mut self, id: u64, record: &Record) -> Result<()> {
        self.table.limits.check_rows(self.head.rows + 1)?;
        self.check_fit(record)?;
        self.add_columns(record.columns())?;
        self.write(ChangeKind::Create, id, Some(record));
        Ok(())
    }

    pub(crate) fn update(&mut self, id: u64, record: &Record) -> Result<()> {
        self.check_fit(record)?;
        self.replace(id, Some(record))
    }

    pub(crate) fn delete(&mut self, id: u64) -> Result<()> {
        self.replace(id, None)
    }

    /// Appends those of some distinct columns that are new, as a change of its own.
    pub(crate) fn append_columns<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<()> {
        self.add_columns(names)?;
        self.head.record_change(ChangeKind::Columns, 0, self.at);
        Ok(())
    }

    /// Adds writes that must stand or fall with the edit.
    pub(crate) fn also(&mut self, writes: impl IntoIterator<Item = Write>) {
        self.others.extend(writes);
    }

    /// Applies it, unless the table has changed since it was read. The first edit of a table that
    /// follows a dataset pins it to the current version.
    pub(crate) async fn commit(self, store: &Store) -> Result<bool> {
        Ok(store.db.transact(self.into_writes()?).await?.is_applied())
    }

    /// The transaction: the head first, then the rest. An empty edit only checks
    /// that the table is as it was read, and so does not pin it.
    pub(crate) fn into_writes(self) -> Result<Vec<Write>> {
        let (table, is_empty) = (self.table, self.is_empty());
        let (NewTable { head, metadata }, rest) = self.into_parts()?;
        let of_head = match is_empty {
            true => Write::check(key::head(table.project, head.name_digest)),
            false => table.head.guard_marks(Write::put(head.to_item(table.project)?)),
        };
        let pin = table.followed.iter().map(|dataset| dataset.still_current());
        let first = [table.head.guard(of_head)].into_iter();
        Ok(first.chain(rest).chain(metadata.map(Write::put)).chain(pin).collect())
    }

    /// The next head, and the other writes.
    pub(crate) fn into_parts(self) -> Result<(NewTable, Vec<Write>)> {
        let generation = self.head.generation;
        let confirm = |id| {
            let check = Write::check(key::record(generation, id));
            match &self.found[&id] {
                Some(item) if self.has(id) => check.only_if_equal("revision", item.revision),
                None if self.has(id) => check.only_if_absent(),
                _ => check.only_if("attribute_not_exists(#json)"),
            }
        };
        let mut writes = Vec::from_iter(self.unconfirmed().map(confirm));
        let Self {
            table,
            mut head,
            new_columns,
            written,
            found,
            in_snapshot,
            is_batch,
            replaced,
            others,
            ..
        } = self;
        let mut metadata_item = None;
        if !new_columns.is_empty() {
            let mut metadata = table.metadata.clone();
            metadata.columns.extend(new_columns);
            (head.metadata, metadata_item) = metadata.place(generation)?;
        }
        for (id, record) in written {
            // A reader can tell when a batch's delete was made only from its tombstone.
            let needs_item = record.is_some()
                || in_snapshot.contains(&id)
                || head.folds.is_under_way()
                || is_batch;
            let item = RecordItem {
                id,
                revision: head.revision,
                json: record.as_ref().map(Record::to_stored),
            };
            let old = found
                .get(&id)
                .and_then(Option::as_ref)
                .filter(|old| !head.folds.holds(old.revision));
            let [gained, lost] =
                [needs_item.then_some(&item), old].map(|it| it.map_or(0, RecordItem::stored_bytes));
            // A table that is due stays so, since leaving the index would cost a write as well.
            if !head.folds.wants_fold() {
                head.folds.grown = (head.folds.grown + gained).saturating_sub(lost);
            }
            let write = match needs_item {
                true => Write::put(item.to_item(generation)?),
                false => Write::delete(key::record(generation, id)),
            };
            // The look-up may have come just before another commit's write of this record was
            // visible. Without this condition, the history would keep the wrong old text.
            writes.push(match found.get(&id) {
                Some(Some(item)) => write.only_if_equal("revision", item.revision),
                Some(None) => write.only_if_absent(),
                None => write,
            });
        }
        if is_batch {
            head.last_batch = head.revision;
        }
        head.trim_changes();
        writes.extend(HistoryItem::of(&head, replaced)?.into_iter().map(Write::put));
        writes.extend(others);
        Ok((NewTable { head, metadata: metadata_item }, writes))
    }

    fn check_fit(&self, record: &Record) -> Result<()> {
        let pinned = self.table.pinned.as_ref().and_then(|schema| schema.get(self.table.name()));
        pinned.map_or(Ok(()), |pinned| pinned.check_record(record, |name| self.has_column(name)))
    }

    fn replace(&mut self, id: u64, record: Option<&Record>) -> Result<()> {
        if !self.has(id) {
            return Err(Error::internal("a record was replaced without having been found"));
        }
        self.add_columns(record.into_iter().flat_map(Record::columns))?;
        let (json, deleted) = (self.text(id), record.is_none());
        self.write(if deleted { ChangeKind::Delete } else { ChangeKind::Update }, id, record);
        self.replaced.push(Replaced { revision: self.head.revision, id, deleted, json });
        Ok(())
    }

    /// A record as it is stored, unless that is in the snapshot.
    fn text(&self, id: u64) -> Option<String> {
        match self.written.get(&id) {
            Some(record) => record.as_ref().map(Record::to_stored),
            None => self.found.get(&id)?.as_ref()?.json.clone(),
        }
    }

    fn write(&mut self, kind: ChangeKind, id: u64, record: Option<&Record>) {
        self.head.record_change(kind, id, self.at);
        self.written.insert(id, record.cloned());
    }

    fn add_columns<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<()> {
        let added = self.new_columns.iter().map(String::as_str);
        let known: HashSet<&str> = self.table.columns().chain(added).collect();
        let new: Vec<String> =
            names.filter(|name| !known.contains(name)).map(str::to_owned).collect();
        if !new.is_empty() {
            limits::check_columns(known.into_iter().chain(new.iter().map(String::as_str)))?;
            self.new_columns.extend(new);
        }
        Ok(())
    }
}
