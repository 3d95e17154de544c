//! Which record each document became, and what was last written there.
//!
//! A table's entries are spread over small *pages* by their documents' digests, so that an edit
//! rewrites only a few. Many changes write all the pages afresh, as a new *edition*. The table's
//! *root* names the current edition, and every write of the ledger depends on the root.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::fmt;

use datablock_model::{ChannelDigest, Digest, NameDigest, Record, Result};
use datablock_store::Store;
use datablock_store::loading::{LedgerKey, LedgerWrite};
use serde::{Deserialize, Serialize};

use crate::firestore::database::Database;
use crate::firestore::document::Time;

/// Such a page is under 4 KB.
const USUAL_PAGE_ENTRIES: u64 = 64;
/// A page with more calls for a new edition.
pub(super) const FULL_PAGE_ENTRIES: usize = 256;

/// The database that a project follows, once one has been read to its end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Followed {
    database: String,
    /// A ledger that lacks it takes that of its next pass.
    host: Option<String>,
    /// The new home of each bucket whose download links are rewritten.
    #[serde(default)]
    pub links: BTreeMap<String, String>,
}

/// A ledger of format 1 has pages and no roots. Its next pass makes an edition of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Root {
    pub table: String,
    pub version: u64,
    pub edition: Option<Edition>,
    pub pages: u64,
    /// The sum of the pages' versions, by which a reader knows that it has them all as they are.
    pub page_versions: u64,
    pub last_id: u64,
    /// The tables that its documents lie under. They stay, so that its columns do.
    pub parents: BTreeSet<String>,
    /// The latest read time that was written to the table.
    pub as_of: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Edition {
    /// It can only become current in place of this version of the root.
    pub after: u64,
    pub id: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Page {
    pub table: String,
    pub edition: Option<Edition>,
    pub number: u64,
    pub version: u64,
    /// By the digest of the document's path.
    pub entries: BTreeMap<Digest, Entry>,
}

/// A record's id, and the [`content`] that was written to it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry(pub u64, pub Digest);

/// Equal for records with the same cells, in whatever order.
pub(super) fn content(record: &Record) -> Digest {
    let mut cells: Vec<_> = record.cells().collect();
    cells.sort_unstable();
    Digest::of_parts(cells.into_iter().flat_map(|(name, cell)| [name, cell]))
}

impl Followed {
    pub(crate) fn new(database: &Database, links: BTreeMap<String, String>) -> Self {
        Self { database: database.name.clone(), host: Some(database.endpoint.origin()), links }
    }

    pub(crate) async fn read(store: &Store, project: ChannelDigest) -> Result<Option<Self>> {
        store.ledger().get(Self::key(project)).await
    }

    pub(crate) async fn write(&self, store: &Store, project: ChannelDigest) -> Result<()> {
        store.ledger().put(Self::key(project), self).await
    }

    pub(crate) fn is(&self, database: &Database) -> bool {
        self.database == database.name
            && self.host.as_ref().is_none_or(|host| *host == database.endpoint.origin())
    }

    fn key(project: ChannelDigest) -> LedgerKey {
        LedgerKey::of_project(project, "database")
    }
}

impl fmt::Display for Followed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.database)?;
        self.host.iter().try_for_each(|host| write!(f, " at {host}"))
    }
}

impl Root {
    pub(super) async fn read(store: &Store, project: ChannelDigest, table: &str) -> Result<Self> {
        let root = store.ledger().get(Self::key(project, table)).await?;
        Ok(root.unwrap_or_else(|| Self { table: table.to_owned(), ..Self::default() }))
    }

    /// The next version, with an edition that has room for so many entries.
    pub(super) fn with_new_edition(&self, id: Digest, entries: u64) -> Self {
        let (edition, pages) =
            (Some(Edition { after: self.version, id }), entries / USUAL_PAGE_ENTRIES + 1);
        Self { version: self.version + 1, edition, pages, page_versions: pages, ..self.clone() }
    }

    /// The write of this version in place of the one before.
    pub(super) fn write(&self, project: ChannelDigest) -> Result<LedgerWrite> {
        LedgerWrite::new(Self::key(project, &self.table), self, self.version - 1)
    }

    /// The page that would list a document, with no entries.
    pub(super) fn page_of(&self, document: Digest) -> Page {
        self.page(spread(document) as u64 % self.pages.max(1))
    }

    pub(super) fn page(&self, number: u64) -> Page {
        let (table, entries) = (self.table.clone(), BTreeMap::new());
        Page { table, edition: self.edition, number, version: 1, entries }
    }

    fn key(project: ChannelDigest, table: &str) -> LedgerKey {
        LedgerKey::of_project(project, &format!("collection#{}", NameDigest::of(table)))
    }
}

impl Page {
    /// What the keys of a table's pages start with, or those of all tables'.
    pub(super) fn prefix(project: ChannelDigest, table: Option<&str>) -> LedgerKey {
        let table = table.map(|table| format!("{}#", NameDigest::of(table)));
        LedgerKey::of_project(project, &format!("documents#{}", table.unwrap_or_default()))
    }

    pub(super) fn key(&self, project: ChannelDigest) -> LedgerKey {
        let edition = self.edition.map(|edition| format!("{}#", edition.id)).unwrap_or_default();
        let name = format!("documents#{}#{edition}{}", NameDigest::of(&self.table), self.number);
        LedgerKey::of_project(project, &name)
    }
}

/// The number that chooses a document's page. It fits SQLite's integers.
pub(super) fn spread(document: Digest) -> i64 {
    (document.number() >> 1) as i64
}
