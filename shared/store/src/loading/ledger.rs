//! What a migration remembers between runs. The store keeps each entry, and does not look inside.

use datablock_dynamo::{Item, Key, Pages, Range, Write};
use datablock_model::{ChannelDigest, Digest, NameDigest, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::pacer::Pacer;
use crate::schema::{index, key};
use crate::store::Store;

/// Accounts are spread over this many partitions, since one takes 1,000 writes a second.
const ACCOUNT_SHARDS: u64 = 16;
/// Without a limit, the embedded engine loads the whole range for each megabyte that it gives.
const ENTRIES_A_PAGE: usize = 250;

#[derive(Debug, Clone)]
pub struct LedgerKey(Key);

/// A change of an entry, to be applied together with the data that it describes.
#[derive(Debug, Clone)]
pub struct LedgerWrite(pub(super) Write);

pub struct Ledger<'a>(&'a Store);

/// A listing that is too long to hold.
pub struct LedgerPages<'a>(Pages<'a>);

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

    pub fn of_account(address: Digest) -> Self {
        Self(key::account(address.number() % ACCOUNT_SHARDS, &address.to_string()))
    }

    /// Listing each of these lists every account.
    pub fn of_accounts() -> impl Iterator<Item = Self> {
        (0..ACCOUNT_SHARDS).map(|shard| Self(key::account(shard, "")))
    }

    pub fn of_mysql() -> Self {
        Self(key::mysql_source())
    }

    pub fn of_job(id: &str) -> Self {
        Self(key::job(id))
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

    pub fn delete(LedgerKey(key): LedgerKey, version: u64) -> Self {
        Self(Write::delete(key).only_if_equal("version", version))
    }
}

impl Store {
    pub fn ledger(&self) -> Ledger<'_> {
        Ledger(self)
    }
}

impl<'a> Ledger<'a> {
    pub async fn get<T: DeserializeOwned>(&self, LedgerKey(key): LedgerKey) -> Result<Option<T>> {
        self.0.db.get(key).await
    }

    /// The entries whose names start with this key's.
    pub async fn list<T: DeserializeOwned>(&self, LedgerKey(start): LedgerKey) -> Result<Vec<T>> {
        self.0.db.list(Range(start)).await
    }

    /// Those of some distinct entries that exist.
    pub async fn get_many<T: DeserializeOwned>(&self, keys: &[LedgerKey]) -> Result<Vec<T>> {
        let mut found = self.0.db.get_many(keys.iter().map(|it| it.0.clone()).collect()).await?;
        keys.iter().filter_map(|LedgerKey(key)| found.take(key).transpose()).collect()
    }

    /// The same as [`Self::list`], a few at a time.
    pub fn pages(&self, LedgerKey(start): LedgerKey) -> LedgerPages<'a> {
        LedgerPages(self.0.db.pages(Range(start)).of_at_most(ENTRIES_A_PAGE))
    }

    pub async fn put(&self, LedgerKey(key): LedgerKey, entry: &impl Serialize) -> Result<()> {
        self.0.db.write(Write::put(index::item(key, entry)?).repeatable()).await.map(drop)
    }

    /// Says whether it was applied. After a lost reply it may say no for one that was.
    pub async fn write(&self, LedgerWrite(write): LedgerWrite) -> Result<bool> {
        self.0.db.write(write.repeatable()).await
    }

    pub async fn delete(&self, keys: &[LedgerKey]) -> Result<()> {
        self.0.db.delete_all(keys.iter().map(|it| it.0.clone()).collect()).await
    }
}

impl LedgerPages<'_> {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>> {
        self.0.next().await?.map(|items| items.into_iter().map(Item::parse).collect()).transpose()
    }
}

impl Pacer {
    /// Changes only the ledger, in one transaction.
    pub async fn record(&self, ledger: &[LedgerWrite]) -> Result<bool> {
        Ok(self.transact(writes(ledger).collect()).await?.is_applied())
    }

    /// Puts entries that nothing points to yet, under keys that were never used.
    pub async fn stage(&self, entries: Vec<(LedgerKey, impl Serialize)>) -> Result<()> {
        let items = entries.into_iter().map(|(LedgerKey(key), entry)| index::item(key, &entry));
        self.put_all(items.collect::<Result<_>>()?).await
    }
}

pub(super) fn writes(ledger: &[LedgerWrite]) -> impl Iterator<Item = Write> {
    ledger.iter().map(|LedgerWrite(write)| write.clone())
}
