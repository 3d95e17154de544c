//! A project's API in GraphQL, on its pinned schema or on one inferred from its data.
//!
//! The tables and columns that an operation names are read before it runs, as its caller may see them.
//! So no field waits for the database, and a query costs the same however many rows and links it follows.

mod aggregates;
mod bounds;
mod conditions;
mod execute;
mod fields;
mod links;
mod lists;
mod mentions;
mod mutations;
mod names;
mod objects;
mod outline;
mod request;
mod schema;
mod source;
mod subscriptions;

pub(crate) use execute::{Response, execute, render, subscribe};
pub(crate) use request::Request;
pub(crate) use subscriptions::Change;
