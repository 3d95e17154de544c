//! Creating, updating and deleting one record: alone if nothing contends, and else in the table's
//! [queue](crate::queue).

pub(crate) mod checks;
mod handle;
mod queue;

pub use handle::Records;
pub(crate) use queue::divert_table;
