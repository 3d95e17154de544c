//! What every source shares: deciding what may be written, writing it, and verifying it.
//!
//! A [`Load`] is one project as its source has it. The [`Loader`] writes whatever differs from the
//! last load, in one transaction. The store's record of that load is the only record of progress, so
//! a run that is killed or given newer data simply starts again from the top. A load whose loss is
//! most of the project must be confirmed, and what any load replaces becomes an undo point.

mod handle;
mod library;
mod load;
mod loss;
mod plan;
mod verify;

pub(crate) use handle::Loaded;
pub use handle::Loader;
pub(crate) use library::Freshness;
pub use load::Load;
pub(crate) use load::RecordDigests;
pub(crate) use loss::Loss;
pub(crate) use plan::Refusal;
pub use plan::Then;
pub(crate) use verify::Difference;
