//! What a migration may do to the store, without seeing its items.
//!
//! A [`ProjectLoad`] replaces a project's tables and keys with a source's. A [`TableLoad`] changes
//! one table's records. Both write through a [`Pacer`], and record their progress in the same
//! transaction, so a migration that is killed can always tell what it has done.

mod estimate;
mod ledger;
mod pacer;
mod project_load;
mod source;
mod staging;
mod stored_project;
mod streamed_table;
mod table_load;

pub use estimate::Estimate;
pub use ledger::{LedgerKey, LedgerWrite};
pub use pacer::Pacer;
pub use project_load::{KeyChange, ProjectLoad};
pub use source::{Contents, Fingerprint, SourceProject, SourceTable};
pub(crate) use staging::Staging;
pub use stored_project::{LastLoad, StoredProject};
pub use streamed_table::StreamedTable;
pub use table_load::{RecordChange, TableLoad};
