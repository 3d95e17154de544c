//! The tables that an operation reads, held in memory as its caller may see them.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use async_graphql::dynamic::{FieldValue, ResolverContext};
use datablock_model::foreign_key::PATH;
use datablock_model::limits::MAX_GRAPHQL_CELL_BYTES;
use datablock_model::query::Origin;
use datablock_model::typed::TypedGrid;
use datablock_model::{Error, Grid, GridBuilder, Kind, Record, Result};
use datablock_store::changes::Cursor;
use datablock_store::project::Project;
use datablock_store::{Listed, Rows, Select};
use futures::future::join_all;

use super::links::Link;
use super::outline::Outline;

const TABLES_AT_ONCE: usize = 4;

/// By table. One that the caller may not read has its refusal, which counts only if a field needs it.
pub(super) struct Sources {
    tables: HashMap<String, Result<Arc<Source>>>,
    pub is_pinned: bool,
}

pub(super) struct Source {
    /// What a page's cursor depends on.
    pub origin: Origin,
    /// Where the change feed goes on from.
    pub cursor: Cursor,
    pub grid: TypedGrid,
    /// Rows by their `_path`, once a reference is followed.
    paths: OnceLock<HashMap<String, usize>>,
    /// For each link that was followed to here, by its parent and column, the rows by what they point to.
    children: Mutex<HashMap<(String, String), Children>>,
}

type Children = HashMap<String, Vec<usize>>;

/// A record, as its fields' resolvers are given it.
#[derive(Clone)]
pub(super) struct Row {
    source: Arc<Source>,
    at: usize,
}

impl Sources {
    pub(super) async fn read(
        project: &Project,
        outline: &Outline<'_>,
        is_fresh: bool,
    ) -> Result<Self> {
        let names = Vec::from_iter(outline.needed.keys().map(String::as_str));
        let looked_up;
        let listed = match outline.listed.as_ref().filter(|_| !is_fresh) {
            Some(all) => {
                Vec::from_iter(all.iter().filter(|it| outline.needed.contains_key(&it.name)))
            }
            None if names.is_empty() => Vec::new(),
            None => {
                looked_up = project.tables().look_up(&names).await?;
                looked_up.iter().collect()
            }
        };
        let (mut tables, mut bytes) = (HashMap::new(), 0);
        for some in Vec::from_iter(outline.needed.iter().zip(listed)).chunks(TABLES_AT_ONCE) {
            let sources =
                join_all(some.iter().map(|((_, columns), it)| Source::read(it, columns))).await;
            for (((name, _), _), source) in some.iter().zip(sources) {
                bytes += source.as_ref().map_or(0, |source| source.grid.text_bytes());
                match source {
                    Err(error) if !matches!(error.kind, Kind::Unauthorized | Kind::Forbidden) => {
                        return Err(error);
                    }
                    source => tables.insert((*name).clone(), source.map(Arc::new)),
                };
            }
            if bytes > MAX_GRAPHQL_CELL_BYTES {
                return Err(Kind::TableTooLarge.because(format!(
                    "The columns that a query names may hold {MAX_GRAPHQL_CELL_BYTES} bytes. Name fewer, or use query_records."
                )));
            }
        }
        Ok(Self { tables, is_pinned: outline.is_pinned })
    }

    pub(super) fn get(call: &ResolverContext, table: &str) -> async_graphql::Result<Arc<Source>> {
        let source = call.data::<Arc<Self>>()?.tables.get(table).cloned();
        Ok(source
            .unwrap_or_else(|| Err(Error::internal("a field needs a table that was not read")))?)
    }
}

impl Source {
    /// A table or a column that is in the schema and not in the project is empty.
    async fn read(listed: &Listed<'_>, columns: &BTreeSet<String>) -> Result<Self> {
        let Some(table) = listed.find().await? else { return Ok(Self::of(Grid::empty(columns))) };
        let names = Vec::from_iter(columns.iter().cloned());
        table.check_whole(Select::Only(&names))?;
        let Rows { grid, is_current } = table.read_typed(Select::Only(&names)).await?;
        let absent = Grid::empty(columns.iter().filter(|name| !grid.columns.contains_key(*name)));
        let mut whole = TypedGrid::new(Grid { ids: grid.ids.clone(), ..absent });
        whole.columns.extend(grid.columns.clone());
        // The default cursor makes the feed say to read again.
        let cursor = if is_current { table.cursor() } else { Cursor::default() };
        Ok(Self { origin: table.origin(), cursor, grid: whole, ..Self::of(Grid::default()) })
    }

    fn of(grid: Grid) -> Self {
        Self {
            origin: Origin::of_version(Default::default()),
            cursor: Cursor::default(),
            grid: TypedGrid::new(grid),
            paths: OnceLock::new(),
            children: Mutex::default(),
        }
    }

    pub(super) fn row(self: &Arc<Self>, at: usize) -> Row {
        Row { source: self.clone(), at }
    }

    pub(super) fn list(self: &Arc<Self>, rows: &[usize]) -> FieldValue<'static> {
        FieldValue::list(rows.iter().map(|at| self.row(*at).into_value()))
    }

    pub(super) fn by_id(self: &Arc<Self>, id: u64) -> Option<Row> {
        Some(self.row(self.grid.ids.binary_search(&id).ok()?))
    }

    /// The record that one of a link's targets stands for.
    pub(super) fn parent(self: &Arc<Self>, link: &Link, target: &str) -> Option<Row> {
        if !link.is_reference() {
            return self.by_id(target.parse().ok()?);
        }
        let path = |at| Some((self.cell(PATH, at)?.to_owned(), at));
        let paths = self.paths.get_or_init(|| (0..self.grid.ids.len()).filter_map(path).collect());
        Some(self.row(*paths.get(target)?))
    }

    /// The rows that point to a record by any of some links, in order.
    pub(super) fn children(&self, links: &[Link], parent: &Row) -> Vec<usize> {
        let mut indexes = self.children.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rows = BTreeSet::new();
        for link in links {
            let index = indexes.entry((link.parent.clone(), link.column.clone()));
            let index = index.or_insert_with(|| self.index(link));
            let id = parent.id().to_string();
            let key = if link.is_reference() { parent.cell(PATH) } else { Some(id.as_str()) };
            rows.extend(key.and_then(|key| index.get(key)).into_iter().flatten().copied());
        }
        rows.into_iter().collect()
    }

    fn index(&self, link: &Link) -> Children {
        let mut children = Children::new();
        for at in 0..self.grid.ids.len() {
            for target in link.targets(|column| self.cell(column, at)) {
                children.entry(target).or_default().push(at);
            }
        }
        children
    }

    fn cell(&self, column: &str, at: usize) -> Option<&str> {
        self.grid.columns.get(column)?.json(at)
    }
}

impl Row {
    /// A record that a write or a change gave, and no read.
    pub(super) fn alone(id: u64, record: &Record) -> Self {
        let mut grid = GridBuilder::default();
        grid.push(id, record);
        Arc::new(Source::of(grid.finish())).row(0)
    }

    pub(super) fn of<'a>(call: &ResolverContext<'a>) -> async_graphql::Result<&'a Self> {
        call.parent_value.try_downcast_ref()
    }

    pub(super) fn id(&self) -> u64 {
        self.source.grid.ids[self.at]
    }

    /// As canonical JSON.
    pub(super) fn cell(&self, column: &str) -> Option<&str> {
        self.source.cell(column, self.at)
    }

    pub(super) fn into_value(self) -> FieldValue<'static> {
        FieldValue::owned_any(self)
    }
}
