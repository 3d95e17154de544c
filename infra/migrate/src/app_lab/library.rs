//! The tables that projects may share, and knowing a copy when one comes.
//!
//! Only their fingerprints stay in memory.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use datablock_files::text;
use datablock_model::snapshot::Layout;
use datablock_model::{ContentDigest, Digest, Grid, GridBuilder, Record, unpadded};
use datablock_store::loading::Fingerprint;
use indexmap::IndexMap;
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use crate::input::cannot_read;

/// The content that holds each table, in each order of columns that has come so far.
type Kept = HashMap<Fingerprint, Arc<OnceCell<ContentDigest>>>;

#[derive(Default)]
pub(crate) struct Library {
    /// Each one's columns, by its name.
    pub datasets: HashMap<String, Vec<String>>,
    /// By the fingerprint of their cells.
    originals: HashMap<Digest, Original>,
    kept: Mutex<Kept>,
    /// Whether the run has the source's library, and not only the datasets that are here.
    pub is_given: bool,
    /// Whether part of it could not be read or written.
    pub(crate) is_incomplete: bool,
}

#[derive(Clone)]
pub(crate) struct Original {
    pub content: ContentDigest,
    /// A dry run has no table in which to look this up.
    pub snapshot: Option<Layout>,
}

/// A copy whose columns are in an order of their own, which reads must go on showing. It is kept
/// in the library once, where it shares the original's large columns.
pub(crate) struct Reordered {
    pub grid: Grid,
    pub fingerprint: Fingerprint,
    pub original: Original,
}

pub(crate) enum Match {
    None,
    Kept(ContentDigest),
    InAnotherOrder(Original),
}

impl Library {
    /// Starter tables, written as a lesson gives them to `populate_tables`.
    pub(crate) fn read_starters(path: Option<&Path>) -> Result<Vec<Grid>> {
        path.map_or(Ok(Vec::new()), |path| parse_starters(path).with_context(|| cannot_read(path)))
    }

    /// Adds a grid that is kept in the library, as a dataset if it has a name.
    pub(crate) fn add(&mut self, name: Option<&str>, grid: &Grid, snapshot: Option<Layout>) {
        self.datasets
            .extend(name.map(|name| (name.to_owned(), grid.columns.keys().cloned().collect())));
        if grid.rows() > 0 {
            let (fingerprint, content) = (Fingerprint::of(grid), grid.digest());
            self.originals.insert(fingerprint.cells, Original { content, snapshot });
            self.kept().insert(fingerprint, Arc::new(content.into()));
        }
    }

    /// Has a reordered copy kept, unless another project with the same copy has done so.
    pub(crate) async fn keep_once(
        &self,
        copy: &Reordered,
        keep: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let cell = self.kept().entry(copy.fingerprint).or_default().clone();
        cell.get_or_try_init(|| async { keep.await.map(|()| copy.grid.digest()) }).await.map(drop)
    }

    pub(crate) fn find(&self, fingerprint: Fingerprint) -> Match {
        let kept = self.kept().get(&fingerprint).and_then(|content| content.get().copied());
        match (kept, self.originals.get(&fingerprint.cells)) {
            (Some(content), _) => Match::Kept(content),
            (None, Some(original)) => Match::InAnotherOrder(original.clone()),
            (None, None) => Match::None,
        }
    }

    /// The name of the dataset that MySQL would find by this one.
    pub(crate) fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        let alike = self.datasets.keys().filter(|dataset| unpadded(dataset) == unpadded(name));
        alike.min_by_key(|dataset| (*dataset != name, dataset.len())).map_or(name, String::as_str)
    }

    /// Whether a table has a dataset's name, and is plainly no copy of it.
    pub(crate) fn is_namesake(&self, name: &str, grid: &Grid) -> bool {
        let is_unlike =
            |columns: &Vec<String>| !columns.iter().any(|it| grid.columns.contains_key(it));
        grid.rows() > 0 && self.datasets.get(name).is_some_and(is_unlike)
    }

    /// A pointer must not be taken for dead because the library was cut short, or not given.
    pub(crate) fn has_dataset(&self, name: &str) -> Result<bool> {
        let has = self.datasets.contains_key(name);
        ensure!(
            has || !self.is_incomplete,
            "It points to {name:?}, and the library is incomplete."
        );
        ensure!(
            has || self.is_given,
            "It points to {name:?}, which is not here. Give the library with --library FILE."
        );
        Ok(has)
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn parse_starters(path: &Path) -> Result<Vec<Grid>> {
    let file = std::fs::read(path)?;
    let tables: IndexMap<String, Vec<Map<String, Value>>> =
        serde_json::from_str(&text::decode(&file)?)
            .context("it must be a JSON object with a list of records for each table's name")?;
    let grid = |records: &Vec<Map<String, Value>>| {
        let mut grid = GridBuilder::default();
        for (id, record) in (1..).zip(records) {
            grid.push(id, &Record::from_object(record));
        }
        grid.finish()
    };
    Ok(tables.values().map(grid).collect())
}
