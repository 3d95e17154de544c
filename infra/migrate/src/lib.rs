//! Moving data between Datablock and other services: one loader, and a folder for each source.

pub mod app_lab;
mod cells;
pub mod files;
pub mod firebase;
pub mod firestore;
pub mod google;
mod input;
pub mod loader;
pub mod mysql;
mod prices;
mod progress;
pub mod project_file;
pub mod report;
pub mod secrets;
pub mod status;
pub mod tally;
pub mod users;
