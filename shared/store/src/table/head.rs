//! The head: the one small item that says what a table consists of.

use datablock_dynamo::{Item, Write};
use datablock_model::query::Revisions;
use datablock_model::snapshot::Place;
use datablock_model::time::{MINUTE, Millis};
use datablock_model::{ChannelDigest, ContentDigest, Digest, Generation, NameDigest, Result};
use serde::{Deserialize, Serialize};

use super::change_log::{Change, ChangeKind, ChangeLog};
use super::folds::{Folds, is_zero};
use super::metadata::{StoredMetadata, TableMetadata};
use crate::datasets::Dataset;
use crate::schema::index::{Due, Source};
use crate::schema::{Allocation, UnknownFields, index, key};
use crate::store::Store;

/// What 1 KB leaves for the metadata and the changes, beside the other fields.
const VARIABLE_BYTES: usize = 690;
/// What `last_batch` and `watched` take, in a head that has either.
const OPTIONAL_BYTES: usize = 48;
/// After this long, every item of a transaction can be read: the request that sent it is over.
pub(super) const TIME_TO_LAND: Millis = 2 * MINUTE;

/// The Table item. Every record write pays for it twice, so it stays within 1 KB.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The digest of the table's name.
    #[serde(rename = "slot")]
    pub name_digest: NameDigest,
    pub generation: Generation,
    /// Rises with every change, and never repeats within a generation.
    pub revision: u64,
    pub base: Base,
    #[serde(rename = "labels")]
    pub(super) metadata: StoredMetadata,
    /// While the table follows a dataset, this and `rows` are 0, and the dataset's snapshot has the
    /// real figures.
    pub last_id: u64,
    pub rows: u64,
    pub(crate) has_overlay: bool,
    /// The changes that led up to `revision`.
    pub(super) changes: ChangeLog,
    /// Until when record writes must wait, so that a bulk action can finish.
    pub(crate) lease: Millis,
    /// Until when record writes join the table's queue without trying alone first.
    #[serde(default)]
    pub queue_until: Millis,
    /// False for a migrated table, which can also be found by the name that it had before Firebase
    /// escaped it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) made_here: bool,
    /// The revision of the last commit whose records a read must show all or none of.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) last_batch: u64,
    /// The [mark](crate::push) that it has while anyone subscribes to the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) watched: Option<ChannelDigest>,
    #[serde(flatten)]
    pub(crate) folds: Folds,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// What lay under the overlay when the generation began.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Base {
    Empty,
    /// A snapshot in the head's own generation.
    Own {
        blocks: u32,
    },
    /// The library's snapshot with this content.
    Pinned(ContentDigest),
    /// Whatever version of a dataset is current.
    Following {
        since: Millis,
        /// Only if that has another name than the table, as a pointer in MySQL could.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dataset: Option<NameDigest>,
    },
}

impl Base {
    pub(crate) fn following(table: &str, dataset: &str, since: Millis) -> Self {
        Self::Following { since, dataset: (table != dataset).then(|| NameDigest::of(dataset)) }
    }
}

impl Head {
    pub(crate) fn is_following(&self) -> bool {
        matches!(self.base, Base::Following { .. })
    }

    /// The dataset that it follows, or could.
    pub(crate) fn dataset(&self) -> NameDigest {
        match self.base {
            Base::Following { dataset: Some(dataset), .. } => dataset,
            _ => self.name_digest,
        }
    }

    /// Where the snapshot of its base is, unless it has none or follows a dataset.
    pub(crate) fn base_place(&self) -> Option<Place> {
        match self.base {
            Base::Own { .. } => Some(Place::Own(self.generation)),
            Base::Pinned(content) => Some(Place::Library(content)),
            Base::Empty | Base::Following { .. } => None,
        }
    }

    /// The same for the snapshot that lies under the overlay now.
    pub(crate) fn place(&self) -> Option<Place> {
        self.folds.fold.map(|fold| Place::Own(fold.segment)).or(self.base_place())
    }

    pub async fn metadata(&self, store: &Store) -> Result<TableMetadata> {
        self.metadata.read(store, self.generation).await
    }

    /// The changes that the head still lists, oldest first.
    pub(crate) fn recent_changes(&self) -> Vec<Change> {
        self.changes.changes(self.revision)
    }

    /// The changes so recent that a reader may see this head before the rest of their transactions.
    pub(crate) fn changes_landing(&self, now: Millis) -> Vec<Change> {
        let mut changes = self.recent_changes();
        changes.retain(|change| change.at + TIME_TO_LAND > now);
        changes
    }

    /// When its latest change was made. Within a generation this never falls.
    pub fn changed_at(&self) -> Millis {
        self.changes.time_before(0).unwrap_or_default()
    }

    /// Every change after a revision, unless the head no longer lists them all.
    pub(crate) fn changes_since(&self, revision: u64) -> Option<Vec<Change>> {
        let mut changes = self.recent_changes();
        changes.retain(|change| change.revision > revision);
        (revision.checked_add(changes.len() as u64) == Some(self.revision)).then_some(changes)
    }

    /// Names the table's contents at a revision, if the head still lists it. After a backup is
    /// restored, the revisions come again with other data, so the time of each is part of its name.
    pub fn stamp(&self, revision: u64) -> Option<Digest> {
        let at = self.changes.time_before(self.revision.checked_sub(revision)?)?;
        Some(Digest::of(format!("{} {revision} {at}", self.generation)))
    }

    /// Changes when the table's ids come to mean other rows. The first write to a library table
    /// keeps it, and deleting that table and adding it again does not.
    pub(crate) fn rows_digest(&self, dataset: Option<&Dataset>) -> Digest {
        let content = match (self.base, dataset) {
            (Base::Following { .. }, Some(dataset)) => dataset.content,
            (Base::Pinned(content), _) => content,
            _ => return self.generation.into(),
        };
        Digest::of(format!("{} {content}", self.generation))
    }

    /// Moves on to the next revision.
    pub(super) fn record_change(&mut self, kind: ChangeKind, id: u64, at: Millis) {
        self.changes.push(kind, id, at);
        self.revision += 1;
        self.has_overlay |= kind != ChangeKind::Columns;
        match kind {
            ChangeKind::Create => (self.rows, self.last_id) = (self.rows + 1, self.last_id.max(id)),
            ChangeKind::Delete => self.rows = self.rows.saturating_sub(1),
            ChangeKind::Update | ChangeKind::Columns => {}
        }
    }

    pub(super) fn trim_changes(&mut self) {
        let optional = OPTIONAL_BYTES * usize::from(self.last_batch > 0 || self.watched.is_some());
        let taken = self.metadata.bytes() + self.folds.bytes() + optional;
        self.changes.trim(VARIABLE_BYTES.saturating_sub(taken));
    }

    /// Prepares an old head for an undo to put back. Its revision becomes higher than both its own and
    /// the current head's, so that no cached overlay or cursor is mistaken for one of the restored table.
    pub(crate) fn restored_over(mut self, current: Option<&Head>, now: Millis) -> Self {
        self.revision = 1 + self.revision.max(current.map_or(0, |head| head.revision));
        self.changes = ChangeLog::beginning(now.max(self.changed_at()));
        self
    }

    /// This head, ready to take the place of another under the same name.
    pub(crate) fn succeeding(mut self, old: Option<&Head>) -> Self {
        old.iter().for_each(|old| self.unknown.inherit(&old.unknown));
        self.watched = old.and_then(|old| old.watched);
        self
    }

    /// What the sweeper must delete once nothing points to this head.
    pub(crate) fn allocation(&self) -> Allocation {
        let blocks = if let Base::Own { blocks } = self.base { blocks } else { 0 };
        Allocation { generation: self.generation, blocks }
    }

    pub fn to_item(&self, project: ChannelDigest) -> Result<Item> {
        let item = index::item(key::head(project, self.name_digest), self)?;
        let mut item = item.in_newest_format(self.folds.have_begun());
        if let Some(at) = self.folds.due_at() {
            item = Due::Fold.list(item, at);
        }
        Ok(match self.base {
            Base::Following { since, .. } => Source::Dataset(self.dataset()).list(item, since),
            _ => item,
        })
    }

    /// Makes a write of the head's item depend on the table being as this head says.
    pub fn guard(&self, write: Write) -> Write {
        self.folds
            .guard(write)
            .only_if_equal("generation", self.generation)
            .only_if_equal("revision", self.revision)
    }

    /// The lease and `queue_until` are set without a new revision. This keeps a put of the head
    /// from wiping out one that was set since this head was read.
    pub(super) fn guard_marks(&self, put: Write) -> Write {
        put.only_if_equal("lease", self.lease)
            .only_if("attribute_not_exists(#queue_until) OR #queue_until <= :queue_until")
            .with(":queue_until", self.queue_until)
    }
}

impl Revisions for Head {
    fn latest(&self) -> u64 {
        self.revision
    }

    fn stamp(&self, revision: u64) -> Option<Digest> {
        Head::stamp(self, revision)
    }
}

/// The first head of a generation, and the item of its metadata if it needs one.
#[derive(Debug, Clone)]
pub(crate) struct NewTable {
    pub head: Head,
    pub metadata: Option<Item>,
}

impl NewTable {
    /// `columns` are those that `base` lacks. Set the head's `rows` and `last_id` to match `base`.
    pub(crate) fn new(
        name: &str,
        generation: Generation,
        base: Base,
        columns: Vec<String>,
    ) -> Result<Self> {
        let (metadata, item) =
            TableMetadata { name: name.to_owned(), columns }.place(generation)?;
        let head = Head {
            name_digest: NameDigest::of(name),
            generation,
            revision: 0,
            base,
            metadata,
            last_id: 0,
            rows: 0,
            has_overlay: false,
            changes: ChangeLog::default(),
            lease: 0,
            queue_until: 0,
            made_here: true,
            last_batch: 0,
            watched: None,
            folds: Folds::default(),
            unknown: UnknownFields::default(),
        };
        Ok(Self { head, metadata: item })
    }
}
