//! Moving Firebase's users into a Cognito pool, each as they first sign in.
//!
//! `datablock migrate users` stores an *account* for each. It *waits* until its user is in the pool,
//! and has then *moved*, which leaves of it only what keeps it from being loaded again.

mod account;
mod password;
mod pool;
mod triggers;

pub use account::{Account, Accounts, Profile};
pub use password::{HashConfig, PasswordHash};
pub use pool::{Member, Pool};
pub use triggers::Triggers;
