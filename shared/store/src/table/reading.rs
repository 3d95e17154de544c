//! Reading a table's records: its snapshot's columns, with the overlay laid over them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range};
use std::sync::Arc;

use datablock_model::limits::MAX_WHOLE_BYTES;
use datablock_model::snapshot::Root;
use datablock_model::{Grid, Kind, Record, Result};
use indexmap::IndexSet;

use super::history;
use super::merge::lay_over;
use super::overlay::{Entry, Overlay};
use super::view::{Rows, Select, TableView};

/// Each can be 4 MB of text.
const GROUPS_A_BATCH: usize = 8;
/// What a record's JSON takes besides its cells.
const ID_BYTES: u64 = r#"{"id":1234567},"#.len() as u64;

/// A whole table, a few row groups at a time.
#[derive(Clone)]
pub struct Batches<'a> {
    table: &'a TableView,
    overlay: Arc<Overlay>,
    positions: Range<usize>,
}

impl TableView {
    /// It holds them all, so a request first asks [`Self::check_whole`].
    pub async fn read(&self, select: Select<'_>) -> Result<Rows> {
        if let Some(filter) = &self.filter {
            return self.read_visible(filter, select).await;
        }
        let overlay = self.overlay();
        let (base, overlay) = futures::try_join!(self.read_base(select), overlay.read())?;
        Ok(Rows {
            grid: self.merge(base, &overlay, select),
            is_current: overlay.revision >= self.head.revision,
        })
    }

    /// Refuses if one request cannot hold these columns of all its records.
    pub fn check_whole(&self, select: Select<'_>) -> Result<()> {
        // A read through a filter has a limit of its own.
        let Some(root) = self.root().filter(|_| self.filter.is_none()) else { return Ok(()) };
        match self.json_bytes(select) {
            ..=MAX_WHOLE_BYTES => Ok(()),
            bytes => Err(Kind::TableTooLarge.because(format!(
                "This needs all {} records at once, which are {} MB, and one request can hold {} MB. \
                 Read them in pages with query_records, or sum them up with aggregate_records. To \
                 change them all, export the table and import it again with the datablock command.",
                root.rows(), bytes >> 20, MAX_WHOLE_BYTES >> 20
            ))),
        }
    }

    /// The size as JSON of some columns of its row groups.
    pub(super) fn json_bytes(&self, select: Select<'_>) -> u64 {
        let Some(root) = self.root() else { return 0 };
        let columns = root.summaries.column_names().zip(&root.json_bytes);
        let cells = columns.filter(|(name, _)| select.includes(name)).map(|(_, bytes)| bytes);
        cells.sum::<u64>() + ID_BYTES * root.rows()
    }

    pub async fn batches(&self) -> Result<Batches<'_>> {
        Ok(self.all_batches(self.overlay().read().await?))
    }

    /// The same, to make the next generation from. It waits until they are as new as the head.
    pub(crate) async fn current_batches(&self) -> Result<Batches<'_>> {
        history::wait_until_listed(&self.store, &self.head).await?;
        Ok(self.all_batches(self.current_overlay().await?))
    }

    /// Some records, likewise.
    pub(crate) async fn current_records(&self, ids: BTreeSet<u64>) -> Result<Grid> {
        let overlay = self.current_overlay().await?;
        let entry = |id: &u64| Some((*id, overlay.entries.get(id)?.clone()));
        self.with_entries(ids.iter().filter_map(entry).collect(), ids).await
    }

    async fn current_overlay(&self) -> Result<Arc<Overlay>> {
        let mut attempts = self.store.attempts();
        loop {
            match self.overlay().read().await? {
                overlay if overlay.revision >= self.head.revision => return Ok(overlay),
                _ => attempts.back_off().await?,
            }
        }
    }

    fn all_batches(&self, overlay: Arc<Overlay>) -> Batches<'_> {
        self.batches_of(overlay, 0..self.root().map_or(0, |root| root.groups.len()) + 1)
    }

    /// The records of the row groups at some positions. The position after the last group stands for
    /// the records written after it, and so for all of a table that has no groups.
    pub(crate) fn batches_of(&self, overlay: Arc<Overlay>, positions: Range<usize>) -> Batches<'_> {
        Batches { table: self, overlay, positions }
    }

    /// Every record, to make the next generation from. Gives nothing if the records that it finds
    /// are older or newer than the head.
    pub(crate) async fn read_to_replace(&self) -> Result<Option<Grid>> {
        let (rows, ()) = futures::try_join!(
            self.read(Select::All),
            history::wait_until_listed(&self.store, &self.head)
        )?;
        let is_as_read = rows.is_current && rows.grid.last_id() <= self.pinned_head().last_id;
        Ok(is_as_read.then_some(rows.grid))
    }

    /// It reads one overlay item, and failing that one row group.
    pub async fn record(&self, id: u64) -> Result<Option<Record>> {
        Ok(self.records([id].into()).await?.records().next().map(|(_, record)| record))
    }

    pub(crate) async fn records(&self, ids: BTreeSet<u64>) -> Result<Grid> {
        let written = if self.head.has_overlay { ids.clone() } else { BTreeSet::new() };
        self.with_entries(self.overlay().refetch(BTreeMap::new(), written).await?, ids).await
    }

    /// `entries` are all that the overlay has of these records.
    async fn with_entries(
        &self,
        entries: BTreeMap<u64, Entry>,
        mut ids: BTreeSet<u64>,
    ) -> Result<Grid> {
        ids.retain(|id| !entries.contains_key(id));
        let columns = self.columns_with(&entries);
        let base = self.base_records(&ids, Select::All).await?;
        Ok(self.visible(lay_over(base, entries.range(..), columns.into_iter())))
    }

    /// Some records as the snapshot has them.
    pub(crate) async fn base_records(
        &self,
        ids: &BTreeSet<u64>,
        select: Select<'_>,
    ) -> Result<Grid> {
        match &self.base {
            Some(base) => {
                self.store.snapshots().records(base, ids, |name| select.includes(name)).await
            }
            None => Ok(Grid::default()),
        }
    }

    pub(crate) async fn read_base(&self, select: Select<'_>) -> Result<Grid> {
        match &self.base {
            Some(base) => self.store.snapshots().read(base, |name| select.includes(name)).await,
            None => Ok(Grid::default()),
        }
    }

    pub(crate) fn merge(&self, base: Grid, overlay: &Overlay, select: Select<'_>) -> Grid {
        let columns =
            self.columns_with(&overlay.entries).into_iter().filter(|name| select.includes(name));
        lay_over(base, overlay.entries.range(..), columns)
    }

    /// It has one if it is big enough to be in row groups.
    pub(crate) fn root(&self) -> Option<&Root> {
        self.base.as_ref()?.layout.root()
    }

    /// A record newer than the head may have columns that the head does not list yet.
    pub(super) fn columns_with<'a>(
        &'a self,
        entries: &'a BTreeMap<u64, Entry>,
    ) -> IndexSet<&'a str> {
        let mut newer =
            Vec::from_iter(entries.values().filter(|entry| entry.revision > self.head.revision));
        newer.sort_by_key(|entry| entry.revision);
        let records = newer.into_iter().filter_map(|entry| entry.record.as_deref());
        self.columns().chain(records.flat_map(Record::columns)).collect()
    }
}

/// The ids that belong to the row groups at some positions, of which there must be one.
pub(super) fn ids_at(root: &Root, positions: Range<usize>) -> (Bound<u64>, Bound<u64>) {
    let last_id = |end: usize| Some(root.groups.get(end.checked_sub(1)?)?.last_id);
    (
        last_id(positions.start).map_or(Bound::Unbounded, Bound::Excluded),
        last_id(positions.end).map_or(Bound::Unbounded, Bound::Included),
    )
}

impl Batches<'_> {
    /// Every column but `id`, in order.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.table.columns_with(&self.overlay.entries).into_iter()
    }

    pub(super) fn is_current(&self) -> bool {
        self.overlay.revision >= self.table.head.revision
    }

    pub async fn next(&mut self) -> Result<Option<Grid>> {
        Ok(self.next_of(Select::All).await?.map(|grid| self.table.visible(grid)))
    }

    pub(super) async fn next_of(&mut self, select: Select<'_>) -> Result<Option<Grid>> {
        let (table, batch) =
            (self.table, Vec::from_iter(self.positions.by_ref().take(GROUPS_A_BATCH)));
        let Some((&first, &last)) = batch.first().zip(batch.last()) else { return Ok(None) };
        let Some((base, root)) = table.base.as_ref().zip(table.root()) else {
            return Ok(Some(table.merge(table.read_base(select).await?, &self.overlay, select)));
        };
        let stored = &batch[..batch.partition_point(|at| *at < root.groups.len())];
        let wanted = |name: &str| select.includes(name);
        let base = Grid::concat(table.store.snapshots().read_at(base, stored, wanted).await?);
        let written = self.overlay.entries.range(ids_at(root, first..last + 1));
        Ok(Some(lay_over(base, written, self.columns().filter(|name| wanted(name)))))
    }
}
