//! Datablock's data in memory: records, cells, names, limits, queries and the snapshot format.
//! Nothing here does I/O.

pub mod batch;
mod channel;
pub mod cleaning;
mod column;
mod deadline;
mod digest;
mod error;
pub mod foreign_key;
mod grid;
pub mod json;
pub mod limits;
mod name;
pub mod query;
mod record;
pub mod schema;
pub mod snapshot;
pub mod time;
pub mod typed;

pub use channel::Channel;
pub use column::{Column, ColumnBuilder};
pub use deadline::Deadline;
pub use digest::{ChannelDigest, ContentDigest, Digest, Generation, NameDigest};
pub use error::{Error, Kind, Result, quoted};
pub use grid::{Grid, GridBuilder, Rest};
pub use name::{Name, unpadded};
pub use record::{ID, Record};
pub use typed::{ColumnType, Conversion};
