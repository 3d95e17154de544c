//! What a migration remembers between runs. The store keeps each entry, and does not look inside.

use datablock_dynamo::{Key, Range, Write};
use datablock_model::{ChannelDigest, NameDigest, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::schema::{index, key};
use crate::store::Store;

#[derive(Debug, Clone)]
pub struct LedgerKey(Key);

/// A change of an entry, to be applied together with the data that it describes.
#[derive(Debug, Clone)]
pub struct LedgerWrite(pub(super) Write);

pub struct Ledger<'a>(&'a Store);

impl LedgerKey {
    /// These entries are deleted when the project is erased.
    pub fn of_project(project: ChannelDigest, name: &str) -> Self {
        Self(key::ledger(project, name))
    }

    pub fn of_dataset(name: &str) -> Self {
        Self(key::library_ledger(&key::dataset(NameDigest::of(name))))
    }

    pub fn of_manifest() -> Self {
        Self(key::library_ledger(&key::manifest()))
    }
}

impl LedgerWrite {
    /// It is refused unless the stored entry's field `version` is `replaces`, where 0 is no entry.
    pub fn new(LedgerKey(key): LedgerKey, entry: &impl Serialize, replaces: u64) -> Result<Self> {
        let put = Write::put(index::item(key, entry)?);
        Ok(Self(if replaces == 0 {
            put.only_if_absent()
        } else {
            put.only_if_equal("version", replaces)
        }))
    }
}

impl Store {
    pub fn ledger(&self) -> Ledger<'_> {
        Ledger(self)
    }
}

impl Ledger<'_> {
    pub async fn get<T: DeserializeOwned>(&self, LedgerKey(key): LedgerKey) -> Result<Option<T>> {
        self.0.db.get(key).await
    }

    /// The entries whose names start with this key's.
    pub async fn list<T: DeserializeOwned>(&self, LedgerKey(start): LedgerKey) -> Result<Vec<T>> {
        self.0.db.list(Range(start)).await
    }

    pub async fn put(&self, LedgerKey(key): LedgerKey, entry: &impl Serialize) -> Result<()> {
        self.0.db.write(Write::put(index::item(key, entry)?).repeatable()).await.map(drop)
    }
}
