//! Immutable, columnar snapshots: writing their items, and reading only the columns asked for.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datablock_dynamo::{Found, Item, Key};
use datablock_model::snapshot::{Block, Destination, Encoded, Snapshot};
use datablock_model::{ContentDigest, Digest, Error, Generation, Grid, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::schema::key::Place;
use crate::schema::{index, key};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub(crate) struct SnapshotItem {
    data: ByteBuf,
    checksum: Digest,
}

impl SnapshotItem {
    pub(crate) fn decode(&self) -> Result<Snapshot> {
        if Digest::of(&self.data) != self.checksum {
            return Err(Error::damaged("a snapshot does not match its checksum"));
        }
        Snapshot::from_bytes(&self.data)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BlockItem {
    pub data: ByteBuf,
}

/// A snapshot that is in the table.
#[derive(Debug, Clone)]
pub(crate) struct Stored {
    pub place: Place,
    pub snapshot: Arc<Snapshot>,
}

/// Reads snapshots, and keeps the library's.
pub struct Snapshots<'a>(&'a Store);

impl Store {
    pub fn snapshots(&self) -> Snapshots<'_> {
        Snapshots(self)
    }
}

impl Snapshots<'_> {
    /// Keeps a grid in the library under its digest. Columns that the content `previous` has too
    /// are not written again.
    pub async fn store_content(
        &self,
        grid: &Grid,
        previous: Option<ContentDigest>,
    ) -> Result<ContentDigest> {
        let content = grid.digest();
        if self.find(Place::Library(content)).await?.is_some() {
            return Ok(content);
        }
        let previous = match previous {
            Some(previous) => Some(self.of_content(previous).await?),
            None => None,
        };
        let encoded = Encoded::new(grid, Destination::Library, previous.as_deref())?;
        let (blocks, snapshot) = to_items(encoded, Place::Library(content))?;
        // In this order, so that a snapshot that exists is whole.
        self.0.db.put_all(blocks).await?;
        self.0.db.put_all(vec![snapshot]).await?;
        Ok(content)
    }

    /// The snapshot of some content of the library, which lists its ids and columns.
    pub async fn of_content(&self, content: ContentDigest) -> Result<Arc<Snapshot>> {
        Ok(self.get(Place::Library(content)).await?.snapshot)
    }

    pub async fn read_content(&self, content: ContentDigest) -> Result<Grid> {
        self.read_all(Place::Library(content)).await
    }

    pub(crate) async fn read_all(&self, place: Place) -> Result<Grid> {
        self.read(&self.get(place).await?, |_| true).await
    }

    async fn find(&self, place: Place) -> Result<Option<Stored>> {
        let (Place::Own(Generation(id)) | Place::Library(ContentDigest(id))) = place;
        if let Some(snapshot) = self.0.cache.get(id) {
            return Ok(Some(Stored { place, snapshot }));
        }
        let Some(item) = self.0.db.get::<SnapshotItem>(key::snapshot(place)).await? else {
            return Ok(None);
        };
        let snapshot = item.decode().map_err(|error| error.at(key::snapshot(place)))?;
        let names: usize = snapshot.column_names().map(|name| name.len() + 160).sum();
        let snapshot = self.0.cache.put(id, names + 8 * item.data.len(), snapshot);
        Ok(Some(Stored { place, snapshot }))
    }

    /// A snapshot that something points to, and that must therefore exist.
    pub(crate) async fn get(&self, place: Place) -> Result<Stored> {
        self.find(place).await?.ok_or_else(|| missing(&key::snapshot(place)))
    }

    /// The ids and the wanted columns of a snapshot. Only their blocks are read.
    pub(crate) async fn read(
        &self,
        stored: &Stored,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Grid> {
        let snapshot = &stored.snapshot;
        let entries: Vec<_> =
            snapshot.columns.iter().filter(|column| wanted(&column.name)).collect();
        let texts =
            self.pack_texts(stored, entries.iter().map(|column| column.pack).collect()).await?;
        let columns = entries
            .iter()
            .map(|entry| Ok((entry.name.clone(), entry.cut_from(texts[&entry.pack].clone())?)));
        Ok(Grid { ids: snapshot.ids(), columns: columns.collect::<Result<_>>()? })
    }

    async fn pack_texts(
        &self,
        stored: &Stored,
        wanted: BTreeSet<usize>,
    ) -> Result<HashMap<usize, Arc<String>>> {
        let packs = &stored.snapshot.packs;
        let cached =
            wanted.iter().filter_map(|&at| Some((at, self.0.cache.get(packs[at].digest)?)));
        let mut texts: HashMap<usize, Arc<String>> = cached.collect();
        let absent: Vec<usize> = wanted.into_iter().filter(|at| !texts.contains_key(at)).collect();

        let blocks = absent.iter().flat_map(|&at| &packs[at].blocks);
        let keys: BTreeSet<Key> = blocks.map(|block| block_key(*block, stored.place)).collect();
        let blocks = block_bytes(self.0.db.get_many(keys.iter().cloned().collect()).await?, keys)?;
        for at in absent {
            let pack = &packs[at];
            let parts: Vec<&[u8]> = pack
                .blocks
                .iter()
                .map(|block| &blocks[&block_key(*block, stored.place)][..])
                .collect();
            let text = pack
                .decode(&parts.concat())
                .map_err(|error| error.at(key::snapshot(stored.place)))?;
            texts.insert(at, self.0.cache.put(pack.digest, text.len(), text));
        }
        Ok(texts)
    }
}

/// The items of a snapshot's new blocks, and the item of the snapshot itself.
pub(crate) fn to_items(encoded: Encoded, place: Place) -> Result<(Vec<Item>, Item)> {
    let data = ByteBuf::from(encoded.snapshot.to_bytes()?);
    let snapshot = SnapshotItem { checksum: Digest::of(&data), data };
    let item = |(block, data): (Block, Vec<u8>)| {
        index::item(block_key(block, place), &BlockItem { data: data.into() })
    };
    let blocks = encoded.blocks.into_iter().map(item).collect::<Result<_>>()?;
    Ok((blocks, index::item(key::snapshot(place), &snapshot)?))
}

fn block_key(block: Block, place: Place) -> Key {
    let (Place::Own(Generation(owner)) | Place::Library(ContentDigest(owner))) = place;
    match block {
        Block::Library(checksum) => key::library_block(checksum),
        Block::Own(part) => key::own_block(Generation(owner), part),
    }
}

fn block_bytes(mut found: Found, keys: BTreeSet<Key>) -> Result<HashMap<Key, ByteBuf>> {
    let take = |key: Key| {
        let block: BlockItem = found.take(&key)?.ok_or_else(|| missing(&key))?;
        Ok((key, block.data))
    };
    keys.into_iter().map(take).collect()
}

fn missing(key: &Key) -> Error {
    Error::damaged(format!("the item {key} is missing"))
}
