//! Changing which tables a project has, or which generation each is in.
//!
//! A bulk action first writes its new generations where no reader sees them, as a [`StagedWrite`].
//! One [`ProjectCommit`] then points the heads at them, and keeps the old heads as an [`UndoPoint`].
//! A [`Retention`] owns each generation that no head points to, until the sweeper deletes it.

mod fit;
mod lease;
mod project_commit;
mod retention;
mod staged_write;
mod undo_point;

pub(crate) use lease::back_off_with_lease;
pub(crate) use project_commit::{Committed, HeadChange, ProjectCommit};
pub(crate) use retention::Retention;
pub(crate) use staged_write::{STAGING_TIMEOUT, StagedWrite};
pub use undo_point::UndoPointId;
pub(crate) use undo_point::{KeptTable, UndoPoint};
