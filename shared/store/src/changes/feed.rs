//! What changed in a table after some position, whoever is asking.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datablock_model::limits::MAX_CHANGES_BYTES;
use datablock_model::{Digest, Record, Result};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::cursor::{Cursor, Position};
use crate::project::ProjectState;
use crate::store::Store;
use crate::table::{Change, ChangeKind, Entry, Head, Select, TableLookup, TableView, changed_ids};

/// Bounds the memory, since a document from Firestore may be 380 KB.
const CHANGES_A_FETCH: usize = 100;
/// The same for the snapshot that is read for changes which were folded already.
const MAX_SNAPSHOT_BYTES: usize = 16 * 1024 * 1024;

#[derive(Debug)]
pub struct Changes {
    /// One for each record that changed, in the order of their first changes.
    pub events: Vec<Event>,
    pub cursor: Cursor,
    /// The changes cannot be listed, and the caller must read the table again.
    pub reset: bool,
}

#[derive(Debug, Clone)]
pub struct Event {
    pub kind: EventKind,
    pub id: u64,
    /// As it is now. It is empty once deleted.
    pub record: Arc<Record>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Create,
    Update,
    Delete,
}

/// One reading of the feed, which can then be shown to several callers.
pub(crate) struct Feed {
    pub(super) position: Position,
    /// Nothing if they cannot be listed.
    pub(super) events: Option<Vec<Event>>,
    /// The changes that those stand for, and their table.
    pub(super) source: Option<(TableView, Vec<Change>)>,
    /// By id, what the changes replaced, once a caller has needed it. Nothing if it is no longer kept.
    pub(super) replaced: Option<Option<BTreeMap<u64, Vec<Record>>>>,
    /// False if it stops short of a change whose record cannot be read yet.
    pub is_current: bool,
}

impl Feed {
    /// Without a position it starts from now. An absent table can be followed too, since an app's
    /// first record is what creates it.
    pub(crate) async fn read(
        store: &Store,
        state: &ProjectState,
        lookup: &TableLookup,
        since: Option<Position>,
    ) -> Result<Self> {
        // An absent table may come and go between two polls, and the caller may read it meanwhile.
        let absent = Position { history: Digest::of("absent"), revision: state.version };
        let at = |head: &Head, revision| Position::at(head, lookup.dataset.as_ref(), revision);
        let now = lookup.head.as_ref().map_or(absent, |head| at(head, head.revision));
        let unlisted = |position| Self {
            position,
            events: None,
            source: None,
            replaced: None,
            is_current: position == now,
        };
        if since == Some(now) {
            return Ok(Self { events: Some(Vec::new()), ..unlisted(now) });
        }
        let Some(table) = TableView::find(store, lookup).await? else { return Ok(unlisted(now)) };
        let head = &table.head;
        let fitting = since.filter(|since| *since == at(head, since.revision));
        let missed = fitting.and_then(|since| head.changes_since(since.revision));
        // Even a fresh cursor must not pass a change whose record cannot be read yet.
        let listed = missed.clone().unwrap_or_else(|| head.changes_landing(store.now()));

        let (mut entries, mut fetched) = (BTreeMap::new(), head.revision);
        for some in listed.chunks(CHANGES_A_FETCH) {
            if weight(&entries) > MAX_CHANGES_BYTES {
                fetched = some[0].revision - 1;
                break;
            }
            entries = table.overlay().refetch(entries, changed_ids(some)).await?;
        }
        let position =
            at(head, table.overlay().revision_shown(&entries, &listed).await?.min(fetched));
        let Some(mut missed) = missed.filter(|_| weight(&entries) <= MAX_CHANGES_BYTES) else {
            return Ok(unlisted(position));
        };
        if !add_folded(&table, &missed, &mut entries).await? || weight(&entries) > MAX_CHANGES_BYTES
        {
            return Ok(unlisted(position));
        }
        missed.retain(|it| it.revision <= position.revision && it.kind != ChangeKind::Columns);
        Ok(Self {
            events: Some(events(&missed, &entries)),
            source: Some((table, missed)),
            ..unlisted(position)
        })
    }
}

/// Adds the records whose changes were folded, from the snapshot, unless that is too much to read.
async fn add_folded(
    table: &TableView,
    changes: &[Change],
    entries: &mut BTreeMap<u64, Entry>,
) -> Result<bool> {
    let Some(fold) = table.head.folds.fold else { return Ok(true) };
    let mut ids =
        changed_ids(&changes[..changes.partition_point(|it| it.revision <= fold.revision)]);
    ids.retain(|id| !entries.contains_key(id));
    let bytes = match table.root() {
        Some(root) => {
            let groups = BTreeSet::from_iter(ids.iter().map(|id| root.position_of(*id)));
            groups.len() * table.snapshot_bytes() / root.groups.len().max(1)
        }
        None => table.snapshot_bytes() * usize::from(!ids.is_empty()),
    };
    if bytes > MAX_SNAPSHOT_BYTES {
        return Ok(false);
    }
    let entry =
        |(id, record)| (id, Entry { revision: fold.revision, record: Some(Arc::new(record)) });
    entries.extend(table.base_records(&ids, Select::All).await?.records().map(entry));
    Ok(true)
}

fn weight(entries: &BTreeMap<u64, Entry>) -> usize {
    entries.values().filter_map(|entry| entry.record.as_deref()).map(Record::weight).sum()
}

/// A record that was created and deleted between two polls is still reported as deleted, since the
/// caller may have read it meanwhile.
fn events(changes: &[Change], entries: &BTreeMap<u64, Entry>) -> Vec<Event> {
    let mut first_kinds = IndexMap::new();
    for change in changes {
        first_kinds.entry(change.id).or_insert(change.kind);
    }
    let event = |(id, first): (u64, ChangeKind)| {
        let record = entries.get(&id).and_then(|entry| entry.record.clone());
        let kind = match (first, &record) {
            (_, None) => EventKind::Delete,
            (ChangeKind::Create, _) => EventKind::Create,
            _ => EventKind::Update,
        };
        Event { kind, id, record: record.unwrap_or_default() }
    };
    first_kinds.into_iter().map(event).collect()
}
