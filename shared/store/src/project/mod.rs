//! A project: the item that every request reads first, and who may reach its data.

mod allowance;
mod api_key;
mod handle;
mod identity;
mod pinned;
mod rate_limit;
mod registry;
mod rights;
mod rollout;
mod rules;
mod spelling;
mod state;

pub use allowance::{Metering, RateLimits, Site, Usage};
pub use api_key::ApiKey;
pub use handle::{Intent, Project};
pub use identity::{Identity, User};
pub(crate) use pinned::SchemaItem;
pub(crate) use rights::{Rights, RowFilter, Subject, check_graphql};
pub(crate) use rules::Verb;
pub use rules::{Exceptions, Party, Permissions, RuleChanges, Rules, Who};
pub use state::{Backend, Origin, ProjectState, Status};
pub(crate) use state::{KeySet, project_not_found};
