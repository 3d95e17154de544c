//! Creating, updating and deleting one record: alone if nothing contends, and else in the table's
//! [queue](crate::queue).

mod handle;
mod queue;

pub use handle::Records;
