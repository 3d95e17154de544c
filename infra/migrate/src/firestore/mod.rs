//! Making a project follow a Firestore database.
//!
//! `read/` brings the *mirror*, a copy of the database on this machine's disk, up to date. `write/`
//! brings the project's tables into line with the mirror. The *ledger*, which is stored with the
//! project, says which record each document became and what was written there. That is how a pass
//! tells Firestore's changes from those made here.

mod database;
mod document;
mod mirror;
mod pass;
mod read;
mod selection;
mod summary;
mod watch;
mod write;

pub use database::Database;
pub use mirror::remove_mirror;
pub use pass::Migration;
pub use selection::Selection;
pub use summary::Pass;
pub use watch::Observer;
pub use write::Confirmed;
