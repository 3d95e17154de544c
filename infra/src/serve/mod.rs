//! The local server: API Gateway, the bucket, the scheduler and a demo, in one process.

pub mod bucket;
pub mod connections;
pub mod demo;
mod event;
mod gateway;
pub mod origins;
pub mod schedule;

pub use event::{event, path_parameters};
pub use gateway::Gateway;
