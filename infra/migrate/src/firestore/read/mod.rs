//! Bringing the mirror up to date: a scan of everything at one read time, over REST, and from there
//! a listener, over gRPC.

mod listener;
mod proto;
mod queries;
mod scan;
mod source;
mod stream;
mod value;

pub(super) use listener::Listener;
pub(super) use source::Source;
