//! The ranges of items that are read together.

use datablock_dynamo::Range;
use datablock_model::{ChannelDigest, Generation, NameDigest};

use super::key;

pub fn heads(project: ChannelDigest) -> Range {
    Range(key::new("project", project, "table#"))
}

pub(crate) fn retentions(project: ChannelDigest) -> Range {
    Range(key::new("project", project, "spare#"))
}

pub fn ledger(project: ChannelDigest) -> Range {
    Range(key::new("project", project, "ledger#"))
}

pub(crate) fn inbox(project: ChannelDigest) -> Range {
    Range(key::new("inbox", project, ""))
}

pub(crate) fn queues(project: ChannelDigest) -> Range {
    Range(key::new("queues", project, ""))
}

pub(crate) fn watchers(project: ChannelDigest) -> Range {
    Range(key::new("watchers", project, "watcher#"))
}

pub fn generation(generation: Generation) -> Range {
    Range(key::new("generation", generation, ""))
}

pub fn records(generation: Generation) -> Range {
    Range(key::new("generation", generation, "record#"))
}

pub fn parents(generation: Generation) -> Range {
    Range(key::new("generation", generation, "parent#"))
}

pub(crate) fn segments(generation: Generation) -> Range {
    Range(key::new("generation", generation, "segment#"))
}

pub fn key_values(generation: Generation) -> Range {
    Range(key::new("generation", generation, "key#"))
}

pub fn versions(dataset: NameDigest) -> Range {
    Range(key::new("dataset", dataset, "version#"))
}

pub fn catalogue() -> Range {
    Range(key::new("library", "catalogue", "entry#"))
}

pub fn dataset_statuses() -> Range {
    Range(key::new("library", "upkeep", "upkeep#"))
}
