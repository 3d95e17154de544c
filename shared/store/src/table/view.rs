//! Reading a table: its snapshot's columns, with the overlay laid over them.

use std::sync::Arc;

use datablock_model::query::Origin;
use datablock_model::{ChannelDigest, Digest, Error, Grid, GridBuilder, Record, Result};
use indexmap::IndexSet;

use super::head::{Base, Head};
use super::history;
use super::lookup::TableLookup;
use super::metadata::TableMetadata;
use super::overlay::{Overlay, OverlayReader};
use crate::datasets::Dataset;
use crate::project::Project;
use crate::schema::key::Place;
use crate::snapshots::Stored;
use crate::store::Store;

/// A table as one read of its head found it.
#[derive(Clone)]
pub struct TableView {
    pub(crate) store: Store,
    pub(crate) project: ChannelDigest,
    pub(crate) head: Head,
    pub(crate) metadata: TableMetadata,
    /// The dataset that it follows.
    pub(crate) followed: Option<Dataset>,
    pub(crate) base: Option<Stored>,
}

/// Which columns to read. The ids always come.
#[derive(Debug, Clone, Copy)]
pub enum Select<'a> {
    All,
    Only(&'a [String]),
}

impl Select<'_> {
    pub(super) fn includes(self, column: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.iter().any(|name| name == column),
        }
    }
}

pub struct Rows<G = Grid> {
    pub grid: G,
    /// False if the head was read before all of its records could be. Only current rows may be cached
    /// under [`TableView::version`].
    pub is_current: bool,
}

impl TableView {
    pub(crate) async fn find(store: &Store, lookup: &TableLookup) -> Result<Option<Self>> {
        let Some(head) = lookup.head.clone() else { return Ok(None) };
        Self::of(store, lookup.project, head, lookup.dataset.clone()).await.map(Some)
    }

    pub(crate) async fn open(store: &Store, lookup: &TableLookup) -> Result<Self> {
        Self::find(store, lookup).await?.ok_or_else(|| lookup.not_found())
    }

    /// The table of any head, current or not. One that follows a dataset needs that dataset.
    pub(crate) async fn of(
        store: &Store,
        project: ChannelDigest,
        head: Head,
        dataset: Option<Dataset>,
    ) -> Result<Self> {
        let followed = dataset.filter(|_| head.is_following());
        let place = match (head.base, &followed) {
            (Base::Empty, _) => None,
            (Base::Own { .. }, _) => Some(Place::Own(head.generation)),
            (Base::Pinned(content), _) => Some(Place::Library(content)),
            (Base::Following { .. }, Some(dataset)) => Some(Place::Library(dataset.content)),
            (Base::Following { .. }, None) => {
                return Err(Error::damaged("a table follows no dataset"));
            }
        };
        let base = async {
            match place {
                Some(place) => store.snapshots().get(place).await.map(Some),
                None => Ok(None),
            }
        };
        let (metadata, base) = futures::try_join!(head.metadata(store), base)?;
        Ok(Self { store: store.clone(), project, head, metadata, followed, base })
    }

    /// The table of a head that a Parent item or an undo point keeps, which follows no dataset.
    pub(crate) async fn of_old_head(project: &Project, head: &Head) -> Result<Self> {
        Self::of(&project.store, project.id, head.clone(), None).await
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// Every column but `id`, in order.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let stored = self.base.iter().flat_map(|base| base.snapshot.column_names());
        stored.chain(self.metadata.columns.iter().map(String::as_str))
    }

    /// Changes whenever the table does. Tables that follow one dataset share it.
    pub fn version(&self) -> Digest {
        match &self.followed {
            Some(dataset) => dataset.content.into(),
            None => self.head.stamp(self.head.revision).unwrap_or_default(),
        }
    }

    /// What a cursor into it depends on.
    pub fn origin(&self) -> Origin {
        Origin::of_table(self.head.rows_digest(self.followed.as_ref()), Arc::new(self.head.clone()))
    }

    pub fn follows_dataset(&self) -> bool {
        self.followed.is_some()
    }

    pub fn rows(&self) -> u64 {
        self.pinned_head().rows
    }

    /// The last id that it has handed out.
    pub fn last_id(&self) -> u64 {
        self.pinned_head().last_id
    }

    /// The size of its snapshot's cells, which is known without reading them.
    pub fn snapshot_bytes(&self) -> usize {
        self.base.iter().flat_map(|base| &base.snapshot.packs).map(|pack| pack.text_bytes).sum()
    }

    pub(crate) fn overlay(&self) -> OverlayReader<'_> {
        let snapshot = self.base.as_ref().map(|base| &*base.snapshot);
        OverlayReader { store: &self.store, project: self.project, head: &self.head, snapshot }
    }

    /// The head as a write would find it: pinned, if the table follows a dataset.
    pub(crate) fn pinned_head(&self) -> Head {
        let mut head = self.head.clone();
        if let (Some(dataset), Some(base)) = (&self.followed, &self.base) {
            head.base = Base::Pinned(dataset.content);
            (head.rows, head.last_id) = (base.snapshot.rows(), base.snapshot.last_id());
        }
        head
    }

    pub(crate) fn snapshot_contains(&self, id: u64) -> bool {
        self.base.as_ref().is_some_and(|base| base.snapshot.contains(id))
    }

    pub async fn read(&self, select: Select<'_>) -> Result<Rows> {
        let overlay = self.overlay();
        let (base, overlay) = futures::try_join!(self.read_base(select), overlay.read())?;
        Ok(Rows {
            grid: self.merge(base, &overlay, select),
            is_current: overlay.revision >= self.head.revision,
        })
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

    /// One record. It reads the whole table, so it is for rare paths.
    pub async fn record(&self, id: u64) -> Result<Option<Record>> {
        let grid = self.read(Select::All).await?.grid;
        Ok(grid.records().find(|(found, _)| *found == id).map(|(_, record)| record))
    }

    pub(crate) async fn read_base(&self, select: Select<'_>) -> Result<Grid> {
        match &self.base {
            Some(base) => self.store.snapshots().read(base, |name| select.includes(name)).await,
            None => Ok(Grid::default()),
        }
    }

    pub(crate) fn merge(&self, mut base: Grid, overlay: &Overlay, select: Select<'_>) -> Grid {
        let columns = self.columns_with(overlay).into_iter().filter(|name| select.includes(name));
        if overlay.entries.is_empty() {
            for name in columns {
                base.columns.entry(name.to_owned()).or_default();
            }
            return base;
        }
        // The snapshot's columns come first, so each keeps its position.
        let mut merged = GridBuilder::new(columns);
        let mut stored: Vec<_> = base.columns.values().map(|column| column.cells()).collect();
        let mut written = overlay.entries.iter().peekable();
        for &id in &base.ids {
            let mut is_replaced = false;
            while let Some((&written_id, entry)) =
                written.next_if(|(written_id, _)| **written_id <= id)
            {
                push_selected(&mut merged, written_id, entry.record.as_deref());
                is_replaced = written_id == id;
            }
            if !is_replaced {
                merged.start_row(id);
            }
            for (position, cells) in stored.iter_mut().enumerate() {
                if let Some(cell) = cells.next_cell().filter(|_| !is_replaced) {
                    merged.set(position, cell);
                }
            }
        }
        for (&id, entry) in written {
            push_selected(&mut merged, id, entry.record.as_deref());
        }
        merged.finish()
    }

    /// A record newer than the head may have columns that the head does not list yet.
    fn columns_with<'a>(&'a self, overlay: &'a Overlay) -> IndexSet<&'a str> {
        let mut newer: Vec<_> =
            overlay.entries.values().filter(|entry| entry.revision > self.head.revision).collect();
        newer.sort_by_key(|entry| entry.revision);
        let records = newer.into_iter().filter_map(|entry| entry.record.as_deref());
        self.columns().chain(records.flat_map(Record::columns)).collect()
    }
}

fn push_selected(grid: &mut GridBuilder, id: u64, record: Option<&Record>) {
    let Some(record) = record else { return };
    grid.start_row(id);
    for (name, cell) in record.cells() {
        if let Some(position) = grid.position(name) {
            grid.set(position, cell);
        }
    }
}
