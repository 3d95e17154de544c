//! What a head says about folding its overlay. [`crate::fold`] does the folding.

use datablock_dynamo::Write;
use datablock_model::Generation;
use datablock_model::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

/// Below this, reading an overlay costs less than folding it.
pub(crate) const FOLD_BYTES: u64 = 1024 * 1024;
/// How long folded items are left for those who read the head before the fold.
pub(crate) const GRACE: Millis = MINUTE;
/// What these fields and the due index's take in a head, once a table is due for a fold.
const FIELD_BYTES: usize = 116;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Folds {
    /// Roughly the bytes that the overlay has gained since a fold last looked at it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub grown: u64,
    /// Rises at each step of a fold, and is odd while one is under way. A fold leaves the revision
    /// alone, so that cursors and `ETag`s hold, and writes of the head depend on this as well.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub fold_step: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fold: Option<Fold>,
}

/// The latest fold. Its snapshot takes the place of the head's base.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fold {
    /// Where that snapshot is.
    pub segment: Generation,
    /// It holds every change up to this one. Overlay items that are no newer count for nothing.
    pub revision: u64,
    /// It has this many of the columns that the table's metadata adds.
    pub columns: usize,
    /// When those items may be deleted, until they are.
    pub purge_at: Option<Millis>,
}

pub(crate) fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl Folds {
    /// The fold may then hold a record that the snapshot lacks, so any delete leaves a tombstone.
    pub(crate) fn is_under_way(&self) -> bool {
        !self.fold_step.is_multiple_of(2)
    }

    /// Whether a fold has ever begun. A release of format 1 would then misread or miswrite the table.
    pub(crate) fn have_begun(&self) -> bool {
        self.fold_step > 0
    }

    pub(crate) fn holds(&self, revision: u64) -> bool {
        self.fold.is_some_and(|fold| revision <= fold.revision)
    }

    pub(crate) fn wants_fold(&self) -> bool {
        self.grown >= FOLD_BYTES || self.is_under_way()
    }

    /// It stays the same from write to write, so that the index is written only once.
    pub(crate) fn due_at(&self) -> Option<Millis> {
        if self.wants_fold() { Some(0) } else { self.fold?.purge_at }
    }

    pub(super) fn bytes(&self) -> usize {
        if self.have_begun() || self.wants_fold() { FIELD_BYTES } else { 0 }
    }

    pub(crate) fn guard(&self, write: Write) -> Write {
        match self.fold_step {
            0 => write.only_if("attribute_not_exists(#fold_step)"),
            step => write.only_if_equal("fold_step", step),
        }
    }
}
