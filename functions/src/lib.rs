//! Datablock's Lambda functions: one for each route, and the scheduled ones.
//!
//! A request goes through [`http`] to its handler in [`api`], which calls the store or the library.
//! The same code runs in Lambda and in `datablock serve`.

pub mod api;
mod charts;
pub mod env;
pub mod events;
mod graphql;
pub mod http;
pub mod lambda;
pub mod permissions;
