//! The records written since a table's snapshot, and how an instance keeps its copy of them fresh.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use datablock_dynamo::{Item, Key};
use datablock_model::time::Millis;
use datablock_model::{ChannelDigest, Digest, Error, Generation, Record, Result};
use serde::{Deserialize, Serialize};

use super::change_log::{Change, ChangeKind};
use super::folds::GRACE;
use super::head::{Head, TIME_TO_LAND};
use crate::schema::{index, key, range};
use crate::snapshots::Stored;
use crate::store::Store;

/// A query reads this many bytes for the unit that fetching one record costs.
const BYTES_A_READ_UNIT: usize = 4_096;
/// What a Record item takes besides its JSON.
const ITEM_BYTES: usize = 110;
const HEAD_POLL: Duration = Duration::from_millis(20);
/// A restored backup may hold half of a transaction for good, and must stay readable.
const MAX_HEAD_POLLS: usize = 50;

/// The Record item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RecordItem {
    pub id: u64,
    /// The head's revision that wrote it.
    pub revision: u64,
    /// Absent in a tombstone, which hides a record of the snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,
}

impl RecordItem {
    pub(crate) fn to_item(&self, generation: Generation) -> Result<Item> {
        index::item(key::record(generation, self.id), self)
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        (ITEM_BYTES + self.json.as_ref().map_or(0, String::len)) as u64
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
    /// Roughly the size of its items.
    pub(crate) fn stored_bytes(&self) -> u64 {
        let json_bytes = |entry: &Entry| entry.record.as_ref().map_or(0, |it| it.to_stored().len());
        self.entries.values().map(|entry| (ITEM_BYTES + json_bytes(entry)) as u64).sum()
    }

    /// The same without the entries that came after a revision.
    pub(crate) fn up_to(&self, revision: u64) -> Self {
        let mut overlay = self.clone();
        overlay.entries.retain(|_, entry| entry.revision <= revision);
        overlay
    }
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
    pub base: Option<&'a Stored>,
    /// When the head was read.
    pub read_at: Millis,
}

impl OverlayReader<'_> {
    /// The overlay, with every write that was acknowledged before the head was read.
    pub(crate) async fn read(&self) -> Result<Arc<Overlay>> {
        let head = self.head;
        if !head.has_overlay || head.folds.holds(head.revision) {
            return Ok(Arc::new(Overlay { revision: head.revision, ..Overlay::default() }));
        }
        let key = head.folds.fold.map_or(head.generation, |fold| fold.segment);
        let cached = self.store.cache.get::<Overlay>(key);
        let cached = cached.filter(|cached| cached.stamp == head.stamp(cached.revision));
        let missed = match &cached {
            Some(cached) if cached.revision == head.revision => return Ok(cached.clone()),
            Some(cached) => head.changes_since(cached.revision),
            None => None,
        };
        // Until the folded items are purged, a query would read them all too.
        let unpurged = head.folds.fold.filter(|fold| fold.purge_at.is_some());
        let since_fold = unpurged.and_then(|fold| head.changes_since(fold.revision));
        let (entries, changes) = match (cached.zip(missed), since_fold) {
            (Some((cached, missed)), since_fold)
                if missed.len() <= 1 + cached.weight() / BYTES_A_READ_UNIT
                    || since_fold.is_some() =>
            {
                (self.fetch(cached.entries.clone(), changed_ids(&missed)).await?, missed)
            }
            (_, Some(changes)) => {
                (self.fetch(BTreeMap::new(), changed_ids(&changes)).await?, changes)
            }
            _ => (self.query_entries().await?, head.recent_changes()),
        };
        let revision = self.revision_shown(&entries, &changes).await?;
        let entries = self.with_whole_batches(entries, revision).await?;
        let overlay = Overlay { revision, stamp: head.stamp(revision), entries };
        Ok(self.store.cache.put(key, overlay.weight(), overlay))
    }

    /// Brings the entries of some ids up to date.
    pub(crate) async fn refetch(
        &self,
        entries: BTreeMap<u64, Entry>,
        ids: BTreeSet<u64>,
    ) -> Result<BTreeMap<u64, Entry>> {
        let entries = self.fetch(entries, ids).await?;
        self.wait_for_head(&entries).await?;
        Ok(entries)
    }

    /// Records are read one by one, so a read can hold some of a batch and miss the rest. This reads
    /// on until every change is there, up to the newest that `entries` shows any of.
    async fn with_whole_batches(
        &self,
        mut entries: BTreeMap<u64, Entry>,
        shown: u64,
    ) -> Result<BTreeMap<u64, Entry>> {
        let mut attempts = self.store.db.attempts();
        loop {
            let newest = newest(&entries);
            let Some(head) = self.wait_for_head(&entries).await? else { return Ok(entries) };
            let is_settled = |change: &Change| change.at + TIME_TO_LAND < self.store.now();
            // A restored backup may hold half of a batch for good.
            let changes = head.changes_since(shown).filter(|all| !all.iter().all(is_settled));
            let Some(changes) = changes.filter(|_| shown < newest.min(head.last_batch)) else {
                return Ok(entries);
            };
            let due = &changes[..changes.partition_point(|change| change.revision <= newest)];
            if self.first_unshown(&entries, due).await?.is_none() {
                return Ok(entries);
            }
            entries = self.fetch(entries, changed_ids(&changes)).await?;
            if self::newest(&entries) == newest
                && self.first_unshown(&entries, due).await?.is_some()
            {
                attempts.back_off().await?;
            }
        }
    }

    async fn fetch(
        &self,
        mut entries: BTreeMap<u64, Entry>,
        ids: BTreeSet<u64>,
    ) -> Result<BTreeMap<u64, Entry>> {
        let keys: HashMap<u64, Key> =
            ids.into_iter().map(|id| (id, key::record(self.head.generation, id))).collect();
        let mut found = self.store.db.get_many(keys.values().cloned().collect()).await?;
        for (id, key) in keys {
            match found
                .take::<RecordItem>(&key)?
                .filter(|item| !self.head.folds.holds(item.revision))
            {
                Some(item) => entries.insert(id, item.into_entry()?.1),
                None => entries.remove(&id),
            };
        }
        self.check_not_purged().await?;
        Ok(entries)
    }

    /// The last revision up to which `entries` shows all of `changes`, which end at the head's. A
    /// read can see the head of a transaction before its record, so it may fall short.
    pub(crate) async fn revision_shown(
        &self,
        entries: &BTreeMap<u64, Entry>,
        changes: &[Change],
    ) -> Result<u64> {
        let unshown = self.first_unshown(entries, changes).await?;
        Ok(unshown.map_or(self.head.revision, |revision| revision.saturating_sub(1)))
    }

    async fn first_unshown(
        &self,
        entries: &BTreeMap<u64, Entry>,
        changes: &[Change],
    ) -> Result<Option<u64>> {
        let of_records = || changes.iter().filter(|change| change.kind != ChangeKind::Columns);
        let latest: HashMap<u64, &Change> =
            of_records().map(|change| (change.id, change)).collect();
        let is_bare_delete = |change: &Change| {
            change.kind == ChangeKind::Delete && !entries.contains_key(&change.id)
        };
        let deleted = latest
            .values()
            .filter(|change| is_bare_delete(change))
            .map(|change| change.id)
            .collect();
        let in_snapshot = self.in_snapshot(deleted).await?;
        let is_shown = |change: &Change| match entries.get(&change.id) {
            Some(entry) => entry.revision >= change.revision,
            None if self.head.folds.holds(change.revision) => true,
            None => is_bare_delete(change) && !in_snapshot.contains(&change.id),
        };
        Ok(of_records().find(|change| !is_shown(latest[&change.id])).map(|change| change.revision))
    }

    /// Those of some ids that lie under the overlay.
    pub(crate) async fn in_snapshot(&self, ids: BTreeSet<u64>) -> Result<BTreeSet<u64>> {
        match self.base {
            Some(base) => self.store.snapshots().contained(base, ids).await,
            None => Ok(BTreeSet::new()),
        }
    }

    async fn query_entries(&self) -> Result<BTreeMap<u64, Entry>> {
        let mut pages = self.store.db.pages(range::records(self.head.generation));
        let mut entries = BTreeMap::new();
        while let Some(page) = pages.next().await? {
            for item in page {
                let item: RecordItem = item.parse()?;
                if !self.head.folds.holds(item.revision) {
                    entries.extend([item.into_entry()?]);
                }
            }
        }
        self.check_not_purged().await?;
        Ok(entries)
    }

    /// A slow reader may have missed items that a fold which it knows nothing of has deleted.
    async fn check_not_purged(&self) -> Result<()> {
        // The rest of the grace is for clocks that disagree.
        if self.store.now() < self.read_at + GRACE / 2 {
            return Ok(());
        }
        let head = self.store.db.get(key::head(self.project, self.head.name_digest)).await?;
        let is_same = |head: Head| {
            head.generation == self.head.generation && head.place() == self.head.place()
        };
        if head.is_some_and(is_same) { Ok(()) } else { Err(Error::busy()) }
    }

    /// A read can also see a record before the head of its transaction. If the caller got the record
    /// that early, its next request could meet the old head, which knows neither the record's id nor
    /// its new columns. So this waits for the head, and gives it unless the table was replaced.
    async fn wait_for_head(&self, entries: &BTreeMap<u64, Entry>) -> Result<Option<Cow<'_, Head>>> {
        let (newest, mut head) = (newest(entries), Some(Cow::Borrowed(self.head)));
        for poll in 0..MAX_HEAD_POLLS {
            if head.as_ref().is_none_or(|head| head.revision >= newest) {
                break;
            }
            if poll > 0 {
                self.store.db.wait(HEAD_POLL).await?;
            }
            let found = self.store.db.get(key::head(self.project, self.head.name_digest)).await?;
            head = found.filter(|it: &Head| it.generation == self.head.generation).map(Cow::Owned);
        }
        Ok(head)
    }
}

fn newest(entries: &BTreeMap<u64, Entry>) -> u64 {
    entries.values().map(|entry| entry.revision).max().unwrap_or_default()
}

pub(crate) fn changed_ids(changes: &[Change]) -> BTreeSet<u64> {
    changes
        .iter()
        .filter(|change| change.kind != ChangeKind::Columns)
        .map(|change| change.id)
        .collect()
}
