//! Bringing the project's tables into line with the mirror.
//!
//! A few changes are record edits, which the change feed lists. Many, or a great loss, are a new
//! generation, which leaves an undo point. Either way the ledger changes in the same transaction,
//! which fails if anyone has written to the table since it was read.

mod compare;
mod edit;
mod layout;
mod ledger;
mod loss;
mod plan;
mod rewrite;
mod run;
mod worksheet;
mod writer;

pub(super) use ledger::Followed;
pub(super) use plan::NoteKind;
pub use writer::Confirmed;
pub(super) use writer::{Superseded, Writer, Written};
