//! A dataset's source, draft and last check.

use datablock_model::time::Millis;
use datablock_model::{ContentDigest, Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::Listing;
use super::version::Origin;
use crate::source::Source;

/// The DatasetStatus item. Only a dataset that has had a source or a draft has one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DatasetStatus {
    pub name: String,
    /// Rises with every write of the item.
    pub(crate) revision: u64,
    pub draft: Option<HeldDraft>,
    /// The attribute `source` is a key of an index, and must be a string.
    #[serde(rename = "live_source")]
    pub source: Option<Source>,
    pub(crate) live_since: Millis,
    pub(crate) next_check_at: Millis,
    pub(crate) last_check: Option<Check>,
    /// When a check last succeeded.
    pub(crate) confirmed_at: Option<Millis>,
    pub(crate) failures: u32,
    /// What the source last gave. The same rows are never published or held twice, so a rollback or a
    /// discard is not undone by the next check.
    pub(crate) seen: Option<ContentDigest>,
    /// One for each address, from the replies that gave `seen`.
    pub(crate) validators: Vec<Validator>,
    /// The fullest version since a person last chose one, unless that is the current version.
    /// Checks compare with it, so that small losses cannot add up unseen.
    pub(crate) baseline: Option<ContentDigest>,
    /// Whether the source is known to end its CSV without a line break.
    #[serde(default)]
    pub(crate) ends_open: bool,
    /// The numbers of the last check to start, and of the last whose result counted.
    pub(crate) claimed: u64,
    pub(crate) settled: u64,
    /// What the operators have been told, and still holds.
    pub(crate) told: Vec<Trouble>,
    pub(crate) told_at: Millis,
}

/// Rows that wait for approval. A dataset has one draft, and a newer one replaces it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub content: ContentDigest,
    pub rows: u64,
    pub as_of: Millis,
    /// Why it waits.
    pub reason: String,
}

/// A draft as its reviewer sees it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DraftSummary {
    /// Stands for its rows and its listing together. Approving or discarding it must give this.
    #[schemars(with = "String")]
    pub content: Digest,
    pub rows: u64,
    pub as_of: Millis,
    /// Why it waits.
    pub reason: String,
    pub listing: Listing,
}

/// A draft, and what approving it will record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HeldDraft {
    pub draft: Draft,
    pub(crate) origin: Origin,
    pub(crate) listing: Listing,
    /// Whether it came from a source with no final line break.
    #[serde(default)]
    pub(crate) ends_open: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub outcome: Outcome,
    pub at: Millis,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Unchanged,
    Updated,
    /// There are new rows, and they are not published.
    Available,
    Failed,
}

/// What lets a server answer that nothing has changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Validator {
    pub etag: Option<String>,
    pub(crate) last_modified: Option<String>,
    /// The digest of the address that gave them, after redirects. They mean nothing at another.
    pub address: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Trouble {
    Failed,
    Overdue,
    Waiting,
}

impl DatasetStatus {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

impl HeldDraft {
    pub(crate) fn summary(&self) -> DraftSummary {
        let Draft { content, rows, as_of, reason } = self.draft.clone();
        let listing = self.listing.clone();
        let content = if listing.is_empty() {
            content.into()
        } else {
            Digest::of(serde_json::json!([content, listing]).to_string())
        };
        DraftSummary { content, rows, as_of, reason, listing }
    }
}
