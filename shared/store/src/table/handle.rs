//! The handles for one table and for all of a project's, and opening them to read.

use datablock_model::{Generation, NameDigest, Result};
use futures::future::try_join_all;

use super::head::{Base, Head, NewTable};
use super::lookup::TableLookup;
use super::view::TableView;
use crate::datasets::{Dataset, dataset_not_found};
use crate::project::{Project, ProjectState};
use crate::schema::{key, range};

/// A table's name in a project. The table need not exist.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub(crate) project: &'a Project,
    pub(crate) name: &'a str,
}

/// All of a project's tables.
#[derive(Clone, Copy)]
pub struct Tables<'a>(pub(crate) &'a Project);

impl Project {
    pub fn table<'a>(&'a self, name: &'a str) -> Table<'a> {
        Table { project: self, name }
    }

    pub fn tables(&self) -> Tables<'_> {
        Tables(self)
    }
}

impl Table<'_> {
    pub async fn find(self) -> Result<Option<TableView>> {
        TableView::find(&self.project.store, &self.look_up().await?.1).await
    }

    /// The same, where an absent table is an error.
    pub async fn open(self) -> Result<TableView> {
        TableView::open(&self.project.store, &self.look_up().await?.1).await
    }

    /// The library's dataset of this name, to read without adding it to the project.
    pub async fn open_in_library(self) -> Result<TableView> {
        let Self { project, name } = self;
        let key = key::dataset(NameDigest::of(name));
        let dataset = project.state_with(vec![key.clone()]).await?.1.take::<Dataset>(&key)?;
        let dataset = dataset.filter(|it| !it.retired).ok_or_else(|| dataset_not_found(name))?;
        // This head is never stored, so it needs neither a generation nor a name.
        let base = Base::Following { since: 0 };
        let head = NewTable::new("", Generation::default(), base, Vec::new())?.head;
        TableView::of(&project.store, project.id, head, Some(dataset)).await
    }

    pub(crate) async fn look_up(self) -> Result<(ProjectState, TableLookup)> {
        TableLookup::one(self.project, self.name).await
    }
}

impl Tables<'_> {
    /// In code point order.
    pub async fn names(self) -> Result<Vec<String>> {
        let Project { store, id, .. } = self.0;
        let (_, heads) =
            futures::try_join!(self.0.state(), store.db.list::<Head>(range::heads(*id)))?;
        let metadata = try_join_all(heads.iter().map(|head| head.metadata(store))).await?;
        let mut names: Vec<String> = metadata.into_iter().map(|metadata| metadata.name).collect();
        names.sort();
        Ok(names)
    }

    /// In the order of their names.
    pub async fn open_all(self) -> Result<Vec<TableView>> {
        let project = self.0;
        let open = |head: Head| async move {
            if !head.is_following() {
                return TableView::of(&project.store, project.id, head, None).await.map(Some);
            }
            // Its head must be read again, together with its dataset.
            project.table(&head.metadata(&project.store).await?.name).find().await
        };
        let tables = try_join_all(self.heads().await?.1.into_iter().map(open)).await?;
        let mut tables: Vec<TableView> = tables.into_iter().flatten().collect();
        tables.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(tables)
    }

    /// How many records they hold together, apart from the tables that follow a dataset.
    pub async fn own_rows(self) -> Result<u64> {
        Ok(self.heads().await?.1.iter().map(|head| head.rows).sum())
    }

    /// The project's item, and then every head. A commit in between can make them disagree, and a
    /// commit planned from them is then refused.
    pub(crate) async fn heads(self) -> Result<(ProjectState, Vec<Head>)> {
        let state = self.0.state().await?;
        Ok((state, self.0.store.db.list(range::heads(self.0.id)).await?))
    }
}
