use std::collections::BTreeMap;

use datablock_model::{ContentDigest, Grid, Result};
use datablock_store::schema::range;
use datablock_store::{Dataset, Store};

use crate::state::{DatasetState, DatasetStatus};

/// The library in a store.
#[derive(Clone, Copy)]
pub struct Library<'a> {
    pub(crate) store: &'a Store,
}

impl<'a> Library<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store }
    }

    /// Every dataset, retired and unpublished ones too, in code point order.
    pub async fn states(self) -> Result<Vec<DatasetState>> {
        let (datasets, statuses) = futures::try_join!(
            self.store.db.list::<Dataset>(range::catalogue()),
            self.store.db.list::<DatasetStatus>(range::dataset_statuses())
        )?;
        let mut parts = BTreeMap::<String, (Option<Dataset>, Option<DatasetStatus>)>::new();
        for dataset in datasets {
            parts.entry(dataset.name.clone()).or_default().0.replace(dataset);
        }
        for status in statuses {
            parts.entry(status.name.clone()).or_default().1.replace(status);
        }
        let now = self.store.now();
        let states = parts
            .into_iter()
            .map(|(name, (dataset, status))| DatasetState::new(&name, dataset, status, now));
        Ok(states.filter(DatasetState::exists).collect())
    }

    /// The rows of some content. Without any, there are no rows and no columns.
    pub async fn read_content(self, content: Option<ContentDigest>) -> Result<Grid> {
        match content {
            Some(content) => self.store.snapshots().read_content(content).await,
            None => Ok(Grid::default()),
        }
    }
}
