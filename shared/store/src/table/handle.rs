//! The handles for one table and for all of a project's, and opening them to read.

use datablock_model::{Generation, NameDigest, Result};
use futures::future::try_join_all;

use super::head::{Base, Head, NewTable};
use super::lookup::{TableLookup, table_not_found};
use super::metadata::TableMetadata;
use super::view::TableView;
use crate::datasets::{Dataset, dataset_not_found};
use crate::project::{Project, ProjectState, RowFilter, Subject, Verb};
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

/// A table whose head has been read, and nothing else yet.
pub struct Listed<'a> {
    project: &'a Project,
    pub name: String,
    /// What its caller may read of it.
    filter: Result<Option<RowFilter>>,
    lookup: Option<TableLookup>,
    head: Option<Head>,
}

impl Listed<'_> {
    /// Every read of a project's table starts here, so that none can forget the rules.
    pub async fn find(&self) -> Result<Option<TableView>> {
        let (project, filter) = (self.project, self.filter.clone()?);
        let table = match (&self.lookup, &self.head) {
            (Some(lookup), _) => TableView::find(&project.store, lookup).await?,
            (None, Some(head)) if !head.is_following() => {
                Some(TableView::of(&project.store, project.id, head.clone(), None).await?)
            }
            // Its head must be read again, together with its dataset.
            _ => {
                TableView::find(&project.store, &project.table(&self.name).look_up().await?.1)
                    .await?
            }
        };
        Ok(table.map(|mut table| {
            table.filter = filter;
            table
        }))
    }
}

impl Project {
    fn listed(&self, state: &ProjectState, name: String) -> Listed<'_> {
        let rights = self.rights(state, Subject::Table(&name));
        let filter = rights.check(Verb::Read).map(|filter| filter.cloned());
        Listed { project: self, name, filter, lookup: None, head: None }
    }

    fn looked_up(&self, state: &ProjectState, lookup: TableLookup) -> Listed<'_> {
        let listed = self.listed(state, lookup.name.clone());
        Listed { lookup: Some(lookup), ..listed }
    }
}

impl Table<'_> {
    pub async fn find(self) -> Result<Option<TableView>> {
        let (state, lookup) = self.look_up().await?;
        self.project.looked_up(&state, lookup).find().await
    }

    /// The same, where an absent table is an error.
    pub async fn open(self) -> Result<TableView> {
        self.find().await?.ok_or_else(|| table_not_found(self.name))
    }

    /// The library's dataset of this name, to read without adding it to the project.
    pub async fn open_in_library(self) -> Result<TableView> {
        let Self { project, name } = self;
        let key = key::dataset(NameDigest::of(name));
        let (state, mut found) = project.state_with(vec![key.clone()]).await?;
        // The library is no user's, so a rule on a column hides none of it.
        project.rights(&state, Subject::Default).check(Verb::Read)?;
        let dataset = found.take::<Dataset>(&key)?;
        let dataset = dataset.filter(|it| !it.retired).ok_or_else(|| dataset_not_found(name))?;
        // This head is never stored, so it needs neither a generation nor a name.
        let base = Base::following(name, name, 0);
        let head = NewTable::new("", Generation::default(), base, Vec::new())?.head;
        TableView::of(&project.store, project.id, head, Some(dataset)).await
    }

    pub(crate) async fn look_up(self) -> Result<(ProjectState, TableLookup)> {
        TableLookup::one(self.project, self.name).await
    }
}

impl<'a> Tables<'a> {
    /// In code point order.
    pub async fn names(self) -> Result<Vec<String>> {
        let (state, heads) = futures::try_join!(self.0.state(), self.list_heads())?;
        Ok(self.named(&state, heads).await?.into_iter().map(|table| table.name).collect())
    }

    /// In the order of their names.
    pub async fn list(self, state: &ProjectState) -> Result<Vec<Listed<'a>>> {
        self.named(state, self.list_heads().await?).await
    }

    /// Some distinct names, in their order and in one trip. The tables need not exist.
    pub async fn look_up(self, names: &[&str]) -> Result<Vec<Listed<'a>>> {
        let (state, lookups) = TableLookup::many(self.0, names).await?;
        Ok(lookups.into_iter().map(|lookup| self.0.looked_up(&state, lookup)).collect())
    }

    /// In the order of their names.
    pub async fn open_all(self) -> Result<Vec<TableView>> {
        let listed = self.list(&self.0.state().await?).await?;
        Ok(try_join_all(listed.iter().map(Listed::find)).await?.into_iter().flatten().collect())
    }

    async fn list_heads(self) -> Result<Vec<Head>> {
        self.0.store.db.list(range::heads(self.0.id)).await
    }

    async fn named(self, state: &ProjectState, heads: Vec<Head>) -> Result<Vec<Listed<'a>>> {
        let metadata = try_join_all(heads.iter().map(|head| head.metadata(&self.0.store))).await?;
        let listed = |(head, metadata): (Head, TableMetadata)| Listed {
            head: Some(head),
            ..self.0.listed(state, metadata.name)
        };
        let mut tables = Vec::from_iter(heads.into_iter().zip(metadata).map(listed));
        tables.sort_by(|a, b| a.name.cmp(&b.name));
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
        Ok((state, self.list_heads().await?))
    }
}
