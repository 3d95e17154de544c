//! The change feed. It is read from the recent changes that a table's head lists, so it adds nothing
//! to a write, and a poll that finds no news is one trip.

mod cursor;
mod feed;
mod visible;

pub use cursor::Cursor;
pub(crate) use cursor::Position;
pub(crate) use feed::Feed;
pub use feed::{Changes, Event, EventKind};
