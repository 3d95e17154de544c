//! The three global indexes, and which items they list. `template.yaml` declares the same, and a
//! test compares them.

use datablock_dynamo::{Db, Index, Item, Key, PARTITION};
use datablock_model::time::Millis;
use datablock_model::{Digest, NameDigest, Result};
use serde::Serialize;

const FACET: Index = Index { name: "by-facet", partition: "facet", sort: PARTITION };
const SOURCE: Index = Index { name: "by-source", partition: "source", sort: "source_at" };
const DUE: Index = Index { name: "by-due", partition: "due", sort: "due_at" };
pub(crate) const ALL: [Index; 3] = [FACET, SOURCE, DUE];

/// Each index key is spread over this many partitions, since one takes 1,000 writes a second.
const SHARDS: u64 = 16;

/// The kinds of item that the facet index lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Facet {
    Project,
    Table,
    Record,
    KeyValue,
    Dataset,
    Manifest,
}

impl Facet {
    pub const ALL: [Self; 6] =
        [Self::Project, Self::Table, Self::Record, Self::KeyValue, Self::Dataset, Self::Manifest];

    pub fn kind(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Table => "table",
            Self::Record => "record",
            Self::KeyValue => "key",
            Self::Dataset => "dataset",
            Self::Manifest => "manifest",
        }
    }

    pub async fn keys(self, db: &Db) -> Result<Vec<Key>> {
        db.keys_in_index(FACET, all_shards(|shard| self.partition(shard)), None).await
    }

    fn partition(self, shard: u64) -> String {
        format!("{}#{shard}", self.kind())
    }
}

/// Where an item came from, in the source index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A table that follows this dataset.
    Dataset(NameDigest),
    Firebase,
    Firestore,
    Mysql,
}

impl Source {
    pub(crate) fn list(self, item: Item, at: Millis) -> Item {
        let partition = self.partition(shard(&item.key));
        item.listed_in(SOURCE, partition, Some(at))
    }

    /// How many items have this source, and whether there may be more.
    pub async fn count(self, db: &Db) -> Result<(u64, bool)> {
        db.count_in_index(SOURCE, all_shards(|shard| self.partition(shard))).await
    }

    fn partition(self, shard: u64) -> String {
        match self {
            Self::Dataset(name) => format!("dataset#{name}#{shard}"),
            Self::Firebase => format!("firebase#{shard}"),
            Self::Firestore => format!("firestore#{shard}"),
            Self::Mysql => format!("mysql#{shard}"),
        }
    }
}

/// Work that waits for its time, in the due index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    Sweep,
    /// A head whose overlay is to be folded, or purged after a fold.
    Fold,
}

impl Due {
    pub fn list(self, item: Item, at: Millis) -> Item {
        let partition = self.attribute(&item.key);
        item.listed_in(DUE, partition, Some(at))
    }

    /// The items whose time has come.
    pub async fn keys(self, db: &Db, now: Millis) -> Result<Vec<Key>> {
        db.keys_in_index(DUE, all_shards(|shard| self.partition(shard)), Some(now)).await
    }

    fn partition(self, shard: u64) -> String {
        match self {
            Self::Sweep => format!("sweep#{shard}"),
            Self::Fold => format!("fold#{shard}"),
        }
    }

    /// The value of the `due` attribute for this item.
    pub fn attribute(self, key: &Key) -> String {
        self.partition(shard(key))
    }
}

/// An item, listed in the facet index if its kind is. Every item of ours is made here.
pub fn item(key: Key, body: &impl Serialize) -> Result<Item> {
    let facet = Facet::ALL.into_iter().find(|facet| facet.kind() == key.kind());
    let partition = facet.map(|facet| facet.partition(shard(&key)));
    let item = Item::unindexed(key, body)?;
    Ok(partition.into_iter().fold(item, |item, partition| item.listed_in(FACET, partition, None)))
}

/// What putting a new item costs. Each index that lists it takes a write unit more.
pub(crate) fn put_units(item: &Item) -> usize {
    item.write_units() + entries(item)
}

/// How many of the indexes list the item.
pub fn entries(item: &Item) -> usize {
    ALL.into_iter().filter(|index| item.is_listed_in(*index)).count()
}

fn shard(key: &Key) -> u64 {
    Digest::of_parts([&key.partition, &key.sort]).number() % SHARDS
}

fn all_shards(partition: impl Fn(u64) -> String) -> Vec<String> {
    (0..SHARDS).map(partition).collect()
}
