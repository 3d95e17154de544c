//! Bringing an app over from other services: one loader, and a folder for each source.

pub mod files;
pub mod firebase;
pub mod firestore;
pub mod google;
pub mod loader;
mod prices;
pub mod report;
pub mod secrets;
pub mod status;
pub mod tally;
pub mod users;
