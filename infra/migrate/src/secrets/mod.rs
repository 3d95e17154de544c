//! Copying the latest version of each secret from Secret Manager to Parameter Store. No value is
//! ever part of a note or an error.

mod manager;
mod parameters;
mod run;

pub use manager::Project;
pub use parameters::Prefix;
pub use run::Migration;
