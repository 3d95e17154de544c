//! Bringing projects over from other databases: one loader, and a folder for each source.

pub mod firebase;
pub mod firestore;
pub mod loader;
pub mod report;
