//! How one table is stored and read.
//!
//! A table is an immutable *snapshot*, an *overlay* of the records written since, and one small
//! *head* that points to both. An [`Edit`] changes the head and the overlay in one transaction.
//! Anything that changes many rows writes a new *generation* instead: see [`crate::commit`].

mod change_log;
mod edit;
mod encoded;
pub(crate) mod folds;
mod handle;
mod head;
pub(crate) mod history;
mod lookup;
mod merge;
mod metadata;
mod overlay;
mod parent;
mod questions;
mod reading;
mod scan;
mod shapes;
mod view;
mod visible;

pub use change_log::Change;
pub(crate) use change_log::ChangeKind;
pub(crate) use edit::Edit;
pub use encoded::EncodedTable;
pub(crate) use encoded::StagedTable;
pub(crate) use handle::Tables;
pub use handle::{Listed, Table};
pub(crate) use head::{Base, Head, NewTable};
pub use history::MAX_HISTORY_BYTES;
pub(crate) use lookup::TableLookup;
pub(crate) use metadata::TableMetadata;
pub(crate) use overlay::{Entry, Overlay, RecordItem, changed_ids};
pub(crate) use parent::{Parent, Rename, Revived, Step};
pub use reading::Batches;
pub use view::{Rows, Select, TableView};
