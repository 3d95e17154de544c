//! Several writes to records and keys, applied in one transaction or not at all.
//!
//! A batch that meets another write joins its project's [queue](crate::queue) of batches, where
//! many share a commit.

mod decide;
mod handle;
mod plan;
