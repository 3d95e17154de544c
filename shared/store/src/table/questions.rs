//! Answering queries, aggregates and charts, and keeping what they worked out for the next. A small
//! table is read whole, and a big one is scanned.

use std::sync::Arc;

use datablock_model::query::{
    Aggregate, Aggregated, Chart, Origin, Page, Query, Summary, ValueQuery, Values,
};
use datablock_model::typed::TypedGrid;
use datablock_model::{Digest, Result};

use super::scan::Groups;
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
    pub async fn page(&self, query: &Query, origin: &Origin) -> Result<Rows<Page>> {
        let (needs, deciding) = (query.needs()?, query.deciding());
        let Some(groups) = Groups::of(self).await? else {
            return self
                .answer(&needs, |grid| query.page(grid, origin, self.store.deadline()))
                .await;
        };
        let scan = groups.scan(&query.filter, select(&needs), select(&deciding)).await?;
        Ok(groups.rows(query.page_of_groups(scan, origin).await?))
    }

    pub async fn aggregate(&self, aggregate: &Aggregate) -> Result<Rows<Aggregated>> {
        let needs = aggregate.needs()?;
        let Some(groups) = Groups::of(self).await? else {
            return self
                .answer(&needs, |grid| aggregate.compute(grid, self.store.deadline()))
                .await;
        };
        let scan = groups.scan(&aggregate.filter, select(&needs), Select::All).await?;
        Ok(groups.rows(aggregate.compute_of_groups(scan).await?))
    }

    pub async fn chart(&self, chart: &Chart) -> Result<Rows<Summary>> {
        let needs = chart.needs()?;
        let Some(groups) = Groups::of(self).await? else {
            return self.answer(&needs, |grid| chart.summarise(grid, self.store.deadline())).await;
        };
        let scan = groups.scan(&chart.filter, select(&needs), Select::All).await?;
        Ok(groups.rows(chart.summarise_groups(scan).await?))
    }

    pub async fn values(&self, query: &ValueQuery) -> Result<Rows<Values>> {
        let needs = query.needs()?;
        let Some(groups) = Groups::of(self).await? else {
            return self.answer(&needs, |grid| query.list(grid, self.store.deadline())).await;
        };
        let scan = groups.scan(&query.filter, select(&needs), Select::All).await?;
        Ok(groups.rows(query.list_groups(scan).await?))
    }

    async fn answer<T>(
        &self,
        needs: &Option<Vec<String>>,
        answer: impl FnOnce(&TypedGrid) -> Result<T>,
    ) -> Result<Rows<T>> {
        let Rows { grid, is_current } = self.read_typed(select(needs)).await?;
        self.store.deadline().check()?;
        Ok(Rows { grid: answer(&grid)?, is_current })
    }

    /// It holds them all, so a request first asks [`Self::check_whole`].
    pub async fn read_typed(&self, select: Select<'_>) -> Result<Rows<Arc<TypedGrid>>> {
        let columns = self.columns().filter(|name| select.includes(name));
        let key = Digest::of(format!("{} {}", self.cache_key(), Digest::of_parts(columns)));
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

fn select(columns: &Option<Vec<String>>) -> Select<'_> {
    columns.as_deref().map_or(Select::All, Select::Only)
}
