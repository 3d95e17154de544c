//! Migrating from the four MySQL tables of Code.org's own backend, and the way back to them.
//! `docs/mysql.md` is the manual.

mod channels;
mod dump;
mod library;
mod run;
mod server;
mod snapshot;

pub use channels::Channels;
pub use dump::dump;
pub use run::Migration;
pub use server::Server;
