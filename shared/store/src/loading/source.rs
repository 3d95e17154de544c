//! One project as its source has it, encoded and ready to write.

use std::collections::BTreeMap;

use datablock_dynamo::Item;
use datablock_model::time::Millis;
use datablock_model::{Channel, ContentDigest, Digest, Generation, Grid, NameDigest, Result};

use crate::key_values::KeyValue;
use crate::project::Origin;
use crate::table::{Base, EncodedTable, Head, NewTable};

#[derive(Debug, Clone)]
pub struct SourceProject {
    pub channel: Channel,
    pub origin: Origin,
    /// The source's own time for this data, if it keeps one.
    pub as_of: Option<Millis>,
    /// Their names are distinct.
    pub tables: Vec<SourceTable>,
    /// Each key, with its value as canonical JSON.
    pub keys: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub struct SourceTable {
    pub name: String,
    pub contents: Contents,
    pub fingerprint: Fingerprint,
    pub rows: u64,
    /// The last id that the source handed out.
    pub last_id: u64,
}

#[derive(Debug, Clone)]
pub enum Contents {
    Own(EncodedTable),
    /// The library's snapshot with this content, which must be stored already.
    Pinned(ContentDigest),
    /// Whatever the dataset of this name holds. It must exist.
    Following(String),
}

/// What a table holds, however it is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// Of its ids and columns, in whatever order the columns are.
    pub cells: Digest,
    /// Of that order.
    pub order: Digest,
}

impl Fingerprint {
    pub fn of(grid: &Grid) -> Self {
        let ids: Vec<u8> = grid.ids.iter().flat_map(|id| id.to_le_bytes()).collect();
        let mut columns: Vec<_> = grid.columns.iter().collect();
        columns.sort_by_key(|(name, _)| *name);
        let parts =
            columns.iter().flat_map(|(name, column)| [name.as_bytes(), column.text().as_bytes()]);
        Self {
            cells: Digest::of_parts(std::iter::once(ids.as_slice()).chain(parts)),
            order: Digest::of_parts(grid.columns.keys()),
        }
    }
}

impl SourceTable {
    pub fn own(name: &str, grid: &Grid) -> Result<Self> {
        Ok(Self::new(name, grid, Fingerprint::of(grid), Contents::Own(EncodedTable::new(grid)?)))
    }

    pub fn following(name: &str, dataset: &str) -> Self {
        // So that its digest changes with its dataset.
        let order = if name == dataset { Digest::default() } else { Digest::of(dataset) };
        let fingerprint = Fingerprint { order, ..Fingerprint::default() };
        Self::new(name, &Grid::default(), fingerprint, Contents::Following(dataset.to_owned()))
    }

    pub fn new(name: &str, grid: &Grid, fingerprint: Fingerprint, contents: Contents) -> Self {
        let (rows, last_id) = (grid.rows(), grid.last_id());
        Self { name: name.to_owned(), contents, fingerprint, rows, last_id }
    }

    pub fn name_digest(&self) -> NameDigest {
        NameDigest::of(&self.name)
    }

    /// Changes whenever the table must be written again.
    pub fn digest(&self) -> Digest {
        let Fingerprint { cells, order } = self.fingerprint;
        Digest::of(format!("{cells} {order} {}", self.last_id))
    }

    /// The items to stage in a generation, and the head that will point to it.
    pub(super) fn items(&self, generation: Generation, now: Millis) -> Result<(Vec<Item>, Head)> {
        let shared = |base| NewTable::new(&self.name, generation, base, Vec::new());
        let (mut items, NewTable { mut head, metadata }) = match &self.contents {
            Contents::Own(encoded) => {
                let (items, staged) = encoded.clone().into_items(generation)?;
                (items, staged.named(&self.name)?)
            }
            Contents::Pinned(content) => (Vec::new(), shared(Base::Pinned(*content))?),
            Contents::Following(dataset) => {
                (Vec::new(), shared(Base::following(&self.name, dataset, now))?)
            }
        };
        (head.rows, head.last_id, head.made_here) = (self.rows, self.last_id, false);
        items.extend(metadata);
        Ok((items, head))
    }
}

impl SourceProject {
    pub fn empty(channel: Channel, origin: Origin) -> Self {
        Self { channel, origin, as_of: None, tables: Vec::new(), keys: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.keys.is_empty()
    }

    /// Changes with any of its tables or keys.
    pub fn digest(&self) -> Digest {
        let tables =
            self.tables.iter().map(|table| format!("{} {}", table.name_digest(), table.digest()));
        let keys = self.keys.iter().flat_map(|(key, json)| [key, json]);
        Digest::of_parts(
            [Digest::of_parts(tables), Digest::of_parts(keys)].map(|it| it.to_string()),
        )
    }

    pub(super) fn key_items(&self, generation: Generation, write_id: Digest) -> Result<Vec<Item>> {
        let item = |(key, json): (&String, &String)| {
            KeyValue::migrated(key, json, write_id).to_item(generation)
        };
        self.keys.iter().map(item).collect()
    }
}
