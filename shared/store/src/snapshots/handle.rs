//! Reading a snapshot's item, and the columns of its parts.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datablock_model::snapshot::{Layout, Place, Snapshot};
use datablock_model::{Digest, Grid, Result};

use super::items::{SnapshotItem, block_key, fetch_blocks, id_of, missing};
use crate::schema::key;
use crate::store::Store;

/// A snapshot that is in the table.
#[derive(Debug, Clone)]
pub(crate) struct Stored {
    pub place: Place,
    pub layout: Layout,
}

/// Records that are stored together: all of a small table's, or one row group's.
#[derive(Debug, Clone)]
pub(crate) struct Part {
    pub place: Place,
    pub snapshot: Arc<Snapshot>,
}

/// Reads snapshots, and keeps the library's.
pub struct Snapshots<'a>(pub(super) &'a Store);

impl Store {
    pub fn snapshots(&self) -> Snapshots<'_> {
        Snapshots(self)
    }
}

/// Roughly the memory that these columns and this many bytes take once decoded.
pub(super) fn weight<'a>(columns: impl Iterator<Item = &'a str>, stored_bytes: usize) -> usize {
    columns.map(|name| name.len() + 160).sum::<usize>() + 8 * stored_bytes
}

impl Snapshots<'_> {
    pub(crate) async fn find(&self, place: Place) -> Result<Option<Stored>> {
        if let Some(layout) = self.0.cache.get::<Layout>(id_of(place)) {
            return Ok(Some(Stored { place, layout: (*layout).clone() }));
        }
        let Some(item) = self.0.db.get::<SnapshotItem>(key::snapshot(place)).await? else {
            return Ok(None);
        };
        let layout = item.decode().map_err(|error| error.at(key::snapshot(place)))?;
        let groups = layout.root().map_or(0, |root| size_of_val(&root.groups[..]));
        self.0.cache.put(
            id_of(place),
            groups + weight(layout.column_names(), item.data.len()),
            layout.clone(),
        );
        Ok(Some(Stored { place, layout }))
    }

    /// A snapshot that something points to, and that must therefore exist.
    pub(crate) async fn get(&self, place: Place) -> Result<Stored> {
        self.find(place).await?.ok_or_else(|| missing(&key::snapshot(place)))
    }

    /// The ids and the wanted columns of each part. Only their blocks are read.
    pub(crate) async fn read_parts(
        &self,
        parts: &[Part],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Grid>> {
        let texts = self.pack_texts(parts, &wanted).await?;
        let grid = |Part { snapshot, .. }: &Part| {
            let entries = snapshot.columns.iter().filter(|entry| wanted(&entry.name));
            let columns = entries.map(|entry| {
                Ok((
                    entry.name.clone(),
                    entry.cut_from(texts[&snapshot.packs[entry.pack].digest].clone())?,
                ))
            });
            Ok(Grid { ids: snapshot.ids(), columns: columns.collect::<Result<_>>()? })
        };
        parts.iter().map(grid).collect()
    }

    async fn pack_texts(
        &self,
        parts: &[Part],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<HashMap<Digest, Arc<String>>> {
        let (mut texts, mut absent, mut keys) = (HashMap::new(), Vec::new(), BTreeSet::new());
        for Part { place, snapshot } in parts {
            let entries = snapshot.columns.iter().filter(|entry| wanted(&entry.name));
            for pack in BTreeSet::from_iter(entries.map(|entry| entry.pack)) {
                let pack = &snapshot.packs[pack];
                match self.0.cache.get(pack.digest) {
                    Some(text) => _ = texts.insert(pack.digest, text),
                    None => {
                        keys.extend(pack.blocks.iter().map(|block| block_key(*block, *place)));
                        absent.push((*place, pack));
                    }
                }
            }
        }
        let blocks = fetch_blocks(&self.0.db, keys).await?;
        for (place, pack) in absent {
            let bytes = Vec::from_iter(
                pack.blocks.iter().map(|block| &blocks[&block_key(*block, place)][..]),
            );
            let text =
                pack.decode(&bytes.concat()).map_err(|error| error.at(key::snapshot(place)))?;
            texts.insert(pack.digest, self.0.cache.put(pack.digest, text.len(), text));
        }
        Ok(texts)
    }
}
