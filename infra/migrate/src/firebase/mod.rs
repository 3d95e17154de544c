//! Migrating a Realtime Database export. `docs/firebase.md` is the manual.
//!
//! One thread streams the file (`input`, `reader`) and gathers each channel's nodes (`export`).
//! Workers turn a channel into tables (`rules`) and match them against the `library`. The `job`
//! then estimates, loads or verifies the project. `run` joins these, with back-pressure.

mod escapes;
mod export;
mod flat;
mod input;
mod job;
mod leaves;
mod library;
mod prepare;
mod project;
mod reader;
mod rules;
mod run;
mod selection;
mod sources;
mod summary;
#[cfg(test)]
mod tests;

pub use export::Export;
pub use job::Job;
pub use reader::{Damage, Reader};
pub use run::migrate;
pub use selection::{Selection, Shard};
pub use sources::{Confirmed, Sources};
pub use summary::Summary;
