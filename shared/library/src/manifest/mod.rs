//! The manifest: one JSON document that sorts datasets into categories and describes them.

mod document;
mod handle;

pub use document::{EMPTY_MANIFEST, Manifest};
