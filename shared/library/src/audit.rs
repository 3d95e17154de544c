//! Checking every invariant: the projects' through the store, and the library's here.
//!
//! Content that no version names is no problem. A migration pins tables to some, and a draft or an
//! interrupted publication leaves some, which publishing takes up again.

use datablock_model::{NameDigest, Result};
use datablock_store::audit::{Verdict, require};
use datablock_store::schema::{key, range};
use datablock_store::{Dataset, Store};

use crate::handle::Library;
use crate::state::{DatasetStatus, Version};

/// Safe on a table that is in use: it writes nothing, and since a scan can see half of a change, it
/// reports only what a second pass finds too.
pub async fn verify(store: &Store) -> Result<Verdict> {
    let first = verify_once(store).await?;
    if first.problems.is_empty() {
        return Ok(first);
    }
    let mut second = verify_once(store).await?;
    second.problems.retain(|problem| first.problems.contains(problem));
    second.changing.extend(first.changing);
    Ok(second)
}

async fn verify_once(store: &Store) -> Result<Verdict> {
    // A cache could hide what has been lost since it was filled.
    let store = store.another_instance();
    let (mut verdict, datasets) = store.audit().verify_once().await?;
    for name in datasets {
        verdict.note(key::dataset(name), check_dataset(&store, name).await)?;
    }
    verdict.note(key::manifest(), Library::of(&store).manifest().text().await.map(drop))?;
    Ok(verdict)
}

async fn check_dataset(store: &Store, name: NameDigest) -> Result<()> {
    let (dataset, entry, status, versions) = futures::try_join!(
        store.db.get::<Dataset>(key::dataset(name)),
        store.db.get::<Dataset>(key::catalogue_entry(name)),
        store.db.get::<DatasetStatus>(key::dataset_status(name)),
        store.db.list::<Version>(range::versions(name))
    )?;
    if let Some(held) = status.and_then(|status| status.draft) {
        store.snapshots().of_content(held.draft.content).await?;
    }
    // A source can be set before its first version is fetched.
    let Some(dataset) = dataset else {
        return require(versions.is_empty(), "versions have no dataset");
    };
    require(entry.as_ref() == Some(&dataset), "the catalogue disagrees with the dataset")?;
    let is_whole = versions.iter().map(|version| version.number).eq(1..=dataset.version);
    let is_current = versions.last().is_some_and(|last| last.content == dataset.content);
    require(is_whole && is_current, "the versions do not lead up to the current one")?;
    for Version { number, content, rows, .. } in versions {
        let found = store.snapshots().of_content(content).await?.rows();
        let miscount = format!("version {number} counts {rows} rows, and has {found}");
        require(rows == found, miscount)?;
    }
    Ok(())
}
