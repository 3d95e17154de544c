//! What the data browser and the client ask of the server.

mod charts;
mod pages;
mod preview;
mod queries;
mod replies;
mod staleness;
mod updates;

use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

async fn project_with(records: Value) -> Client {
    let client = Stack::start().await.project().await;
    client.ok("populate_tables", json!({"tables_json": {"t": records}})).await;
    client
}

async fn project_with_column(cells: impl IntoIterator<Item = impl Into<Value>>) -> Client {
    project_with(cells.into_iter().map(|cell| json!({"v": cell.into()})).collect()).await
}

fn on_t(mut params: Value) -> Value {
    params["table_name"] = "t".into();
    params
}

async fn write(client: &Client, action: &str, id: u64, v: impl Into<Value>) -> Value {
    client.ok(action, on_t(json!({"record_id": id, "record_json": {"v": v.into()}}))).await
}

async fn import(client: &Client, csv: &str) {
    client.ok("import_csv", on_t(json!({"table_data_csv": csv}))).await;
}
