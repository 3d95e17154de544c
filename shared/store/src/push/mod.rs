//! Who subscribes to what, and what each is to be told.
//!
//! The table's stream is only a hint. A [`Delivery`] reads the changes after each subscription's cursor,
//! under its subscriber's rights, so a stream record that is late or repeated does no harm.
//!
//! The stream wakes a function only for items that have, or just had, the *mark* `watched`, whose value
//! names the project. A [`Watcher`] has it while it subscribes to anything. Each delivery puts it on the
//! Project item and on the heads that are subscribed to, and takes it off the others. So a write that
//! loses a mark, or brings an old one back, itself causes the delivery that puts that right.

mod connection;
mod delivery;
mod marks;
mod progress;
mod watcher;

pub use connection::Connection;
pub use delivery::{Delivery, News};
pub use marks::{Hint, KEY_MARK, MARK};
pub use watcher::{Subscriber, Subscription, Topic, Watcher};
