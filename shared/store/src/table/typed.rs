//! Reading a table for a query, and keeping what the query worked out for the next.

use std::sync::Arc;

use datablock_model::typed::TypedGrid;
use datablock_model::{Digest, Result};

use super::view::{Rows, Select, TableView};

/// A heavier one would push out of the cache the blocks and the overlay that it is made from, and
/// those cost read units to fetch again.
const MAX_CACHED_BYTES: usize = 32 * 1024 * 1024;

/// One table's latest typed grid, for one choice of columns. A write replaces it.
struct Cached {
    version: Digest,
    grid: Arc<TypedGrid>,
}

impl TableView {
    pub async fn read_typed(&self, select: Select<'_>) -> Result<Rows<Arc<TypedGrid>>> {
        let table =
            self.followed.as_ref().map_or(self.head.generation.0, |dataset| dataset.content.0);
        let columns = self.columns().filter(|name| select.includes(name));
        let key = Digest::of(format!("{table} {}", Digest::of_parts(columns)));
        let version = self.version();
        if let Some(cached) = self.store.cache.get::<Cached>(key).filter(|it| it.version == version)
        {
            return Ok(Rows { grid: cached.grid.clone(), is_current: true });
        }
        let Rows { grid, is_current } = self.read(select).await?;
        let grid = Arc::new(TypedGrid::new(grid));
        let weight = grid.weight();
        if is_current && weight <= MAX_CACHED_BYTES {
            self.store.cache.put(key, weight, Cached { version, grid: grid.clone() });
        }
        Ok(Rows { grid, is_current })
    }
}
