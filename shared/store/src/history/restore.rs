//! Bringing records back from the history, as one commit of a new generation.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use datablock_model::limits::MAX_ROWS;
use datablock_model::snapshot::Place;
use datablock_model::time::Millis;
use datablock_model::{Generation, Grid, GridBuilder, Kind, Record, Result};

use indexmap::IndexMap;

use super::in_place;
use crate::commit::{ProjectCommit, StagedWrite, back_off_with_lease};
use crate::project::ProjectState;
use crate::table::history::HistoryItem;
use crate::table::{
    EncodedTable, Head, Parent, Revived, Select, Step, Table, TableLookup, TableView, history,
};

/// Which updates and deletes to take back.
#[derive(Debug, Clone, Copy)]
pub struct Selection {
    /// Without it, only each record's last write is taken back.
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    pub id: Option<u64>,
}

/// Old records by id, each with the place of its generation among those that were read.
type Versions = BTreeMap<u64, (usize, Record)>;

impl Table<'_> {
    /// Puts each record back as it was before those writes, and gives how many that changed.
    pub async fn restore(self, selection: Selection) -> Result<u64> {
        let mut attempts = self.project.store.db.attempts();
        loop {
            let (state, lookup) = self.look_up().await?;
            if let Some(restored) = self.try_restore(&state, &lookup, selection).await? {
                return Ok(restored);
            }
            back_off_with_lease(self.project, &mut attempts, lookup.head.as_slice()).await?;
        }
    }

    async fn try_restore(
        &self,
        state: &ProjectState,
        lookup: &TableLookup,
        selection: Selection,
    ) -> Result<Option<u64>> {
        let table = TableView::open(&self.project.store, lookup).await?;
        if table.check_whole(Select::All).is_err() {
            history::wait_until_listed(&table.store, &table.head).await?;
            let versions = self.old_versions(&table, selection).await?;
            let current = table.records(versions.keys().copied().collect()).await?;
            let changed = differing(&current, versions);
            return in_place::restore(*self, table.head.generation, &changed).await.map(Some);
        }
        let Some(current) = table.read_to_replace().await? else { return Ok(None) };
        let (grid, restored) = overlay(&current, self.old_versions(&table, selection).await?);
        if restored == 0 {
            return Ok(Some(0));
        }
        if grid.rows() > current.rows() {
            state
                .limits()
                .check_rows(grid.rows())
                .map_err(|error| error.at("With those records"))?;
        }
        drop(current);
        let encoded = EncodedTable::child(&grid, &table, Step::Records)?;
        let (write, staged) = StagedWrite::of_one(self.project, encoded).await?;
        let commit = ProjectCommit::new("restore_records")
            .derive(lookup, staged.named(table.name())?)
            .reversible();
        Ok(commit.releasing(&write).apply(&self.project.store, state).await?.map(|_| restored))
    }

    /// Goes through the table's generations from the oldest, so that each record follows the
    /// renames that came after it.
    async fn old_versions(&self, table: &TableView, selection: Selection) -> Result<Versions> {
        let since = selection.since.unwrap_or_default().max(history::start(&self.project.store));
        let ancestors =
            Parent::ancestors(&self.project.store, table.head.generation, since).await?;
        let (mut versions, mut generations) = (Versions::new(), Vec::new());
        for Parent { head, step, .. } in ancestors.iter().rev() {
            self.collect(head, generations.len(), since, selection, &mut versions).await?;
            generations.push(head.generation);
            follow_rename(step, &mut versions);
            if let Step::Undo { revived: Some(revived), .. } = step {
                self.revive(revived, &generations, &mut versions).await?;
            }
        }
        let head = table.pinned_head();
        self.collect(&head, generations.len(), since, selection, &mut versions).await?;
        Ok(versions)
    }

    /// Adds what one generation's writes replaced.
    async fn collect(
        &self,
        head: &Head,
        place: usize,
        since: Millis,
        selection: Selection,
        versions: &mut Versions,
    ) -> Result<()> {
        let times = since..=selection.until.unwrap_or(Millis::MAX);
        let (mut pages, mut in_snapshot) =
            (history::pages(&self.project.store, head, times), BTreeMap::new());
        while let Some(page) = pages.next().await? {
            for item in page {
                let item: HistoryItem = item.parse()?;
                let snapshot = item.segment.map(Place::Own).or(head.base_place());
                for replaced in item.up_to(head) {
                    let id = replaced.id;
                    let has_earlier = selection.since.is_some() && versions.contains_key(&id);
                    if has_earlier || selection.id.is_some_and(|only| only != id) {
                        continue;
                    }
                    let record = replaced.json.as_deref().map(Record::from_stored).transpose()?;
                    match snapshot.filter(|_| record.is_none()) {
                        Some(snapshot) => in_snapshot.insert(id, snapshot),
                        None => in_snapshot.remove(&id),
                    };
                    versions.insert(id, (place, record.unwrap_or_default()));
                }
            }
            if versions.len() as u64 > MAX_ROWS {
                return Err(Kind::MaxRowsExceeded.because(format!(
                    "Over {MAX_ROWS} records were replaced in that time. Choose a shorter one."
                )));
            }
        }
        let mut by_snapshot = IndexMap::<Place, BTreeSet<u64>>::new();
        in_snapshot
            .into_iter()
            .for_each(|(id, it)| _ = by_snapshot.entry(it).or_default().insert(id));
        let snapshots = self.project.store.snapshots();
        for (snapshot, ids) in by_snapshot {
            let rows = snapshots.records(&snapshots.get(snapshot).await?, &ids, |_| true).await?;
            versions.extend(rows.records().map(|(id, record)| (id, (place, record))));
        }
        Ok(())
    }

    /// A record that was deleted while a column was gone missed the undo that brought it back.
    async fn revive(
        &self,
        Revived { columns, source }: &Revived,
        generations: &[Generation],
        versions: &mut Versions,
    ) -> Result<()> {
        let last_with_column = generations.iter().position(|it| *it == source.generation);
        let missed = |place: usize| last_with_column.is_none_or(|last| place > last);
        if !versions.values().any(|(place, _)| missed(*place)) {
            return Ok(());
        }
        let source = TableView::of_old_head(self.project, source).await?;
        let names = Vec::from_iter(columns.iter().map(|column| column.from.clone()));
        for (id, cells) in source.read(Select::Only(&names)).await?.grid.records() {
            if let Some((_, record)) = versions.get_mut(&id).filter(|(place, _)| missed(*place)) {
                let renamed = cells.cells().filter_map(|(name, cell)| {
                    Some((columns.iter().find(|column| column.from == name)?.to.as_str(), cell))
                });
                let lacking = renamed.filter(|(name, _)| !record.has(name));
                *record = record.cells().chain(lacking).collect();
            }
        }
        Ok(())
    }
}

fn follow_rename(step: &Step, versions: &mut Versions) {
    let Some(rename) = step.rename() else { return };
    for (_, record) in versions.values_mut() {
        // An undo joins the column with any that the app has made under its old name.
        if matches!(step, Step::Rename(_)) || !record.has(&rename.to) {
            let renamed = |(name, cell)| Some((rename.follow(name)?, cell));
            *record = record.cells().filter_map(renamed).collect();
        }
    }
}

/// The old records that are not as the grid has them. A column that has been deleted since stays
/// deleted.
fn differing(current: &Grid, versions: Versions) -> Vec<(u64, Record)> {
    let records = BTreeMap::from_iter(current.with_ids(|id| versions.contains_key(&id)).records());
    let with_current_columns = |(id, (_, old)): (u64, (usize, Record))| {
        let cells: HashMap<&str, &str> = old.cells().collect();
        (id, current.columns.keys().filter_map(|name| cells.get_key_value(name.as_str())).collect())
    };
    versions
        .into_iter()
        .map(with_current_columns)
        .filter(|(id, old)| records.get(id) != Some(old))
        .collect()
}

/// The grid with old records in place of its own, and how many differ.
fn overlay(current: &Grid, versions: Versions) -> (Grid, u64) {
    let changed = differing(current, versions);
    let (mut records, restored) = (BTreeMap::from_iter(current.records()), changed.len() as u64);
    records.extend(changed);
    let mut grid = GridBuilder::new(current.columns.keys());
    records.into_iter().for_each(|(id, record)| grid.push(id, &record));
    (grid.finish(), restored)
}
