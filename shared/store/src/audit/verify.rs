//! Checking every invariant: one scan finds what exists, and then each owner is checked.

use std::collections::{BTreeMap, BTreeSet};

use datablock_dynamo::Item;
use datablock_model::snapshot::Place;
use datablock_model::{ChannelDigest, ContentDigest, Error, Generation, NameDigest, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::findings::{Verdict, require};
use super::handle::Audit;
use crate::schema::{Allocation, Segment, key};

const PARALLEL_PROJECTS: usize = 16;

/// What a scan saw. It keeps a few bytes for each owner, and nothing for a record.
#[derive(Default)]
struct Census {
    items: u64,
    projects: BTreeSet<ChannelDigest>,
    datasets: BTreeSet<NameDigest>,
    contents: BTreeSet<ContentDigest>,
    /// With how many blocks each has.
    generations: BTreeMap<Generation, u32>,
    /// Their generations own them.
    segments: Vec<Allocation>,
}

/// Parsing an item as this checks only its format.
#[derive(Deserialize)]
struct AnyItem {}

impl Census {
    fn count(&mut self, item: Item) -> Result<()> {
        self.items += 1;
        let key = &item.key;
        match (key.kind(), key::generation_of(key)) {
            ("segment", Some(generation)) => {
                self.generations.entry(generation).or_default();
                self.segments.push(item.parse::<Segment>()?.allocation);
                return Ok(());
            }
            (
                kind @ ("record" | "key" | "labels" | "snapshot" | "block" | "history" | "parent"),
                Some(generation),
            ) => {
                *self.generations.entry(generation).or_default() += u32::from(kind == "block");
            }
            ("project" | "table" | "spare" | "ledger" | "schema", _) => {
                self.projects.extend(key::owner::<ChannelDigest>(key))
            }
            ("dataset" | "version", _) => self.datasets.extend(key::owner::<NameDigest>(key)),
            ("entry" | "upkeep", _) => self.datasets.extend(key.suffix().parse::<NameDigest>()),
            ("snapshot", _) => self.contents.extend(key::owner::<ContentDigest>(key)),
            ("counter" | "pending" | "queue" | "receipt", _) => {}
            ("connection" | "cancelled" | "watcher" | "progress", _) => {}
            ("block" | "manifest" | "migrated" | "rollout" | "limits", _) => {}
            ("account" | "job" | "source", _) => {}
            _ => return Err(Error::damaged("this release knows no such kind of item")),
        }
        item.parse::<AnyItem>().map(drop)
    }
}

impl Audit<'_> {
    /// One pass over the projects and the snapshots. It writes nothing. A scan can see half of a change,
    /// so on a table that is in use, only what two passes find is certain.
    ///
    /// It also gives the datasets that it met, for the library to check.
    pub async fn verify_once(&self) -> Result<(Verdict, BTreeSet<NameDigest>)> {
        let (mut census, mut verdict) = (Census::default(), Verdict::default());
        self.visit_items(|item| verdict.note(item.key.clone(), census.count(item))).await?;
        (verdict.items, verdict.projects) = (census.items, census.projects.len() as u64);

        let checks = stream::iter(census.projects).map(|id| self.check_project(id));
        let (mut checks, mut owned) = (checks.buffer_unordered(PARALLEL_PROJECTS), Vec::new());
        while let Some(checked) = checks.try_next().await? {
            owned.extend(checked.owned);
            match checked.was_changing {
                true => verdict.changing.extend([checked.id]),
                false => verdict.problems.extend(checked.findings.problems),
            }
        }
        owned.extend(census.segments);
        check_ownership(&census.generations, owned, &mut verdict);
        for content in census.contents {
            verdict
                .note(key::snapshot(Place::Library(content)), self.check_content(content).await)?;
        }
        Ok((verdict, census.datasets))
    }

    async fn check_content(&self, content: ContentDigest) -> Result<()> {
        self.check_snapshot(Place::Library(content)).await?;
        let grid = self.0.snapshots().read_content(content).await?;
        require(grid.digest() == content, "the content does not match its digest")
    }
}

/// A generation with no owner is never swept, and one with two could be swept while in use.
fn check_ownership(
    stored: &BTreeMap<Generation, u32>,
    owned: Vec<Allocation>,
    findings: &mut Verdict,
) {
    let item = |generation: &Generation| format!("generation#{generation}");
    let mut held = BTreeMap::new();
    for Allocation { generation, blocks } in owned {
        if held.insert(generation, blocks).is_some() {
            findings.report(item(&generation), "It has two owners.");
        }
    }
    for (generation, blocks) in stored {
        if held.get(generation).is_none_or(|held| held < blocks) {
            findings.report(item(generation), "It is orphaned: nothing owns all of its items.");
        }
    }
}
