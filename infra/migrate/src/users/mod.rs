//! Loading what `firebase auth:export` wrote, as the accounts that the sign-in stack lets in. No
//! hash is ever part of a note or an error.

mod config;
mod export;
mod load;
mod members;
mod summary;

pub use config::read_hash_config;
pub use export::Export;
pub use load::Migration;
pub use summary::Summary;
