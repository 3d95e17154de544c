//! A project's data as one JSON document.

use anyhow::Result;
use datablock_model::{Channel, ID};
use datablock_store::project::ProjectState;
use datablock_store::{Select, Store};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Serialize)]
struct Export<'a> {
    channel: &'a Channel,
    /// The records alone would lose the columns' order, and those that are empty.
    columns: IndexMap<String, Vec<String>>,
    tables: IndexMap<String, Box<RawValue>>,
    key_values: IndexMap<String, Box<RawValue>>,
}

pub(super) async fn json(store: &Store, state: &ProjectState) -> Result<String> {
    let project = store.project_as_operator(state.channel.digest());
    let (mut columns, mut tables, mut key_values) =
        <(IndexMap<_, _>, IndexMap<_, _>, IndexMap<_, _>)>::default();
    for table in project.tables().open_all().await? {
        let grid = table.read(Select::All).await?.grid;
        let names = [ID.to_owned()].into_iter().chain(grid.columns.keys().cloned());
        columns.insert(table.name().to_owned(), names.collect());
        tables.insert(table.name().to_owned(), RawValue::from_string(grid.to_json())?);
    }
    for (key, value) in project.keys().all().await? {
        key_values.insert(key, RawValue::from_string(value)?);
    }
    Ok(serde_json::to_string(&Export { channel: &state.channel, columns, tables, key_values })?)
}
