//! A table held in memory, with the shape of each column and a way to any one cell.

use std::ops::Range;
use std::sync::Arc;

use datablock_model::limits::MAX_GRAPHQL_PROJECT_BYTES;
use datablock_model::query::Origin;
use datablock_model::{Column, Kind, Result};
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
    pub ids: Vec<u64>,
    pub columns: IndexMap<String, Cells>,
}

pub(super) struct Cells {
    pub(crate) shape: Shape,
    column: Column,
    /// Each row that has a cell, and where that is in the column's text.
    spans: Vec<(u32, Range<u32>)>,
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
                bytes +=
                    source.columns.values().map(|cells| cells.column.text().len()).sum::<usize>();
                check_size(bytes)?;
                sources.push(source);
            }
        }
        Ok(sources)
    }

    pub(super) fn row(&self, id: u64) -> Option<usize> {
        self.ids.binary_search(&id).ok()
    }

    async fn read(store: &Store, table: &TableView) -> Result<Arc<Self>> {
        let origin = table.origin();
        let key = origin.version();
        if let Some(source) = store.cache.get(key) {
            return Ok(source);
        }
        let rows = table.read(Select::All).await?;
        let columns = rows.grid.columns.into_iter();
        let source = Self {
            name: table.name().to_owned(),
            origin,
            columns: columns
                .map(|(name, column)| (name, Cells::new(column, rows.grid.ids.len())))
                .collect(),
            ids: rows.grid.ids,
        };
        let weight =
            8 * source.ids.len() + source.columns.values().map(Cells::weight).sum::<usize>();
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

impl Cells {
    fn new(column: Column, rows: usize) -> Self {
        let (mut shape, mut spans) = (Shape::Unknown, Vec::new());
        for (row, cell) in (0..).zip(column.cells().take(rows)) {
            let Some(cell) = cell else { continue };
            shape.take_cell(cell);
            let start = cell.as_ptr().addr() - column.text().as_ptr().addr();
            spans.push((row, start as u32..(start + cell.len()) as u32));
        }
        Self { shape, column, spans }
    }

    /// A row's cell as canonical JSON, which is `null` where it is missing.
    pub(super) fn get(&self, row: usize) -> &str {
        match self.spans.binary_search_by_key(&row, |(row, _)| *row as usize) {
            Ok(at) => {
                &self.column.text()[self.spans[at].1.start as usize..self.spans[at].1.end as usize]
            }
            Err(_) => "null",
        }
    }

    fn weight(&self) -> usize {
        self.column.text().len() + size_of_val(&self.spans[..]) + size_of::<Self>()
    }
}
