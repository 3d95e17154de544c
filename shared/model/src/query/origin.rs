//! Telling whether a cursor from an earlier page still fits a table.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::digest::{ContentDigest, Digest};

/// The recent revisions of a table that can be written to.
pub trait Revisions: Send + Sync {
    fn latest(&self) -> u64;

    /// Identifies the table's contents at a revision, unless that is too old to be remembered.
    fn stamp(&self, revision: u64) -> Option<Digest>;
}

/// Where the rows of a page come from.
#[derive(Clone)]
pub struct Origin {
    /// Changes when the table's ids come to mean other rows.
    rows: Digest,
    /// `None` for a version of a dataset, which never changes.
    revisions: Option<Arc<dyn Revisions>>,
}

/// What a cursor remembers of its origin.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    origin: Digest,
    /// The table's revision at the time, and its stamp.
    #[serde(skip_serializing_if = "Option::is_none")]
    stamp: Option<(u64, Digest)>,
}

impl Origin {
    pub fn of_table(rows: Digest, revisions: Arc<dyn Revisions>) -> Self {
        Self { rows, revisions: Some(revisions) }
    }

    pub fn of_version(content: ContentDigest) -> Self {
        Self { rows: content.into(), revisions: None }
    }

    /// Changes whenever a page or its cursor would. Two tables never share it, even if they follow
    /// one dataset.
    pub fn version(&self) -> Digest {
        let stamp = self.mark().stamp.map(|(_, stamp)| stamp);
        Digest::of(format!("{} {}", self.rows, stamp.unwrap_or_default()))
    }

    pub(super) fn mark(&self) -> Mark {
        let stamp = |table: &dyn Revisions| Some((table.latest(), table.stamp(table.latest())?));
        Mark { origin: self.rows, stamp: self.revisions.as_deref().and_then(stamp) }
    }

    /// Writes made since the cursor was given do not invalidate it. Restoring a backup does: the
    /// table goes back to an earlier revision, and then hands out the same ids again. That can be
    /// detected for as long as the table remembers the cursor's revision.
    pub(super) fn fits(&self, mark: &Mark) -> bool {
        let is_behind = |(table, (revision, stamp)): (&dyn Revisions, (u64, Digest))| {
            revision <= table.latest() && table.stamp(revision).is_none_or(|known| known == stamp)
        };
        mark.origin == self.rows && self.revisions.as_deref().zip(mark.stamp).is_none_or(is_behind)
    }
}
