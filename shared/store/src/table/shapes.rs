//! The types of a table's columns: finding them from its cells, and holding its cells to them.

use datablock_model::limits::MAX_SCANNED_BYTES;
use datablock_model::schema::TableSchema;
use datablock_model::{Digest, Error, Kind, Result, quoted};

use super::view::{Select, TableView};

impl TableView {
    /// The narrowest type of each selected column. It reads a few row groups at a time.
    pub async fn infer(&self, select: Select<'_>) -> Result<TableSchema> {
        if self.filter.is_some() {
            return Err(Error::internal(
                "a schema was inferred for a caller who sees only some rows",
            ));
        }
        let selected = Vec::from_iter(self.columns().filter(|name| select.includes(name)));
        let key = Digest::of(format!("{} {}", self.version(), Digest::of_parts(&selected)));
        let mut schema = TableSchema::of(self.columns());
        if selected.is_empty() {
            return Ok(schema);
        }
        if let Some(cached) = self.store.cache.get::<TableSchema>(key) {
            return Ok((*cached).clone());
        }
        if self.json_bytes(select) > MAX_SCANNED_BYTES {
            return Err(Kind::TableTooLarge.because(format!(
                "The types of {} would be found from over {} MB of cells, which is more than one request may read.",
                quoted(self.name()),
                MAX_SCANNED_BYTES >> 20
            )));
        }
        let mut batches = self.batches().await?;
        while let Some(grid) = batches.next_of(select).await? {
            for (name, column) in &grid.columns {
                self.store.deadline().check()?;
                schema.take(name, column.cells().take(grid.ids.len()).flatten());
            }
        }
        if batches.is_current() {
            let weight = 8 * serde_json::to_string(&schema).map_err(Error::internal)?.len();
            self.store.cache.put(key, weight, schema.clone());
        }
        Ok(schema)
    }

    /// Refuses if a cell does not fit its column's pinned type.
    pub(crate) async fn check_fit(&self, pinned: &TableSchema) -> Result<()> {
        let mut batches = self.batches().await?;
        while let Some(grid) = batches.next().await? {
            for (name, column) in &grid.columns {
                self.store.deadline().check()?;
                for (id, cell) in grid.ids.iter().zip(column.cells()) {
                    let fits = cell.map_or(Ok(()), |cell| pinned.check_cell(name, cell));
                    fits.map_err(|it| {
                        it.at(format_args!("Record {id} of {}", quoted(self.name())))
                    })?;
                }
            }
        }
        Ok(())
    }
}
