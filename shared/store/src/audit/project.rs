//! The invariants of one project: its counts, its tables, its keys and its undo points.

use std::collections::{BTreeMap, HashSet};

use datablock_model::snapshot::Place;

use datablock_model::{ChannelDigest, NameDigest, Result, json};
use serde::Deserialize;

use super::findings::{Verdict, require};
use super::handle::Audit;
use crate::commit::Retention;
use crate::key_values::KeyValue;
use crate::project::{KeySet, ProjectState, SchemaItem, Status};
use crate::schema::{Allocation, Segment, key, range};
use crate::table::{Entry, Head, RecordItem, TableView};

pub(super) struct Checked {
    pub id: ChannelDigest,
    pub(crate) findings: Verdict,
    /// The generations that it owns.
    pub(crate) owned: Vec<Allocation>,
    /// Whether something seemed wrong, but the project changed while it was read.
    pub(crate) was_changing: bool,
}

/// What a project's own partition holds.
struct Partition {
    state: Option<ProjectState>,
    heads: Vec<Head>,
    retentions: Vec<Retention>,
}

/// An erased project is due until the sweeper has finished with it.
#[derive(Deserialize)]
struct Erasure {
    due_at: Option<u64>,
}

impl Partition {
    fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let keys = self.state.iter().map(|state| state.keys().allocation());
        let tables = self.heads.iter().map(Head::allocation);
        keys.chain(tables).chain(self.retentions.iter().flat_map(Retention::allocations))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let state = |it: &Self| it.state.as_ref().map(|s| (s.version, s.status, s.key_count));
        let claims =
            |it: &Self| Vec::from_iter(it.retentions.iter().map(|s| (s.id.clone(), s.claimed)));
        state(self) == state(other) && self.heads == other.heads && claims(self) == claims(other)
    }
}

impl Audit<'_> {
    pub(super) async fn check_project(&self, id: ChannelDigest) -> Result<Checked> {
        let mut checked =
            Checked { id, findings: Verdict::default(), owned: Vec::new(), was_changing: false };
        let outcome = async {
            let partition = self.partition(id).await?;
            checked.owned.extend(partition.allocations());
            self.check_partition(id, &partition, &mut checked.findings).await?;
            if !checked.findings.problems.is_empty() {
                checked.was_changing = !partition.is_same_as(&self.partition(id).await?);
            }
            Ok(())
        };
        let outcome = outcome.await;
        checked.findings.note(key::project(id), outcome)?;
        Ok(checked)
    }

    async fn partition(&self, id: ChannelDigest) -> Result<Partition> {
        let projects = self.0.projects();
        let (state, heads, retentions) = futures::try_join!(
            projects.state(id),
            self.0.db.list(range::heads(id)),
            self.0.db.list(range::retentions(id))
        )?;
        Ok(Partition { state, heads, retentions })
    }

    async fn check_partition(
        &self,
        id: ChannelDigest,
        partition: &Partition,
        findings: &mut Verdict,
    ) -> Result<()> {
        let (key, Partition { state, heads, retentions }) = (key::project(id), partition);
        let Some(state) = state else {
            return findings.note(key, require(heads.is_empty(), "tables have no project"));
        };
        if state.status == Status::Erased {
            return findings.note(key, self.check_erased(state, partition).await);
        }
        let (counted, found) = (state.table_count, heads.len() as u64);
        let miscount = format!("the project counts {counted} tables, and has {found}");
        findings.note(&key, require(counted == found, miscount))?;
        findings.note(&key, self.check_keys(state.keys()).await)?;
        findings.note(key::schema(id), self.check_schema(state).await)?;
        for head in heads {
            findings.note(key::head(id, head.name_digest), self.check_table(id, head).await)?;
        }
        for retention in retentions.iter().filter(|retention| !retention.claimed) {
            let Some(point) = &retention.undo else { continue };
            for head in point.tables.iter().filter_map(|table| table.head.as_ref()) {
                findings.note(retention.key(id), self.check_table(id, head).await)?;
            }
            if let Some(keys) = point.keys {
                findings.note(retention.key(id), self.check_keys(keys).await)?;
            }
        }
        Ok(())
    }

    async fn check_erased(&self, state: &ProjectState, partition: &Partition) -> Result<()> {
        let (erasure, keys, ledger, queued) = futures::try_join!(
            self.0.db.get::<Erasure>(state.key()),
            self.0.db.query(range::generation(state.key_generation)),
            self.0.db.query(range::ledger(state.channel.digest())),
            self.0.db.query(range::inbox(state.channel.digest()))
        )?;
        let has_undo = partition.retentions.iter().any(|retention| !retention.is_staging());
        let is_bare =
            partition.heads.is_empty() && [keys, ledger, queued].iter().all(Vec::is_empty);
        require(
            (is_bare && !has_undo) || erasure.is_some_and(|erasure| erasure.due_at.is_some()),
            "the project was erased and swept, and still has data",
        )
    }

    async fn check_schema(&self, state: &ProjectState) -> Result<()> {
        let Some(pin) = state.pin else { return Ok(()) };
        let item = self.0.db.get::<SchemaItem>(key::schema(state.channel.digest())).await?;
        let is_named = item.is_some_and(|item| SchemaItem::new(pin.version, item.json).pin == pin);
        require(is_named, "the pinned schema is missing, or is another")
    }

    async fn check_keys(&self, KeySet { generation, count }: KeySet) -> Result<()> {
        let items = self.0.db.query(range::generation(generation)).await?;
        let found = items.len() as u64;
        for item in items {
            let (key, pair) = (item.key.clone(), item.parse::<KeyValue>()?);
            let is_in_place = key == key::key_value(generation, &pair.key);
            require(is_in_place, format_args!("{key} holds another key"))?;
            json::parse_stored::<&serde_json::value::RawValue>(&pair.json)?;
        }
        require(count == found, format_args!("{count} keys are counted, and {found} are stored"))
    }

    async fn check_table(&self, project: ChannelDigest, head: &Head) -> Result<()> {
        let segments = self.0.db.list::<Segment>(range::segments(head.generation)).await?;
        let owned =
            Vec::from_iter(segments.iter().map(|it| it.allocation).chain([head.allocation()]));
        let own = [head.base_place(), head.folds.fold.map(|fold| Place::Own(fold.segment))];
        for place in own.into_iter().flatten().filter(|place| matches!(place, Place::Own(_))) {
            for (place, blocks) in self.check_snapshot(place).await? {
                let Place::Own(generation) = place else { continue };
                let is_owned =
                    owned.iter().any(|it| it.generation == generation && it.blocks >= blocks);
                require(is_owned, "the head counts too few blocks")?;
            }
        }
        let dataset = match head.is_following() {
            true => self.0.db.get(key::dataset(head.dataset())).await?,
            false => None,
        };
        let table = TableView::of(self.0, project, head.clone(), dataset).await?;
        let records = self.0.db.list::<RecordItem>(range::records(head.generation)).await?;
        let unfolded = records.into_iter().filter(|item| !head.folds.holds(item.revision));
        check_records(&table, &unfolded.map(RecordItem::into_entry).collect::<Result<_>>()?).await
    }
}

async fn check_records(table: &TableView, entries: &BTreeMap<u64, Entry>) -> Result<()> {
    let head = table.pinned_head();
    require(NameDigest::of(table.name()) == head.name_digest, "the table is under another name")?;
    require(head.has_overlay || entries.is_empty(), "the head hides its records")?;
    let columns: HashSet<&str> = table.columns().collect();
    require(columns.len() == table.columns().count(), "a column is listed twice")?;

    let in_snapshot = table.overlay().in_snapshot(entries.keys().copied().collect()).await?;
    let snapshot = table.base.as_ref().map(|base| &base.layout);
    let (mut rows, last_id) = snapshot.map_or((0, 0), |base| (base.rows(), base.last_id()));
    require(last_id <= head.last_id, "the snapshot has ids past the last one")?;
    for (&id, entry) in entries {
        let is_known = id <= head.last_id && entry.revision <= head.revision;
        require(is_known, format_args!("record {id} is newer than the head"))?;
        let mut used = entry.record.iter().flat_map(|record| record.columns());
        let is_listed = used.all(|name| columns.contains(name));
        require(is_listed, format_args!("record {id} has a column that is not listed"))?;
        match (&entry.record, in_snapshot.contains(&id)) {
            (Some(_), true) => {}
            (Some(_), false) => rows += 1,
            (None, true) => rows -= 1,
            // A delete during a fold, or in a batch, leaves one in any case.
            (None, false) => require(
                head.folds.have_begun() || entry.revision <= head.last_batch,
                format_args!("tombstone {id} hides no record"),
            )?,
        }
    }
    let counted = head.rows;
    require(counted == rows, format_args!("the head counts {counted} rows, and there are {rows}"))?;
    let shown = table.overlay().revision_shown(entries, &head.recent_changes()).await?;
    require(shown == head.revision, format_args!("the change after revision {shown} is missing"))
}
