//! Tests through the gateway and the real SDK, on the embedded engine or on any endpoint given in
//! `AWS_ENDPOINT_URL_DYNAMODB`.

mod access;
mod app_lab;
mod audit;
mod batches;
mod big;
mod browsing;
mod budgets;
mod copies;
mod deployment;
mod history;
mod http;
mod library;
mod migration;
mod proportion;
mod push;
mod related;
mod releases;
mod socket;
mod tables;
