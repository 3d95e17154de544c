//! Bringing the library over, without undoing what its authors have done here since.

use datablock_library::{EMPTY_MANIFEST, Library, Publication};
use datablock_model::time::Millis;
use datablock_model::{ContentDigest, Digest, Error, Grid, Result, json};
use datablock_store::Store;
use datablock_store::loading::LedgerKey;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::handle::Loader;

/// How a dataset or the manifest here stands to the source's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    Same,
    /// It is absent, or came from older data.
    Behind,
    /// It was changed here, or came from newer data, and is left alone.
    Ahead,
}

/// The digest of each edition that a migration has brought, oldest first. An edition is listed
/// before it is published, so a killed run never takes its own work for an author's.
#[derive(Default, Serialize, Deserialize)]
struct Editions {
    digests: Vec<Digest>,
}

impl Editions {
    async fn read(store: &Store, key: LedgerKey) -> Result<Self> {
        Ok(store.ledger().get(key).await?.unwrap_or_default())
    }

    fn compare(&self, here: Option<Digest>, source: Digest, loader: &Loader) -> Freshness {
        let Some(here) = here else { return Freshness::Behind };
        let age = |digest| self.digests.iter().position(|edition| *edition == digest);
        match (age(here), age(source)) {
            _ if here == source => Freshness::Same,
            (None, _) if loader.samples.contains(&here) => Freshness::Behind,
            (Some(here), source)
                if loader.has_live_source || source.is_none_or(|source| source > here) =>
            {
                Freshness::Behind
            }
            _ => Freshness::Ahead,
        }
    }

    async fn add(mut self, store: &Store, key: LedgerKey, edition: Digest) -> Result<()> {
        if !self.digests.contains(&edition) {
            self.digests.push(edition);
            store.ledger().put(key, &self).await?;
        }
        Ok(())
    }
}

impl Loader {
    /// Publishes a dataset if the one here is behind, and says how it stands. Either way the
    /// grid is then kept in the library, for copies to be pinned to.
    pub(crate) async fn bring_dataset(
        &self,
        name: &str,
        grid: &Grid,
        as_of: Option<Millis>,
    ) -> Result<Freshness> {
        let content = grid.digest();
        let bring = |store: Store| async move {
            let (editions, stood) = self.compare_dataset(&store, name, content).await?;
            if stood == Freshness::Behind {
                editions.add(&store, LedgerKey::of_dataset(name), content.into()).await?;
                let how = Publication { as_of, ..Publication::default() };
                return Library::of(&store)
                    .dataset(name)
                    .publish_as(grid, &how)
                    .await
                    .map(|_| Freshness::Same);
            }
            store.snapshots().store_content(grid, None).await.map(|_| stood)
        };
        // It is charged afterwards, when its cost is known.
        self.pacer.paced(1, bring).await
    }

    /// Reads a dataset back, and says how it stands.
    pub(crate) async fn verify_dataset(&self, name: &str, grid: &Grid) -> Result<Freshness> {
        let content = grid.digest();
        let verify = |store: Store| async move {
            let stood = self.compare_dataset(&store, name, content).await?.1;
            let is_damaged = stood == Freshness::Same
                && store.snapshots().read_content(content).await?.digest() != content;
            Ok(if is_damaged { Freshness::Behind } else { stood })
        };
        self.pacer.paced(0, verify).await
    }

    /// Keeps a grid in the library under no name, sharing what columns it can with `like`.
    pub(crate) async fn keep_content(
        &self,
        grid: &Grid,
        like: Option<ContentDigest>,
    ) -> Result<ContentDigest> {
        self.pacer
            .paced(1, |store| async move { store.snapshots().store_content(grid, like).await })
            .await
    }

    pub async fn read_content(&self, content: ContentDigest) -> Result<Grid> {
        self.pacer
            .paced(0, |store| async move { store.snapshots().read_content(content).await })
            .await
    }

    /// Sets the manifest if the one here is behind, and says how it stands.
    pub(crate) async fn bring_manifest(&self, manifest: &Value) -> Result<Freshness> {
        let edition = Digest::of(json::canonical(manifest));
        let bring = |store: Store| async move {
            let (editions, stood) = self.compare_manifest(&store, edition).await?;
            if stood == Freshness::Behind {
                editions.add(&store, LedgerKey::of_manifest(), edition).await?;
                Library::of(&store).manifest().set(manifest).await.map_err(Error::unapplied)?;
                return Ok(Freshness::Same);
            }
            Ok(stood)
        };
        self.pacer.paced(1, bring).await
    }

    pub(crate) async fn verify_manifest(&self, manifest: &Value) -> Result<Freshness> {
        let edition = Digest::of(json::canonical(manifest));
        self.pacer
            .paced(0, |store| async move { Ok(self.compare_manifest(&store, edition).await?.1) })
            .await
    }

    async fn compare_dataset(
        &self,
        store: &Store,
        name: &str,
        source: ContentDigest,
    ) -> Result<(Editions, Freshness)> {
        // In this order, since another shard may be listing an edition and then publishing it.
        let dataset = store.datasets().get(name).await?;
        let editions = Editions::read(store, LedgerKey::of_dataset(name)).await?;
        let stood = match editions.compare(
            dataset.as_ref().map(|dataset| dataset.content.into()),
            source.into(),
            self,
        ) {
            Freshness::Behind if dataset.is_some_and(|dataset| dataset.retired) => Freshness::Ahead,
            stood => stood,
        };
        Ok((editions, stood))
    }

    async fn compare_manifest(
        &self,
        store: &Store,
        source: Digest,
    ) -> Result<(Editions, Freshness)> {
        let text = Library::of(store).manifest().text().await?;
        let editions = Editions::read(store, LedgerKey::of_manifest()).await?;
        let here = Some(Digest::of(&text)).filter(|here| *here == source || text != EMPTY_MANIFEST);
        let stood = editions.compare(here, source, self);
        Ok((editions, stood))
    }
}
