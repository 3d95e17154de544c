//! The records written since a table's snapshot, and how an instance keeps its copy of them fresh.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use datablock_dynamo::{Item, Key};
use datablock_model::snapshot::Snapshot;
use datablock_model::{ChannelDigest, Digest, Generation, Record, Result};
use serde::{Deserialize, Serialize};

use super::change_log::{Change, ChangeKind};
use super::head::Head;
use crate::schema::{index, key, range};
use crate::store::Store;

/// A query reads this many bytes for the unit that fetching one record costs.
const BYTES_A_READ_UNIT: usize = 4_096;
const HEAD_POLL: Duration = Duration::from_millis(20);
/// A restored backup may hold half of a transaction for good, and must stay readable.
const MAX_HEAD_POLLS: usize = 50;

/// The Record item.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RecordItem {
    pub id: u64,
    /// The head's revision that wrote it.
    pub revision: u64,
    /// Absent in a tombstone, which hides a record of the snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,
}

impl RecordItem {
    pub(crate) fn item(
        generation: Generation,
        id: u64,
        revision: u64,
        record: Option<&Record>,
    ) -> Result<Item> {
        index::item(
            key::record(generation, id),
            &Self { id, revision, json: record.map(Record::to_stored) },
        )
    }

    pub(crate) fn into_entry(self) -> Result<(u64, Entry)> {
        let record = self.json.as_deref().map(Record::from_stored).transpose()?;
        Ok((self.id, Entry { revision: self.revision, record: record.map(Arc::new) }))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub revision: u64,
    /// `None` for a tombstone.
    pub record: Option<Arc<Record>>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Overlay {
    /// Every change up to this revision is in `entries`. Later ones may be.
    pub revision: u64,
    /// The head's [stamp](Head::stamp) for that revision.
    stamp: Option<Digest>,
    pub entries: BTreeMap<u64, Entry>,
}

impl Overlay {
    fn weight(&self) -> usize {
        let records =
            self.entries.values().map(|entry| entry.record.as_deref().map_or(0, Record::weight));
        records.map(|bytes| bytes + 96).sum()
    }
}

/// Reads the overlay that goes with one reading of a head.
pub(crate) struct OverlayReader<'a> {
    pub store: &'a Store,
    pub project: ChannelDigest,
    pub head: &'a Head,
    pub snapshot: Option<&'a Snapshot>,
}

impl OverlayReader<'_> {
    /// The overlay, with every write that was acknowledged before the head was read.
    pub(crate) async fn read(&self) -> Result<Arc<Overlay>> {
        let head = self.head;
        if !head.has_overlay {
            return Ok(Arc::new(Overlay { revision: head.revision, ..Overlay::default() }));
        }
        let cached = self.store.cache.get::<Overlay>(head.generation);
        let cached = cached.filter(|cached| cached.stamp == head.stamp(cached.revision));
        let missed = match &cached {
            Some(cached) if cached.revision == head.revision => return Ok(cached.clone()),
            Some(cached) => head.changes_since(cached.revision),
            None => None,
        };
        let (entries, changes) = match cached.zip(missed) {
            Some((cached, missed)) if missed.len() <= 1 + cached.weight() / BYTES_A_READ_UNIT => {
                (self.refetch(cached.entries.clone(), &missed).await?, missed)
            }
            _ => (self.query_entries().await?, head.recent_changes()),
        };
        let revision = self.revision_shown(&entries, &changes);
        let overlay = Overlay { revision, stamp: head.stamp(revision), entries };
        Ok(self.store.cache.put(head.generation, overlay.weight(), overlay))
    }

    /// Brings the entries that some changes name up to date.
    pub(crate) async fn refetch(
        &self,
        mut entries: BTreeMap<u64, Entry>,
        changes: &[Change],
    ) -> Result<BTreeMap<u64, Entry>> {
        let changed = changes.iter().filter(|change| change.kind != ChangeKind::Columns);
        let keys: HashMap<u64, Key> = changed
            .map(|change| (change.id, key::record(self.head.generation, change.id)))
            .collect();
        let mut found = self.store.db.get_many(keys.values().cloned().collect()).await?;
        for (id, key) in keys {
            match found.take::<RecordItem>(&key)? {
                Some(item) => entries.insert(id, item.into_entry()?.1),
                None => entries.remove(&id),
            };
        }
        self.wait_for_head(&entries).await?;
        Ok(entries)
    }

    /// The last revision up to which `entries` shows all of `changes`, which end at the head's. A
    /// read can see the head of a transaction before its record, so it may fall short.
    pub(crate) fn revision_shown(&self, entries: &BTreeMap<u64, Entry>, changes: &[Change]) -> u64 {
        let of_records = || changes.iter().filter(|change| change.kind != ChangeKind::Columns);
        let latest: HashMap<u64, &Change> =
            of_records().map(|change| (change.id, change)).collect();
        let is_shown = |change: &Change| match entries.get(&change.id) {
            Some(entry) => entry.revision >= change.revision,
            None => {
                change.kind == ChangeKind::Delete
                    && !self.snapshot.is_some_and(|it| it.contains(change.id))
            }
        };
        let first_unshown = of_records().find(|change| !is_shown(latest[&change.id]));
        first_unshown.map_or(self.head.revision, |change| change.revision.saturating_sub(1))
    }

    async fn query_entries(&self) -> Result<BTreeMap<u64, Entry>> {
        let mut pages = self.store.db.pages(range::records(self.head.generation));
        let mut entries = BTreeMap::new();
        while let Some(page) = pages.next().await? {
            for item in page {
                entries.extend([item.parse::<RecordItem>()?.into_entry()?]);
            }
        }
        self.wait_for_head(&entries).await?;
        Ok(entries)
    }

    /// A read can also see a record before the head of its transaction. If the caller got the record
    /// that early, its next request could meet the old head, which knows neither the record's id nor
    /// its new columns. So this waits for the head.
    async fn wait_for_head(&self, entries: &BTreeMap<u64, Entry>) -> Result<()> {
        let newest = entries.values().map(|entry| entry.revision).max().unwrap_or_default();
        let lags = |head: &Head| head.generation == self.head.generation && head.revision < newest;
        if !lags(self.head) {
            return Ok(());
        }
        for _ in 0..MAX_HEAD_POLLS {
            let head = self.store.db.get(key::head(self.project, self.head.name_digest)).await?;
            if !head.as_ref().is_some_and(lags) {
                break;
            }
            self.store.db.wait(HEAD_POLL).await?;
        }
        Ok(())
    }
}
