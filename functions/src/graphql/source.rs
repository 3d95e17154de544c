//! A table held in memory, with the shape of each column that gives it a GraphQL type.

use std::sync::Arc;

use datablock_model::limits::MAX_GRAPHQL_PROJECT_BYTES;
use datablock_model::query::Origin;
use datablock_model::typed::TypedGrid;
use datablock_model::{Kind, Result};
use datablock_store::project::Project;
use datablock_store::{Select, Store, TableView};
use futures::future::try_join_all;
use indexmap::IndexMap;

use super::shape::Shape;

const TABLES_AT_ONCE: usize = 4;

pub(super) struct Source {
    pub name: String,
    /// What a cursor into it depends on.
    pub origin: Origin,
    pub grid: TypedGrid,
    pub shapes: IndexMap<String, Shape>,
}

impl Source {
    /// In the order of their names. A table that this instance has seen unchanged costs no read.
    pub(super) async fn all(project: &Project) -> Result<Vec<Arc<Self>>> {
        let tables = project.tables().open_all().await?;
        check_size(tables.iter().map(TableView::snapshot_bytes).sum())?;
        // The size of the records written since is known only once they are read.
        let (mut sources, mut bytes) = (Vec::new(), 0);
        for tables in tables.chunks(TABLES_AT_ONCE) {
            for source in
                try_join_all(tables.iter().map(|table| Self::read(&project.store, table))).await?
            {
                bytes += source.grid.text_bytes();
                check_size(bytes)?;
                sources.push(source);
            }
        }
        Ok(sources)
    }

    pub(super) fn row(&self, id: u64) -> Option<usize> {
        self.grid.ids.binary_search(&id).ok()
    }

    /// A cell as canonical JSON, which is `null` where it is missing.
    pub(super) fn cell(&self, column: &str, row: usize) -> &str {
        self.grid.columns[column].json(row).unwrap_or("null")
    }

    async fn read(store: &Store, table: &TableView) -> Result<Arc<Self>> {
        let origin = table.origin();
        let key = origin.version();
        if let Some(source) = store.cache.get(key) {
            return Ok(source);
        }
        let rows = table.read(Select::All).await?;
        let grid = TypedGrid::new(rows.grid);
        let shapes = grid
            .columns
            .iter()
            .map(|(name, column)| (name.clone(), Shape::of(column.present())))
            .collect();
        let weight = grid.weight();
        let source = Self { name: table.name().to_owned(), origin, grid, shapes };
        Ok(if rows.is_current { store.cache.put(key, weight, source) } else { Arc::new(source) })
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_GRAPHQL_PROJECT_BYTES {
        return Ok(());
    }
    Err(Kind::TableTooLarge.because(format!(
        "GraphQL serves a project of up to {MAX_GRAPHQL_PROJECT_BYTES} bytes. Read this one with query_records."
    )))
}
