//! Undo.
//!
//! Undoing most actions puts back the heads and keys that its undo point kept. A column action or a
//! restore is instead *reversed* on the table as it now is, which keeps what has been written since.

mod handle;
mod merge;
mod reverse;

pub use merge::Versions;
