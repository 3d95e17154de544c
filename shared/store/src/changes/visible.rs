//! The feed as one caller may see it. For someone who sees only their own records, a record appears
//! when it becomes theirs, and is deleted when it stops being theirs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use datablock_model::snapshot::Place;
use datablock_model::{Record, Result};

use super::cursor::Cursor;
use super::feed::{Changes, Event, EventKind, Feed};
use crate::project::{RowFilter, Subject, Verb};
use crate::table::history::{self, HistoryItem};
use crate::table::{Change, ChangeKind, Select, Table, TableView};

impl Table<'_> {
    /// What changed after a cursor. Without one it starts from now.
    pub async fn changes(self, since: Option<Cursor>) -> Result<Changes> {
        let (state, lookup) = self.look_up().await?;
        let rights = self.project.rights(&state, Subject::Table(&lookup.name));
        let filter = rights.check(Verb::Read)?;
        let position = since.map(|since| since.position);
        Feed::read(&self.project.store, &state, &lookup, position).await?.seen(filter, since).await
    }
}

impl Feed {
    /// `since` is the cursor that it was read from. All of a table's filters name the same columns.
    pub(crate) async fn seen(
        &mut self,
        filter: Option<&RowFilter>,
        since: Option<Cursor>,
    ) -> Result<Changes> {
        let cursor = self.position.through(filter);
        let events = match filter {
            _ if since.is_none_or(|since| since.filter != cursor.filter) => None,
            Some(filter) => self.events_through(filter).await?,
            None => self.events.clone(),
        };
        Ok(Changes {
            reset: since.is_some() && events.is_none(),
            events: events.unwrap_or_default(),
            cursor,
        })
    }

    async fn events_through(&mut self, filter: &RowFilter) -> Result<Option<Vec<Event>>> {
        let Some((table, changes)) = &self.source else { return Ok(self.events.clone()) };
        if self.replaced.is_none() {
            self.replaced = Some(replaced(table, changes, &filter.columns).await?);
        }
        let Some(Some(replaced)) = &self.replaced else { return Ok(None) };
        let seen = |event: &Event| {
            let was_visible =
                replaced.get(&event.id).into_iter().flatten().any(|it| filter.admits(it));
            match (filter.admits(&event.record), was_visible) {
                (true, true) => Some(event.clone()),
                (true, false) => Some(Event { kind: EventKind::Create, ..event.clone() }),
                (false, true) => {
                    Some(Event { kind: EventKind::Delete, id: event.id, record: Arc::default() })
                }
                (false, false) => None,
            }
        };
        Ok(Some(self.events.iter().flatten().filter_map(seen).collect()))
    }
}

/// Some columns of each record that these changes replaced, unless the history has expired.
async fn replaced(
    table: &TableView,
    changes: &[Change],
    columns: &[String],
) -> Result<Option<BTreeMap<u64, Vec<Record>>>> {
    let (store, head, wanted) = (&table.store, &table.pinned_head(), Select::Only(columns));
    let mut missing = Vec::from_iter(changes.iter().filter(|it| it.kind != ChangeKind::Create));
    let (mut records, mut in_snapshots) = (BTreeMap::<u64, Vec<Record>>::new(), HashMap::new());
    let mut attempts = store.db.attempts();
    while let Some((first, last)) = missing.first().zip(missing.last()) {
        if first.at < history::start(store) {
            return Ok(None);
        }
        let mut pages = history::pages(store, head, first.at..=last.at);
        while let Some(page) = pages.next().await? {
            for item in page {
                let item: HistoryItem = item.parse()?;
                let place = item.segment.map(Place::Own).or(head.base_place());
                for old in item.replaced {
                    let Ok(at) = missing.binary_search_by_key(&old.revision, |it| it.revision)
                    else {
                        continue;
                    };
                    missing.remove(at);
                    if let Some(json) = old.json {
                        let record = Record::from_stored(&json)?;
                        let cells = record.cells().filter(|(name, _)| wanted.includes(name));
                        records.entry(old.id).or_default().push(cells.collect());
                    } else if let Some(place) = place {
                        in_snapshots.entry(place).or_insert_with(BTreeSet::new).insert(old.id);
                    }
                }
            }
        }
        // A read can see the head of a transaction before its history.
        if !missing.is_empty() && attempts.back_off().await.is_err() {
            return Ok(None);
        }
    }
    for (place, ids) in in_snapshots {
        let (snapshots, stored) = (store.snapshots(), store.snapshots().get(place).await?);
        for (id, record) in
            snapshots.records(&stored, &ids, |name| wanted.includes(name)).await?.records()
        {
            records.entry(id).or_default().push(record);
        }
    }
    Ok(Some(records))
}
