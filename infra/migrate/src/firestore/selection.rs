//! Which collections are migrated, and the ranges of paths that hold them.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::document::DocumentPath;

/// A collection goes in or out with all that lies under it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Selection {
    /// Top-level collections. Without any, all are.
    pub(super) only: BTreeSet<String>,
    /// Collections at any depth.
    pub(super) skip: BTreeSet<String>,
}

/// The documents between two paths, at every depth. An absent end is the database's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Range {
    pub start: Option<DocumentPath>,
    /// Whether `start` itself is left out, because it has been read.
    pub is_after_start: bool,
    pub before: Option<DocumentPath>,
    pub is_read: bool,
}

/// Top-level collections from one id up to another.
pub(super) struct Span {
    pub first: Option<String>,
    pub before: Option<String>,
}

impl Selection {
    pub fn new(only: BTreeSet<String>, skip: BTreeSet<String>) -> Result<Self> {
        for id in only.iter().chain(&skip) {
            ensure!(
                !id.contains('/'),
                "{id:?} is a path. Give a collection's id, which is one part of that."
            );
        }
        Ok(Self { only, skip })
    }

    pub(super) fn is_everything(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty()
    }

    pub(super) fn includes(&self, path: &DocumentPath) -> bool {
        path.collections().take(1).all(|top| self.includes_top(top))
            && !path.collections().any(|id| self.skip.contains(id))
    }

    pub(super) fn includes_top(&self, id: &str) -> bool {
        (self.only.is_empty() || self.only.contains(id)) && !self.skip.contains(id)
    }

    /// What must be read. A skipped subcollection lies among its parents, and is read with them.
    pub(super) fn spans(&self) -> Vec<Span> {
        let after = |id: &String| Some(format!("{id}\0"));
        if !self.only.is_empty() {
            let span = |id: &String| Span { first: Some(id.clone()), before: after(id) };
            return self.only.iter().map(span).collect();
        }
        let firsts = [None].into_iter().chain(self.skip.iter().map(after));
        let ends = self.skip.iter().cloned().map(Some).chain([None]);
        firsts.zip(ends).map(|(first, before)| Span { first, before }).collect()
    }
}

impl Span {
    pub(super) fn range(&self) -> Range {
        let start_of = |id: &Option<String>| id.as_deref().map(DocumentPath::start_of);
        Range { start: start_of(&self.first), before: start_of(&self.before), ..Range::default() }
    }
}

impl Range {
    /// Goes on from after a document that was read.
    pub(super) fn pass(&mut self, path: &DocumentPath) -> Result<()> {
        ensure!(
            !self.is_after_start || self.start.as_ref() != Some(path),
            "Firestore gave the same page twice."
        );
        (self.start, self.is_after_start) = (Some(path.clone()), true);
        Ok(())
    }

    /// Cuts it at those of some sorted paths that are inside it.
    pub(super) fn split(mut self, points: &[DocumentPath]) -> Vec<Self> {
        let mut parts = Vec::new();
        for point in points {
            if self.start.as_ref().is_none_or(|start| start.order() < point.order())
                && self.before.as_ref().is_none_or(|before| point.order() < before.order())
            {
                parts.push(Self { before: Some(point.clone()), ..self.clone() });
                (self.start, self.is_after_start) = (Some(point.clone()), false);
            }
        }
        parts.push(self);
        parts
    }
}
