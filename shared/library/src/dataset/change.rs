//! The one transaction that changes a dataset.

use datablock_dynamo::Write;
use datablock_model::{NameDigest, Result, limits};
use datablock_store::schema::{index, key};

use super::handle::DatasetHandle;
use super::loss::OnLoss;
use crate::state::DatasetState;

impl DatasetHandle<'_> {
    /// Applies a rule to a dataset, and again to a fresh reading if someone else came first.
    pub(super) async fn change<T>(
        self,
        rule: impl Fn(&mut DatasetState) -> Result<T>,
    ) -> Result<(DatasetState, T)> {
        self.change_rows(OnLoss::Allow, rule).await
    }

    /// The same, for a rule that may make other rows current. Each attempt is judged against the
    /// version that it would replace.
    pub(super) async fn change_rows<T>(
        self,
        on_loss: OnLoss,
        rule: impl Fn(&mut DatasetState) -> Result<T>,
    ) -> Result<(DatasetState, T)> {
        let mut attempts = self.store().db.attempts();
        loop {
            let before = self.state().await?;
            let mut after = before.clone();
            let result = rule(&mut after)?;
            if on_loss == OnLoss::Refuse && after.content() != before.content() {
                self.refuse_loss(&before, &self.library.read_content(after.content()).await?)
                    .await?;
            }
            if self.commit(&before, &mut after).await? {
                return Ok((after, result));
            }
            attempts.back_off().await?;
        }
    }

    /// Stores what differs between two states, unless the first is no longer the truth.
    pub(super) async fn commit(
        self,
        before: &DatasetState,
        after: &mut DatasetState,
    ) -> Result<bool> {
        if after == before {
            return Ok(true);
        }
        limits::check_table_name(after.name())?;
        let troubles = after.troubles();
        after.status.told.retain(|trouble| troubles.contains(trouble));
        let mut writes = after.writes_since(before)?;
        if !after.listing.is_empty() {
            let read = self.library.manifest().read().await?;
            let mut manifest = read.clone();
            manifest.describe(after.name(), &after.listing);
            writes.push(manifest.replacing(read.revision(), after.now)?);
        }
        Ok(self.store().db.transact(writes).await?.is_applied())
    }
}

impl DatasetState {
    /// The writes that turn `before` into this. Each holds only if its item is still as read.
    fn writes_since(&mut self, before: &Self) -> Result<Vec<Write>> {
        let id = NameDigest::of(self.name());
        let mut writes = Vec::new();
        let dataset_write = match &mut self.dataset {
            Some(dataset) if before.dataset.as_ref() != Some(dataset) => {
                dataset.revision += 1;
                writes.push(Write::put(index::item(key::catalogue_entry(id), dataset)?));
                Write::put(index::item(key::dataset(id), dataset)?)
            }
            _ => Write::check(key::dataset(id)),
        };
        let status_write = if self.status == before.status {
            Write::check(key::dataset_status(id))
        } else {
            self.status.revision += 1;
            Write::put(index::item(key::dataset_status(id), &self.status)?)
        };
        if let Some(version) = self.new_version.take() {
            writes.push(Write::put(index::item(key::version(id, version.number), &version)?));
        }
        let revision = before.dataset.as_ref().map_or(0, |dataset| dataset.revision);
        writes.push(at_revision(dataset_write, revision));
        writes.push(at_revision(status_write, before.status.revision));
        Ok(writes)
    }
}

/// Neither item is ever deleted, so once this condition has failed it never holds again.
fn at_revision(write: Write, revision: u64) -> Write {
    if revision == 0 { write.only_if_absent() } else { write.only_if_equal("revision", revision) }
}
