//! All that is known of one dataset.

use datablock_model::time::Millis;
use datablock_model::{ContentDigest, Result};
use datablock_store::{Dataset, dataset_not_found};
use schemars::JsonSchema;
use serde::Serialize;

use super::listing::Listing;
use super::status::{Check, DatasetStatus, DraftSummary, HeldDraft};
use super::version::{Origin, Version};
use crate::source::Source;

#[derive(Debug, Clone, PartialEq)]
pub struct DatasetState {
    /// There is none before the first version, though there may be a source or a draft.
    pub dataset: Option<Dataset>,
    pub status: DatasetStatus,
    /// When it was read.
    pub now: Millis,
    /// What a change adds to the versions and to the manifest.
    pub(crate) new_version: Option<Version>,
    pub(crate) listing: Listing,
}

/// A dataset as an author sees it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Summary {
    pub name: String,
    /// It is `null` until a version is published.
    pub version: Option<u64>,
    pub rows: u64,
    /// When the current rows were new.
    pub changed_at: Option<Millis>,
    pub retired: bool,
    pub draft: Option<DraftSummary>,
    pub source: Option<Source>,
    pub last_check: Option<Check>,
    pub(crate) next_check_at: Option<Millis>,
    /// How many checks in a row have failed.
    pub failures: u32,
    pub overdue: bool,
}

impl DatasetState {
    pub(crate) fn new(
        name: &str,
        dataset: Option<Dataset>,
        status: Option<DatasetStatus>,
        now: Millis,
    ) -> Self {
        let status = status.unwrap_or_else(|| DatasetStatus::new(name));
        Self { dataset, status, now, new_version: None, listing: Listing::default() }
    }

    pub fn name(&self) -> &str {
        &self.status.name
    }

    pub fn version(&self) -> Option<u64> {
        self.dataset.as_ref().map(|dataset| dataset.version)
    }

    pub fn content(&self) -> Option<ContentDigest> {
        self.dataset.as_ref().map(|dataset| dataset.content)
    }

    pub fn is_retired(&self) -> bool {
        self.dataset.as_ref().is_some_and(|dataset| dataset.retired)
    }

    pub fn exists(&self) -> bool {
        self.dataset.is_some() || self.status.source.is_some() || self.status.draft.is_some()
    }

    pub(crate) fn must_exist(&self) -> Result<()> {
        if self.exists() { Ok(()) } else { Err(dataset_not_found(self.name())) }
    }

    pub fn summary(&self) -> Summary {
        Summary {
            name: self.name().to_owned(),
            version: self.version(),
            rows: self.dataset.as_ref().map_or(0, |dataset| dataset.rows),
            changed_at: self.dataset.as_ref().map(|dataset| dataset.as_of),
            retired: self.is_retired(),
            draft: self.status.draft.as_ref().map(HeldDraft::summary),
            source: self.status.source.clone(),
            last_check: self.status.last_check.clone(),
            next_check_at: self.next_check_at(),
            failures: self.status.failures,
            overdue: self.is_overdue(),
        }
    }

    /// Makes some stored content the next version, unless it is current already.
    pub(crate) fn make_current(
        &mut self,
        content: ContentDigest,
        rows: u64,
        as_of: Millis,
        origin: Origin,
        note: Option<String>,
    ) {
        self.status.draft.take_if(|held| held.draft.content == content);
        if self.content() == Some(content) {
            return;
        }
        self.status.baseline = None;
        let number = self.version().unwrap_or(0) + 1;
        self.dataset = Some(Dataset {
            name: self.name().to_owned(),
            version: number,
            content,
            rows,
            as_of,
            retired: self.is_retired(),
            revision: self.dataset.as_ref().map_or(0, |dataset| dataset.revision),
        });
        self.new_version =
            Some(Version { number, content, rows, published_at: self.now, as_of, origin, note });
    }
}
