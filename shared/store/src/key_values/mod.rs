//! Key-value pairs: an item each, in a generation that the Project item names.
//!
//! Overwriting a key is one conditional update. Adding or removing one also changes the count. A
//! write that meets another joins the project's [queue](crate::queue) of key writes.

mod edit;
mod handle;
mod item;
mod list;
mod populate;
mod queue;
mod write;

pub(crate) use edit::KeyEdit;
pub(crate) use item::KeyValue;
pub(crate) use queue::divert_keys;
pub(crate) use write::{KeyWrite, Operation};
