//! What the data browser and the client ask of the server.

mod answers;
mod charts;
mod cleaning;
mod comparing;
mod conversion;
mod pages;
mod preview;
mod queries;
mod replies;
mod spellings;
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

fn ids(page: &Value) -> Vec<u64> {
    page["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["id"].as_u64().unwrap())
        .collect()
}

async fn matching(client: &Client, query: Value) -> Vec<u64> {
    ids(&client.ok("query_records", on_t(query)).await)
}

async fn chart(client: &Client, params: Value) -> Value {
    client.ok("draw_chart", on_t(params)).await
}

/// A chart's figures without their header, as `a b; c d`.
fn figures(chart: &Value) -> String {
    let rows: Vec<Vec<String>> = serde_json::from_value(chart["figures"].clone()).unwrap();
    rows[1..].iter().map(|row| row.join(" ")).collect::<Vec<_>>().join("; ")
}

async fn graphql(client: &Client, query: &str, variables: Value) -> Value {
    client.ok("graphql", json!({"query": query, "variables": variables})).await
}
