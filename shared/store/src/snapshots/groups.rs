//! Finding and reading a snapshot's parts. A small table's snapshot is its own only part.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datablock_model::snapshot::{Layout, Place, Root};
use datablock_model::typed::Summary;
use datablock_model::{Digest, Grid, GridBuilder, Result, json};

use super::handle::{Part, Snapshots, Stored, weight};
use super::items::{block_key, fetch_blocks, id_of};
use crate::schema::key;

/// How many are held at once, as blocks and as text.
const PARTS_AT_ONCE: usize = 32;

/// One column's summary for each row group.
type Summaries = Vec<Arc<Summary>>;

impl Stored {
    /// The positions of its parts, in batches that fit in memory.
    pub(crate) fn batches(&self) -> Vec<Vec<usize>> {
        let all = Vec::from_iter(0..self.layout.root().map_or(1, |root| root.groups.len()));
        all.chunks(PARTS_AT_ONCE).map(<[usize]>::to_vec).collect()
    }

    /// The positions of the parts in whose ranges these ids lie.
    pub(crate) fn positions(&self, ids: impl Iterator<Item = u64>) -> Vec<usize> {
        let position = |id| match self.layout.root() {
            Some(root) => Some(root.position_of(id))
                .filter(|at| root.groups.get(*at).is_some_and(|it| it.first_id <= id)),
            None => self.layout.whole()?.contains(id).then_some(0),
        };
        Vec::from_iter(BTreeSet::from_iter(ids.filter_map(position)))
    }
}

impl Snapshots<'_> {
    pub(crate) async fn parts(&self, stored: &Stored, positions: &[usize]) -> Result<Vec<Part>> {
        let root = match &stored.layout {
            Layout::Grouped(root) => root,
            Layout::Whole(snapshot) => {
                return Ok(vec![
                    Part { place: stored.place, snapshot: snapshot.clone() };
                    positions.len()
                ]);
            }
        };
        let look_up = |position: &usize| {
            let group = &root.groups[*position];
            let place = group.place.unwrap_or(stored.place);
            let key = block_key(group.index, place);
            (group, place, self.0.cache.get(Digest::of(&key.partition)), key)
        };
        let groups = Vec::from_iter(positions.iter().map(look_up));
        let absent = groups.iter().filter(|(_, _, cached, _)| cached.is_none());
        let blocks =
            fetch_blocks(&self.0.db, absent.map(|(.., key)| key.clone()).collect()).await?;
        let mut parts = Vec::new();
        for (group, place, cached, key) in groups {
            let snapshot = match cached {
                Some(snapshot) => snapshot,
                None => {
                    let snapshot = group.decode(&blocks[&key]).map_err(|error| error.at(&key))?;
                    let weight = weight(snapshot.column_names(), blocks[&key].len());
                    self.0.cache.put(Digest::of(&key.partition), weight, snapshot)
                }
            };
            parts.push(Part { place, snapshot });
        }
        Ok(parts)
    }

    /// The ids and the wanted columns of the parts at these positions.
    pub(crate) async fn read_at(
        &self,
        stored: &Stored,
        positions: &[usize],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Grid>> {
        self.read_parts(&self.parts(stored, positions).await?, wanted).await
    }

    /// The same of the whole snapshot.
    pub(crate) async fn read(
        &self,
        stored: &Stored,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Grid> {
        if stored.layout.whole().is_some() {
            return Ok(Grid::concat(self.read_at(stored, &[0], wanted).await?));
        }
        let mut all = GridBuilder::new(stored.layout.column_names().filter(|name| wanted(name)));
        for batch in stored.batches() {
            self.read_at(stored, &batch, &wanted).await?.iter().for_each(|grid| all.append(grid));
        }
        Ok(all.finish())
    }

    pub(crate) async fn read_all(&self, place: Place) -> Result<Grid> {
        self.read(&self.get(place).await?, |_| true).await
    }

    /// The wanted columns of the records that have these ids. Only the parts that hold them are read.
    pub(crate) async fn records(
        &self,
        stored: &Stored,
        ids: &BTreeSet<u64>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Grid> {
        let mut records = GridBuilder::new(stored.layout.column_names().filter(|it| wanted(it)));
        for batch in stored.positions(ids.iter().copied()).chunks(PARTS_AT_ONCE) {
            self.0.deadline().check()?;
            for grid in self.read_at(stored, batch, &wanted).await? {
                records.append(&grid.with_ids(|id| ids.contains(&id)));
            }
        }
        Ok(records.finish())
    }

    /// Those of some ids that it has. Only a row group with gaps between its ids must be asked.
    pub(crate) async fn contained(
        &self,
        stored: &Stored,
        ids: BTreeSet<u64>,
    ) -> Result<BTreeSet<u64>> {
        let known = |id: u64| match &stored.layout {
            Layout::Whole(snapshot) => Some(snapshot.contains(id)),
            Layout::Grouped(root) => {
                root.groups.get(root.position_of(id)).map_or(Some(false), |it| it.contains(id))
            }
        };
        let positions = stored.positions(ids.iter().copied().filter(|id| known(*id).is_none()));
        let parts = self.parts(stored, &positions).await?;
        let in_parts = |id: u64| {
            let part = parts.get(parts.partition_point(|part| part.snapshot.last_id() < id));
            part.is_some_and(|part| part.snapshot.contains(id))
        };
        Ok(ids.into_iter().filter(|id| known(*id).unwrap_or_else(|| in_parts(*id))).collect())
    }

    /// The summaries of some columns, by name. A column that the root lacks is left out.
    pub(crate) async fn summaries(
        &self,
        place: Place,
        root: &Root,
        columns: &[&str],
    ) -> Result<HashMap<String, Arc<Summaries>>> {
        let cache_key = |name: &str| Digest::of(format!("{} {name}", id_of(place)));
        let cached = |name: &&str| Some(((*name).to_owned(), self.0.cache.get(cache_key(name))?));
        let mut all: HashMap<String, Arc<Summaries>> = columns.iter().filter_map(cached).collect();
        let part = Part { place, snapshot: root.summaries.clone() };
        let is_absent = |name: &str| columns.contains(&name) && !all.contains_key(name);
        for (name, column) in Grid::concat(self.read_parts(&[part], is_absent).await?).columns {
            let parse = |cell: Option<&str>| {
                Ok(Arc::new(cell.map(json::parse_stored).transpose()?.unwrap_or_default()))
            };
            let summaries: Result<Summaries> =
                column.cells().take(root.groups.len()).map(parse).collect();
            let summaries = summaries.map_err(|error| error.at(key::snapshot(place)))?;
            let weight = summaries.len() * (size_of::<Summary>() + 96);
            all.insert(name.clone(), self.0.cache.put(cache_key(&name), weight, summaries));
        }
        Ok(all)
    }
}
