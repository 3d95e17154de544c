//! A project as the store holds it, and what a migration last wrote to it.

use std::collections::BTreeMap;

use datablock_dynamo::{Item, Key};
use datablock_model::time::Millis;
use datablock_model::{ChannelDigest, Digest, NameDigest, Result};
use serde::{Deserialize, Serialize};

use super::source::SourceProject;
use crate::key_values::KeyValue;
use crate::project::{Backend, Origin, ProjectState};
use crate::schema::index::Source;
use crate::schema::{index, key, range};
use crate::store::Store;
use crate::table::{Base, Head};

/// The Ledger item. It is written in the same transaction as the heads that it describes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastLoad {
    /// The project's version after that transaction. Any other project commit raises it.
    pub(super) version: u64,
    /// The digest of each table as the source had it.
    pub tables: BTreeMap<NameDigest, Digest>,
    pub(super) keys: Digest,
    /// The source's own time for the data.
    pub as_of: Option<Millis>,
    pub(super) loaded_at: Millis,
    /// Whether a migration has cut the project over.
    pub switched: bool,
}

impl LastLoad {
    pub async fn read(store: &Store, project: ChannelDigest) -> Result<Option<Self>> {
        store.db.get(Self::key(project)).await
    }

    /// Whether the source still has just what was loaded.
    pub fn is_of(&self, source: &SourceProject) -> bool {
        let tables = source.tables.iter().map(|table| (table.name_digest(), table.digest()));
        self.tables == tables.collect() && self.keys == keys_digest(source.keys.iter())
    }

    fn key(project: ChannelDigest) -> Key {
        key::ledger(project, "source")
    }

    pub(super) fn to_item(&self, project: ChannelDigest, origin: Origin) -> Result<Item> {
        let source = match origin {
            Origin::Firebase => Source::Firebase,
            Origin::Firestore => Source::Firestore,
            Origin::Mysql => Source::Mysql,
        };
        Ok(source.list(index::item(Self::key(project), self)?, self.loaded_at))
    }
}

/// The digest of some keys and their values, in the order of the keys.
pub(super) fn keys_digest<'a>(pairs: impl Iterator<Item = (&'a String, &'a String)>) -> Digest {
    Digest::of_parts(pairs.flat_map(|(key, json)| [key, json]))
}

/// A project as the table holds it.
#[derive(Default)]
pub struct StoredProject {
    pub state: Option<ProjectState>,
    pub last_load: Option<LastLoad>,
    pub(super) heads: BTreeMap<NameDigest, Head>,
    pub(super) keys: BTreeMap<String, KeyValue>,
}

impl StoredProject {
    pub async fn read(store: Store, project: ChannelDigest) -> Result<Self> {
        let (state, last_load) = (key::project(project), LastLoad::key(project));
        let mut found = store.db.get_many(vec![state.clone(), last_load.clone()]).await?;
        let mut stored = Self {
            state: found.take(&state)?,
            last_load: found.take(&last_load)?,
            ..Self::default()
        };
        let Some(state) = &stored.state else { return Ok(stored) };
        if state.table_count > 0 {
            let heads: Vec<Head> = store.db.list(range::heads(project)).await?;
            stored.heads = heads.into_iter().map(|head| (head.name_digest, head)).collect();
        }
        if state.key_count > 0 {
            let keys: Vec<KeyValue> =
                store.db.list(range::key_values(state.key_generation)).await?;
            stored.keys = keys.into_iter().map(|pair| (pair.key.clone(), pair)).collect();
        }
        if state.backend == Backend::Mysql {
            stored.last_load = stored.as_if_loaded(state.version);
        }
        Ok(stored)
    }

    /// A project that was switched back holds what was written here, and MySQL has had all that since.
    /// So the tables that were written count as loaded from data that is out of date.
    fn as_if_loaded(&self, version: u64) -> Option<LastLoad> {
        let last = self.last_load.as_ref().filter(|last| last.version == version);
        let table = |(name, head): (&NameDigest, &Head)| {
            let loaded = last.filter(|_| head.revision == 0).and_then(|last| last.tables.get(name));
            (*name, loaded.copied().unwrap_or_default())
        };
        (last.is_some() || !self.is_empty()).then(|| LastLoad {
            version,
            tables: self.heads.iter().map(table).collect(),
            keys: keys_digest(self.key_values()),
            as_of: last.and_then(|last| last.as_of),
            loaded_at: last.map_or(0, |last| last.loaded_at),
            switched: false,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty() && self.keys.is_empty()
    }

    /// Each table, with the number of its records unless they are shared with the library.
    pub fn own_rows(&self) -> impl Iterator<Item = (NameDigest, u64)> {
        let rows = |head: &Head| if matches!(head.base, Base::Own { .. }) { head.rows } else { 0 };
        self.heads.iter().map(move |(name, head)| (*name, rows(head)))
    }

    /// Each key, with its value as JSON.
    pub fn key_values(&self) -> impl ExactSizeIterator<Item = (&String, &String)> {
        self.keys.iter().map(|(key, pair)| (key, &pair.json))
    }

    /// Whether anything but a migration has written to it. A project commit raises the project's
    /// version, and a record write its table's revision. Overwriting
    /// a key shows only in the key.
    pub fn was_written_here(&self) -> bool {
        match (&self.state, &self.last_load) {
            (None, _) => false,
            (Some(state), _) if state.backend == Backend::Mysql => false,
            (Some(state), None) => state.has_data(),
            (Some(state), Some(last_load)) => {
                state.version != last_load.version
                    || self.heads.values().any(|head| head.revision > 0)
                    || keys_digest(self.key_values()) != last_load.keys
            }
        }
    }
}
