//! Checking live datasets: fetching their sources, without reaching our own network.

mod api_keys;
mod fetch;
mod guard;
mod links;
mod run;

pub use api_keys::ApiKeys;
pub use fetch::Fetcher;
pub use guard::{Guard, is_public};
pub use run::{Checked, Mode, Run, check_library, check_now};
