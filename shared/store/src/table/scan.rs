//! A big table's row groups as a scan sees them, with the overlay laid over each.
//!
//! What is worked out for a group is cached under a key that stands for its contents. So a write
//! costs the next query only the group that it fell in.

use std::collections::BTreeSet;
use std::sync::Arc;

use datablock_model::query::{Budget, Extent, Filter, GroupReader, Scan, ScanColumn};
use datablock_model::snapshot::Root;
use datablock_model::typed::{Summary, Survey, TypedColumn, TypedGrid};
use datablock_model::{Digest, Grid, Kind, Record, Result};
use indexmap::IndexMap;

use super::merge::lay_over;
use super::overlay::{Entry, Overlay};
use super::reading::ids_at;
use super::view::{Rows, Select, TableView};
use crate::snapshots::Stored;

/// Reading more groups than this, only to tell how a column that is returned was read, is too dear.
const MAX_WRITTEN_GROUPS_TO_REPORT: usize = 16;
/// Columns times groups. Each takes some 300 bytes.
const MAX_SUMMARIES: usize = 500_000;
const GROUPS_AT_ONCE: usize = 32;

pub(super) struct Groups<'a> {
    table: &'a TableView,
    base: &'a Stored,
    root: &'a Root,
    overlay: Arc<Overlay>,
    shape: Arc<Shape>,
}

/// The groups at one version of the table. One more, at the end, has the records after them all.
#[derive(Default)]
struct Shape {
    /// The table's version, and where its snapshot is.
    version: Digest,
    extents: Vec<Extent>,
    /// Each stands for a group's contents.
    keys: Vec<Digest>,
    /// The positions of the groups in which records were written.
    written: Vec<usize>,
}

/// In the cache, a group's ids.
struct Ids(Vec<u64>);

impl<'a> Groups<'a> {
    /// Gives nothing for a table that is not in row groups, or that is read through a filter.
    pub(super) async fn of(table: &'a TableView) -> Result<Option<Self>> {
        let stored = table.base.as_ref().zip(table.root()).filter(|_| table.filter.is_none());
        let Some((base, root)) = stored else { return Ok(None) };
        let overlay = table.overlay().read().await?;
        let mut groups = Self { table, base, root, overlay, shape: Arc::default() };
        // The overlay may be ahead of the head or behind it, so it is what tells the version.
        let version =
            Digest::of(format!("{} {:?} {}", table.version(), base.place, groups.overlay_digest()));
        let cache = &table.store.cache;
        groups.shape = match cache
            .get::<Shape>(table.cache_key())
            .filter(|it| it.version == version)
        {
            Some(shape) => shape,
            None => {
                cache.put(table.cache_key(), 64 * root.groups.len(), groups.measure(version).await?)
            }
        };
        Ok(Some(groups))
    }

    pub(super) fn rows<T>(&self, answer: T) -> Rows<T> {
        Rows { grid: answer, is_current: self.overlay.revision >= self.table.head.revision }
    }

    /// `deciding` are the columns whose reading the answer depends on. The others are only returned.
    pub(super) async fn scan<'s>(
        &'s self,
        filter: &'s Filter,
        needed: Select<'_>,
        deciding: Select<'_>,
    ) -> Result<Scan<'s, Self>> {
        let all = self.table.columns_with(&self.overlay.entries);
        let needed = Vec::from_iter(all.into_iter().filter(|name| needed.includes(name)));
        let is_cheap = |columns: &[&str]| columns.len() * self.root.groups.len() <= MAX_SUMMARIES;
        let reports_all =
            self.shape.written.len() <= MAX_WRITTEN_GROUPS_TO_REPORT && is_cheap(&needed);
        let summarised = Vec::from_iter(
            needed.iter().copied().filter(|name| reports_all || deciding.includes(name)),
        );
        if !is_cheap(&summarised) {
            let message = "This names too many columns for a table of this size. Name fewer.";
            return Err(Kind::TableTooLarge.because(message));
        }
        let stored: IndexMap<&str, &u64> =
            self.root.summaries.column_names().zip(&self.root.json_bytes).collect();
        let rows = self.root.rows().max(1) as f64;
        let bytes_a_row = |name: &str| stored.get(name).map_or(0.0, |bytes| **bytes as f64 / rows);

        let written_rows = self.shape.written.iter().map(|at| self.shape.extents[*at].rows).sum();
        Budget::default().spend(
            written_rows,
            summarised.len(),
            summarised.iter().map(|name| bytes_a_row(name)).sum(),
        )?;

        let mut summaries = self.summaries(&summarised).await?;
        let column = |name: &str| {
            (
                name.to_owned(),
                ScanColumn {
                    bytes_a_row: bytes_a_row(name),
                    summaries: summaries.swap_remove(name),
                },
            )
        };
        let columns = needed.into_iter().map(column).collect();
        Scan::new(self, self.shape.extents.clone(), columns, filter, self.table.store.deadline())
    }

    fn overlay_digest(&self) -> Digest {
        let stamp = |(id, entry): (&u64, &Entry)| [id.to_le_bytes(), entry.revision.to_le_bytes()];
        Digest::of(Vec::from_iter(self.overlay.entries.iter().flat_map(stamp).flatten()))
    }

    async fn measure(&self, version: Digest) -> Result<Shape> {
        let (root, entries) = (self.root, &self.overlay.entries);
        let in_snapshot =
            self.table.overlay().in_snapshot(entries.keys().copied().collect()).await?;
        let mut shape = Shape { version, ..Shape::default() };
        for position in 0..=root.groups.len() {
            let group = root.groups.get(position);
            let mut extent =
                group.map_or(Extent { first_id: u64::MAX, last_id: 0, rows: 0 }, |group| Extent {
                    first_id: group.first_id,
                    last_id: group.last_id,
                    rows: group.rows as usize,
                });
            let mut contents =
                format!("{:?}", group.map(|it| (it.place.unwrap_or(self.base.place), it.index)));
            for (&id, entry) in entries.range(ids_at(root, position..position + 1)) {
                (extent.first_id, extent.last_id) =
                    (extent.first_id.min(id), extent.last_id.max(id));
                extent.rows = extent.rows + usize::from(entry.record.is_some())
                    - usize::from(in_snapshot.contains(&id));
                let cells = entry
                    .record
                    .iter()
                    .flat_map(|it| Record::cells(it))
                    .flat_map(<[&str; 2]>::from);
                contents +=
                    &format!(" {id} {} {}", entry.record.is_some(), Digest::of_parts(cells));
            }
            shape.extents.push(extent);
            shape.keys.push(Digest::of(contents));
        }
        shape.written =
            Vec::from_iter(BTreeSet::from_iter(entries.keys().map(|id| root.position_of(*id))));
        Ok(shape)
    }

    /// The stored summaries, with new ones for the groups in which records were written.
    async fn summaries<'n>(
        &self,
        columns: &[&'n str],
    ) -> Result<IndexMap<&'n str, Vec<Arc<Summary>>>> {
        let (store, shape) = (&self.table.store, &self.shape);
        let stored = store.snapshots().summaries(self.base.place, self.root, columns).await?;
        let mut all = IndexMap::new();
        for name in columns {
            let mut summaries = stored.get(*name).map(|it| it.to_vec()).unwrap_or_default();
            summaries.resize(shape.extents.len(), Arc::default());
            all.insert(*name, summaries);
        }
        let mut stale = Vec::new();
        for &position in &shape.written {
            let cached =
                columns.iter().map(|name| store.cache.get::<Summary>(self.key(position, name, "")));
            match cached.collect::<Option<Vec<_>>>() {
                Some(cached) => {
                    all.values_mut().zip(cached).for_each(|(all, it)| all[position] = it)
                }
                None => stale.push(position),
            }
        }
        for positions in stale.chunks(GROUPS_AT_ONCE) {
            store.deadline().check()?;
            for (&position, grid) in positions.iter().zip(self.merged(positions, columns).await?) {
                for (name, column) in &grid.columns {
                    let summary = Summary::of(name, column, grid.ids.len());
                    all[name.as_str()][position] = store.cache.put(
                        self.key(position, name, ""),
                        size_of::<Summary>(),
                        summary,
                    );
                }
            }
        }
        Ok(all)
    }

    /// `positions` may be in any order.
    async fn merged(&self, positions: &[usize], columns: &[&str]) -> Result<Vec<Grid>> {
        let is_stored = |at: &usize| *at < self.root.groups.len();
        let (stored, snapshots) = (
            Vec::from_iter(positions.iter().copied().filter(is_stored)),
            self.table.store.snapshots(),
        );
        let mut grids = snapshots
            .read_at(self.base, &stored, |name| columns.contains(&name))
            .await?
            .into_iter();
        let merge = |&at: &usize| {
            let base = if is_stored(&at) { grids.next() } else { None };
            let written = self.overlay.entries.range(ids_at(self.root, at..at + 1));
            lay_over(base.unwrap_or_default(), written, columns.iter().copied())
        };
        Ok(positions.iter().map(merge).collect())
    }

    fn key(&self, position: usize, column: &str, reading: &str) -> Digest {
        Digest::of_parts([&self.shape.keys[position].to_string(), column, reading])
    }
}

impl GroupReader for Groups<'_> {
    async fn read(&self, groups: &[usize], columns: &[(&str, Survey)]) -> Result<Vec<TypedGrid>> {
        let cache = &self.table.store.cache;
        let readings = Vec::from_iter(columns.iter().map(|(name, survey)| (*name, survey.key())));
        let cached = |&at: &usize| {
            let column = |(name, reading): &(&str, String)| {
                Some(((*name).to_owned(), cache.get(self.key(at, name, reading))?))
            };
            let columns = readings.iter().map(column).collect::<Option<_>>()?;
            Some(TypedGrid::of(cache.get::<Ids>(self.shape.keys[at])?.0.clone(), columns))
        };
        let mut grids = Vec::from_iter(groups.iter().map(cached));
        let absent = Vec::from_iter(
            groups.iter().zip(&grids).filter(|(_, grid)| grid.is_none()).map(|(at, _)| *at),
        );
        let merged =
            self.merged(&absent, &Vec::from_iter(columns.iter().map(|(name, _)| *name))).await?;
        for ((slot, at), grid) in
            grids.iter_mut().filter(|grid| grid.is_none()).zip(absent).zip(merged)
        {
            let mut typed = IndexMap::new();
            for ((name, cells), (_, survey)) in grid.columns.into_iter().zip(columns) {
                let key = self.key(at, &name, &survey.key());
                typed.insert(
                    name,
                    cache.get(key).unwrap_or_else(|| {
                        let column = TypedColumn::part(cells, grid.ids.len(), *survey);
                        cache.put(key, column.weight(), column)
                    }),
                );
            }
            cache.put(self.shape.keys[at], size_of_val(&grid.ids[..]), Ids(grid.ids.clone()));
            *slot = Some(TypedGrid::of(grid.ids, typed));
        }
        Ok(grids.into_iter().flatten().collect())
    }
}
