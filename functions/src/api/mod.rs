//! A file for each resource: its routes, and their handlers. A handler takes typed parameters, calls
//! the store or the library, and makes a reply.

pub mod access;
pub mod admin;
pub mod batches;
pub mod changes;
pub mod charts;
pub mod cleaning;
pub mod columns;
pub mod csv;
pub mod datasets;
pub mod files;
pub mod graphql;
pub mod history;
pub mod key_values;
pub mod manifest;
pub mod nested;
pub mod openapi;
pub mod pages;
mod params;
pub mod project;
pub mod queries;
pub mod records;
pub mod schema;
pub mod tables;
pub mod undo;

use crate::http::{Endpoint, Route};

/// In the order of the API reference.
pub fn endpoints() -> impl Iterator<Item = &'static Endpoint> {
    let files = [
        key_values::ENDPOINTS,
        records::ENDPOINTS,
        batches::ENDPOINTS,
        columns::ENDPOINTS,
        cleaning::ENDPOINTS,
        tables::ENDPOINTS,
        csv::ENDPOINTS,
        files::ENDPOINTS,
        project::ENDPOINTS,
        access::ENDPOINTS,
        undo::ENDPOINTS,
        history::ENDPOINTS,
        queries::ENDPOINTS,
        changes::ENDPOINTS,
        charts::ENDPOINTS,
        pages::ENDPOINTS,
        nested::ENDPOINTS,
        graphql::ENDPOINTS,
        schema::ENDPOINTS,
        manifest::ENDPOINTS,
        datasets::ENDPOINTS,
        admin::ENDPOINTS,
        openapi::ENDPOINTS,
    ];
    files.into_iter().flatten().copied()
}

pub fn routes() -> impl Iterator<Item = &'static Route> {
    endpoints().map(|endpoint| &endpoint.route)
}
