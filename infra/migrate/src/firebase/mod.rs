//! Migrating a Realtime Database export. `docs/firebase.md` is the manual.
//!
//! One thread streams the file (`reader`) and gathers each channel's nodes (`export`).
//! Workers turn a channel into tables (`rules`), and go on as [`crate::app_lab`] does for any source.
//! `run` joins these, with back-pressure.

mod export;
mod flat;
mod leaves;
mod library;
mod reader;
mod rules;
mod run;
mod selection;
mod sources;
#[cfg(test)]
mod tests;

pub use export::Export;
pub use reader::{Damage, Reader};
pub use run::migrate;
pub use selection::Selection;
pub use sources::Sources;
