//! A table as one read of its head found it: what it consists of, before any record is read.

use std::sync::Arc;

use datablock_model::limits::Limits;
use datablock_model::query::Origin;
use datablock_model::schema::ProjectSchema;
use datablock_model::snapshot::Place;
use datablock_model::time::Millis;
use datablock_model::{ChannelDigest, ContentDigest, Digest, Error, Generation, Grid, Result};

use super::head::{Base, Head, NewTable};
use super::lookup::TableLookup;
use super::metadata::TableMetadata;
use super::overlay::OverlayReader;
use crate::datasets::Dataset;
use crate::project::{Project, RowFilter};
use crate::snapshots::Stored;
use crate::store::Store;

#[derive(Clone)]
pub struct TableView {
    pub(crate) store: Store,
    pub(crate) project: ChannelDigest,
    pub(crate) head: Head,
    pub(crate) metadata: TableMetadata,
    /// The dataset that it follows.
    pub(crate) followed: Option<Dataset>,
    pub(crate) base: Option<Stored>,
    /// Those of its project, if it was opened by its name there.
    pub limits: Limits,
    /// Its project's pinned schema, if it was opened for a write.
    pub(crate) pinned: Option<Arc<ProjectSchema>>,
    /// Set if it was opened for a caller who may read only some records. Every read obeys it.
    pub(crate) filter: Option<RowFilter>,
    read_at: Millis,
}

pub struct Rows<G = Grid> {
    pub grid: G,
    /// False if the head was read before all of its records could be. Only current rows may be cached
    /// under [`TableView::version`].
    pub is_current: bool,
}

/// Which columns to read. The ids always come.
#[derive(Debug, Clone, Copy)]
pub enum Select<'a> {
    All,
    Only(&'a [String]),
}

impl Select<'_> {
    pub fn includes(self, column: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.iter().any(|name| name == column),
        }
    }
}

impl TableView {
    pub(crate) async fn find(store: &Store, lookup: &TableLookup) -> Result<Option<Self>> {
        let Some(head) = lookup.head.clone() else { return Ok(None) };
        let table = Self::of(store, lookup.project, head, lookup.dataset.clone()).await?;
        Ok(Some(Self { limits: lookup.limits, pinned: lookup.pinned.clone(), ..table }))
    }

    /// Any version of a dataset, which belongs to no project.
    pub async fn of_content(store: &Store, content: ContentDigest) -> Result<Self> {
        let head =
            NewTable::new("", Generation(content.0), Base::Pinned(content), Vec::new())?.head;
        Self::of(store, ChannelDigest::default(), head, None).await
    }

    /// The table that a name's first record would make.
    pub(crate) fn blank(store: &Store, lookup: &TableLookup) -> Result<Self> {
        let head =
            NewTable::new(&lookup.name, store.new_generation(), Base::Empty, Vec::new())?.head;
        Ok(Self {
            store: store.clone(),
            project: lookup.project,
            head,
            metadata: TableMetadata { name: lookup.name.clone(), columns: Vec::new() },
            followed: None,
            base: None,
            limits: lookup.limits,
            pinned: lookup.pinned.clone(),
            filter: None,
            read_at: store.now(),
        })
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
        let (place, read_at) = match &followed {
            Some(dataset) => (Some(Place::Library(dataset.content)), store.now()),
            None if head.is_following() => {
                return Err(Error::damaged("a table follows no dataset"));
            }
            None => (head.place(), store.now()),
        };
        let base = async {
            match place {
                Some(place) => store.snapshots().get(place).await.map(Some),
                None => Ok(None),
            }
        };
        let (metadata, base) = futures::try_join!(head.metadata(store), base)?;
        Ok(Self {
            store: store.clone(),
            project,
            head,
            metadata,
            followed,
            base,
            limits: Limits::APP_LAB,
            pinned: None,
            filter: None,
            read_at,
        })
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
        let stored = self.base.iter().flat_map(|base| base.layout.column_names());
        let folded = self.head.folds.fold.map_or(0, |fold| fold.columns);
        stored.chain(self.metadata.columns.iter().skip(folded).map(String::as_str))
    }

    /// Changes whenever the table does. Tables that follow one dataset share it.
    pub fn version(&self) -> Digest {
        self.filtered(match &self.followed {
            Some(dataset) => dataset.content.into(),
            None => self.head.stamp(self.head.revision).unwrap_or_default(),
        })
    }

    /// What the cache keeps its latest version under. Tables that follow one dataset share it.
    pub(super) fn cache_key(&self) -> Digest {
        self.filtered(self.followed.as_ref().map_or(self.head.generation.0, |it| it.content.0))
    }

    /// What a cursor into it depends on.
    pub fn origin(&self) -> Origin {
        let rows = self.filtered(self.head.rows_digest(self.followed.as_ref()));
        Origin::of_table(rows, Arc::new(self.head.clone()))
    }

    /// Each filter has digests of its own, so that nothing is cached for one caller and given to another.
    fn filtered(&self, digest: Digest) -> Digest {
        self.filter.as_ref().map_or(digest, |it| Digest::of(format!("{digest} {}", it.digest())))
    }

    pub fn follows_dataset(&self) -> bool {
        self.followed.is_some()
    }

    /// That of the dataset that it follows.
    pub fn dataset_name(&self) -> Option<&str> {
        self.followed.as_ref().map(|dataset| dataset.name.as_str())
    }

    /// The library's content that it is, if nothing has been written over that.
    pub(crate) fn library_content(&self) -> Option<ContentDigest> {
        let head = self.pinned_head();
        let is_unwritten = !head.has_overlay && self.metadata.columns.is_empty();
        match head.place() {
            Some(Place::Library(content)) if is_unwritten => Some(content),
            _ => None,
        }
    }

    /// Roughly the size of its cells. A fold that is overdue leaves some uncounted.
    pub(crate) fn bytes(&self) -> u64 {
        self.snapshot_bytes() as u64 + self.head.folds.grown
    }

    /// The same, without a snapshot that is the library's.
    pub(crate) fn own_bytes(&self) -> u64 {
        if matches!(self.head.place(), Some(Place::Own(_))) {
            self.bytes()
        } else {
            self.head.folds.grown
        }
    }

    pub fn rows(&self) -> u64 {
        self.pinned_head().rows
    }

    /// The last id that it has handed out.
    pub fn last_id(&self) -> u64 {
        self.pinned_head().last_id
    }

    /// The size of its snapshot's cells, which is known without reading them.
    pub(crate) fn snapshot_bytes(&self) -> usize {
        self.base.as_ref().map_or(0, |base| base.layout.text_bytes())
    }

    pub(crate) fn overlay(&self) -> OverlayReader<'_> {
        let Self { store, project, head, base, read_at, .. } = self;
        OverlayReader { store, project: *project, head, base: base.as_ref(), read_at: *read_at }
    }

    /// The head as a write would find it: pinned, if the table follows a dataset.
    pub(crate) fn pinned_head(&self) -> Head {
        let mut head = self.head.clone();
        if let (Some(dataset), Some(base)) = (&self.followed, &self.base) {
            head.base = Base::Pinned(dataset.content);
            (head.rows, head.last_id) = (base.layout.rows(), base.layout.last_id());
        }
        head
    }
}
