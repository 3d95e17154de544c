use datablock_dynamo::Item;
use datablock_model::{Grid, Result};

use crate::schema::key::Place;
use crate::snapshots::Stored;
use crate::store::Store;

pub struct Audit<'a>(pub(super) &'a Store);

impl Store {
    pub fn audit(&self) -> Audit<'_> {
        Audit(self)
    }
}

impl Audit<'_> {
    /// Shows every item to `visit`, holding one page at a time.
    pub(super) async fn visit_items(
        &self,
        mut visit: impl FnMut(Item) -> Result<()>,
    ) -> Result<()> {
        let mut after = None;
        loop {
            let (items, next) = self.0.db.scan(after.as_ref()).await?;
            items.into_iter().try_for_each(&mut visit)?;
            if next.is_none() {
                return Ok(());
            }
            after = next;
        }
    }

    /// Reads every block of a snapshot from the table, since a cache could hide its loss.
    pub(super) async fn check_snapshot(&self, place: Place) -> Result<(Stored, Grid)> {
        let store = self.0.another_instance();
        let stored = store.snapshots().get(place).await?;
        let grid = store.snapshots().read(&stored, |_| true).await?;
        Ok((stored, grid))
    }
}
