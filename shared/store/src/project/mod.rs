//! A project: the item that every request reads first, and who may reach its data.

mod allowance;
mod handle;
mod rate_limit;
mod registry;
mod rollout;
mod rules;
mod state;

pub use allowance::{Allowance, RateLimits, Spender, Usage};
pub use handle::Project;
pub use rules::{PermissionChanges, Rules, Visitor};
pub(crate) use rules::{Rights, Verb};
pub(crate) use state::KeySet;
pub use state::{Backend, Origin, ProjectState, Status};
