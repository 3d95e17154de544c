//! What is stored about a dataset.

mod dataset_state;
mod listing;
mod status;
mod troubles;
mod version;

pub use dataset_state::{DatasetState, Summary};
pub use listing::Listing;
pub use status::{Check, Outcome};
pub(crate) use status::{DatasetStatus, Draft, DraftSummary, HeldDraft, Validator};
pub(crate) use version::Version;
pub use version::{Origin, VersionName};
