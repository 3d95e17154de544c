//! The History item, in which a commit keeps the records that it replaced.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use datablock_dynamo::{Item, Pages};
use datablock_model::limits::UNDO_DAYS;
use datablock_model::time::{DAY, Millis, SECOND};
use datablock_model::{Generation, Result};
use serde::{Deserialize, Serialize};

use super::change_log::ChangeKind;
use super::head::Head;
use crate::schema::{index, key};
use crate::store::Store;

const LIFE: Millis = UNDO_DAYS * DAY;
/// How much old text one item keeps, unless that is of one record. Only a batch needs several items.
pub const MAX_HISTORY_BYTES: usize = 128 * 1024;

/// All that one commit replaced, in order.
#[derive(Serialize, Deserialize)]
pub(crate) struct HistoryItem {
    pub at: Millis,
    pub replaced: Vec<Replaced>,
    /// The segment of the fold whose snapshot the table then had, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub segment: Option<Generation>,
    expires: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Replaced {
    /// The revision that replaced it.
    pub revision: u64,
    pub id: u64,
    /// False if it was overwritten.
    pub deleted: bool,
    /// Absent for a row of the snapshot, which is kept at least as long as this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,
}

impl HistoryItem {
    /// The items of the commit that leads to this head.
    pub(crate) fn of(head: &Head, replaced: Vec<Replaced>) -> Result<Vec<Item>> {
        let (mut parts, mut bytes) = (Vec::<Vec<Replaced>>::new(), 0);
        for replaced in replaced {
            let size = replaced.json.as_ref().map_or(0, String::len);
            match parts.last_mut().filter(|_| bytes + size <= MAX_HISTORY_BYTES) {
                Some(part) => part.push(replaced),
                None => {
                    parts.push(vec![replaced]);
                    bytes = 0;
                }
            }
            bytes += size;
        }
        let (at, segment) = (head.changed_at(), head.folds.fold.map(|fold| fold.segment));
        let item = |replaced: Vec<Replaced>| {
            let revision = replaced.last().map_or(head.revision, |last| last.revision);
            let body = Self { at, replaced, segment, expires: (at + LIFE).div_ceil(SECOND) };
            index::item(key::history(head.generation, at, revision), &body)
        };
        parts.into_iter().map(item).collect()
    }

    /// What it holds of the revisions up to this head's.
    pub(crate) fn up_to(self, head: &Head) -> impl Iterator<Item = Replaced> {
        self.replaced.into_iter().filter(|replaced| replaced.revision <= head.revision)
    }
}

/// The time of the oldest write that still counts. DynamoDB deletes expired items days late.
pub(crate) fn start(store: &Store) -> Millis {
    (store.now() + 1).saturating_sub(LIFE)
}

/// The History items of a head's generation, oldest first.
pub(crate) fn pages<'a>(store: &'a Store, head: &Head, times: RangeInclusive<Millis>) -> Pages<'a> {
    let key = |at, revision| key::history(head.generation, at, revision);
    store.db.pages_between(key(*times.start(), 0), key(*times.end(), u64::MAX))
}

/// A read can see the head of a transaction before its History item. This waits until every
/// recent update and delete that the head lists can be found in the history.
pub(crate) async fn wait_until_listed(store: &Store, head: &Head) -> Result<()> {
    let mut changes = head.changes_landing(store.now());
    changes.retain(|change| matches!(change.kind, ChangeKind::Update | ChangeKind::Delete));
    let mut attempts = store.db.attempts();
    while let Some(oldest) = changes.first() {
        let pages = pages(store, head, oldest.at..=head.changed_at());
        let mut found = BTreeSet::new();
        for item in pages.all().await? {
            found.extend(item.parse::<HistoryItem>()?.replaced.iter().map(|it| it.revision));
        }
        changes.retain(|change| !found.contains(&change.revision));
        if !changes.is_empty() {
            attempts.back_off().await?;
        }
    }
    Ok(())
}
