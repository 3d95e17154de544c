//! Which record each document became, and what a pass last wrote there.
//!
//! A table's entries are spread over a fixed number of pages. So they all fit in the transaction
//! that changes the records, and the ledger is never ahead of the table or behind it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use datablock_model::{ChannelDigest, Digest, NameDigest, Record, Result};
use datablock_store::Store;
use datablock_store::loading::{LedgerKey, LedgerWrite};
use serde::{Deserialize, Serialize};

use super::client::Database;
use super::collection::Collection;

const PAGES_A_TABLE: u64 = 64;
const PAGE_PREFIX: &str = "documents#";

pub(super) struct Ledger {
    project: ChannelDigest,
    /// The database that the project follows, once one has been read to its end.
    pub followed: Option<Followed>,
    pub tables: BTreeMap<String, Entries>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Followed {
    database: String,
    /// A ledger that lacks it takes that of its next pass.
    host: Option<String>,
}

/// One table's pages, by their numbers.
#[derive(Default)]
pub(super) struct Entries(HashMap<u64, Page>);

#[derive(Clone, Serialize, Deserialize)]
struct Page {
    table: String,
    number: u64,
    version: u64,
    /// By the digest of the document's path.
    entries: BTreeMap<Digest, Entry>,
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
    pub(super) fn new(database: &Database) -> Self {
        Self { database: database.name().to_owned(), host: Some(database.host()) }
    }

    pub(super) fn is(&self, database: &Database) -> bool {
        self.database == database.name()
            && self.host.as_ref().is_none_or(|host| *host == database.host())
    }
}

impl fmt::Display for Followed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.database)?;
        self.host.iter().try_for_each(|host| write!(f, " at {host}"))
    }
}

impl Ledger {
    pub(super) async fn read(store: &Store, project: ChannelDigest) -> Result<Self> {
        let ledger = store.ledger();
        let (followed, pages) = futures::try_join!(
            ledger.get(followed_key(project)),
            ledger.list::<Page>(LedgerKey::of_project(project, PAGE_PREFIX))
        )?;
        let mut tables = BTreeMap::<String, Entries>::new();
        for page in pages {
            tables.entry(page.table.clone()).or_default().0.insert(page.number, page);
        }
        Ok(Self { project, followed, tables })
    }

    pub(super) async fn follow(&self, store: &Store, database: &Database) -> Result<()> {
        let followed = Followed::new(database);
        if self.followed.as_ref() == Some(&followed) {
            return Ok(());
        }
        store.ledger().put(followed_key(self.project), &followed).await
    }
}

impl Entries {
    pub(super) async fn read(store: &Store, project: ChannelDigest, table: &str) -> Result<Self> {
        let start = LedgerKey::of_project(project, &pages_prefix(table));
        let pages = store.ledger().list::<Page>(start).await?;
        Ok(Self(pages.into_iter().map(|page| (page.number, page)).collect()))
    }

    pub(super) fn get(&self, document: Digest) -> Option<Entry> {
        self.0.get(&page_of(document))?.entries.get(&document).copied()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Digest, Entry)> {
        self.0.values().flat_map(|page| &page.entries).map(|(document, entry)| (*document, *entry))
    }

    /// Those whose documents are no longer in the collection, in the order of their ids.
    pub(super) fn vanished(&self, collection: &Collection) -> Vec<(Digest, Entry)> {
        let listed: HashSet<Digest> =
            collection.documents.iter().map(|document| Digest::of(&document.path)).collect();
        let mut vanished: Vec<_> =
            self.all().filter(|(document, _)| !listed.contains(document)).collect();
        vanished.sort_by_key(|(_, Entry(id, _))| *id);
        vanished
    }

    /// The writes that set or remove some entries, unless another run has changed their pages.
    pub(super) fn writes(
        &self,
        project: ChannelDigest,
        table: &str,
        changes: impl Iterator<Item = (Digest, Option<Entry>)>,
    ) -> Result<Vec<LedgerWrite>> {
        let mut pages = BTreeMap::new();
        for (document, entry) in changes {
            let number = page_of(document);
            let empty =
                || Page { table: table.to_owned(), number, version: 0, entries: BTreeMap::new() };
            let page = pages
                .entry(number)
                .or_insert_with(|| self.0.get(&number).cloned().unwrap_or_else(empty));
            match entry {
                Some(entry) => page.entries.insert(document, entry),
                None => page.entries.remove(&document),
            };
        }
        let write = |page: Page| {
            let (key, version) = (page_key(project, table, page.number), page.version);
            LedgerWrite::new(key, &Page { version: version + 1, ..page }, version)
        };
        pages.into_values().map(write).collect()
    }
}

fn page_of(document: Digest) -> u64 {
    document.number() % PAGES_A_TABLE
}

fn page_key(project: ChannelDigest, table: &str, number: u64) -> LedgerKey {
    LedgerKey::of_project(project, &format!("{}{number}", pages_prefix(table)))
}

fn pages_prefix(table: &str) -> String {
    format!("{PAGE_PREFIX}{}#", NameDigest::of(table))
}

fn followed_key(project: ChannelDigest) -> LedgerKey {
    LedgerKey::of_project(project, "database")
}
