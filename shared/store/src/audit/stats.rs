//! Counts by facet, and the bytes that sharing the library saves.

use std::collections::BTreeMap;

use datablock_dynamo::Item;
use datablock_model::snapshot::{Block, Place, Snapshot};
use datablock_model::{ContentDigest, Error, NameDigest, Result};
use serde::Serialize;

use super::handle::Audit;
use crate::commit::Retention;
use crate::datasets::Dataset;
use crate::project::{ProjectState, Status};
use crate::schema::index::Facet;
use crate::schema::key;
use crate::snapshots::SnapshotItem;
use crate::table::{Base, Head};

#[derive(Debug, Default, Serialize)]
pub struct Stats {
    /// By kind of item. The kinds that the facet index lists are always there.
    pub facets: BTreeMap<String, Tally>,
    pub total: Tally,
    /// Of the `project` items, those that are only the mark of an erased project.
    pub erased_projects: u64,
    pub undo_points: u64,
    /// Tables that show a dataset's current version.
    pub following_tables: u64,
    /// Tables that were edited, and keep only their edits beside a dataset's version.
    pub pinned_tables: u64,
    /// What those tables would add if each held its own copy, compressed alike.
    pub bytes_saved_by_sharing: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub items: u64,
    pub bytes: u64,
}

/// How many tables use each dataset, by its name's digest, and each of the library's contents.
#[derive(Default)]
struct Shares {
    followers: BTreeMap<NameDigest, u64>,
    contents: BTreeMap<ContentDigest, u64>,
}

impl Audit<'_> {
    /// Reads the whole table once.
    pub async fn stats(&self) -> Result<Stats> {
        let facets = Facet::ALL.map(|facet| (facet.kind().to_owned(), Tally::default()));
        let mut stats = Stats { facets: facets.into(), ..Stats::default() };
        let mut shares = Shares::default();
        self.visit_items(|item| stats.count(item, &mut shares)).await?;
        for (name, tables) in shares.followers {
            let dataset = self.0.db.get::<Dataset>(key::dataset(name)).await?;
            let dataset = dataset.ok_or_else(|| Error::damaged("a table follows no dataset"))?;
            *shares.contents.entry(dataset.content).or_default() += tables;
        }
        for (content, tables) in shares.contents {
            let snapshots = self.0.snapshots();
            let stored = snapshots.get(Place::Library(content)).await?;
            for batch in stored.batches() {
                let parts = snapshots.parts(&stored, &batch).await?;
                stats.bytes_saved_by_sharing +=
                    tables * parts.iter().map(|it| library_bytes(&it.snapshot)).sum::<u64>();
            }
        }
        Ok(stats)
    }
}

impl Stats {
    fn count(&mut self, item: Item, shares: &mut Shares) -> Result<()> {
        let (key, bytes) = (item.key.clone(), item.bytes() as u64);
        for tally in [self.facets.entry(key.kind().to_owned()).or_default(), &mut self.total] {
            tally.items += 1;
            tally.bytes += bytes;
        }
        match key.kind() {
            "project" => {
                let is_erased = item.parse::<ProjectState>()?.status == Status::Erased;
                self.erased_projects += u64::from(is_erased);
            }
            "spare" => self.undo_points += u64::from(item.parse::<Retention>()?.undo.is_some()),
            "table" => self.count_table(&item.parse()?, shares),
            // After a column action, a table's own snapshot still shares the other columns.
            "snapshot" if key::generation_of(&key).is_some() => {
                self.bytes_saved_by_sharing +=
                    item.parse::<SnapshotItem>()?.decode()?.whole().map_or(0, library_bytes);
            }
            _ => {}
        }
        Ok(())
    }

    fn count_table(&mut self, head: &Head, shares: &mut Shares) {
        match head.base {
            Base::Following { .. } => {
                self.following_tables += 1;
                *shares.followers.entry(head.dataset()).or_default() += 1;
            }
            Base::Pinned(content) => {
                self.pinned_tables += 1;
                // After a fold, its own snapshot says what it still shares.
                *shares.contents.entry(content).or_default() +=
                    u64::from(head.folds.fold.is_none());
            }
            Base::Empty | Base::Own { .. } => {}
        }
    }
}

fn library_bytes(snapshot: &Snapshot) -> u64 {
    let packs = snapshot.packs.iter();
    let shared = packs.filter(|pack| matches!(pack.blocks.first(), Some(Block::Library(_))));
    shared.map(|pack| pack.stored_bytes as u64).sum()
}
