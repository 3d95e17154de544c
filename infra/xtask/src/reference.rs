//! The tables of the manual's reference pages.

use datablock_functions::api;
use datablock_functions::http::Route;
use datablock_model::limits;
use datablock_model::limits::{Amount, Limit};
use serde_json::{Value, json};

pub(crate) fn routes(description: &Value) -> String {
    let row = |route: &Route| {
        let operation = &description["paths"][route.path][route.method.as_str().to_lowercase()];
        let path = route.path.trim_start_matches("/datablock_storage/{channel_id}/");
        let caller = format!("{:?}", route.caller).to_lowercase();
        format!(
            "| {} `{path}` | {caller} | {} | {} |\n",
            route.method,
            parameters(operation),
            route.summary
        )
    };
    let rows: String = api::routes().map(row).collect();
    format!("| Route | Caller | Parameters | Does |\n| --- | --- | --- | --- |\n{rows}")
}

pub(crate) fn limits() -> String {
    let mut table =
        "| What | Limit | Past it | In the code |\n| --- | ---: | --- | --- |\n".to_owned();
    for area in limits::ALL.chunk_by(|a, b| a.area == b.area) {
        table += &format!("| **{}** | | | |\n", area[0].area);
        for Limit { name, subject, amount, outcome, .. } in area {
            table += &format!("| {subject} | {} | {outcome} | `{name}` |\n", spell(amount));
        }
    }
    table
}

fn parameters(operation: &Value) -> String {
    let all = operation["parameters"].as_array().into_iter().flatten();
    let in_query = all
        .filter(|it| it["in"] == "query")
        .map(|it| (it["name"].as_str().unwrap_or_default(), it["required"] == true));
    let body = &operation["requestBody"]["content"]["application/json"]["schema"];
    let is_required =
        |name| body["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
    let in_body = body["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| (name.as_str(), is_required(name)));
    let named = |(name, is_required)| format!("`{name}`{}", if is_required { "" } else { "?" });
    Vec::from_iter(in_query.chain(in_body).map(named)).join(", ")
}

fn spell(amount: &Amount) -> String {
    match *amount {
        Amount::Count(count) => with_commas(count),
        Amount::Bytes(bytes) if bytes.is_multiple_of(1 << 20) => format!("{} MB", bytes >> 20),
        // A small size may be met to the byte, so it is given in bytes.
        Amount::Bytes(bytes) if bytes.is_multiple_of(1 << 10) && bytes > 4096 => {
            format!("{} KB", bytes >> 10)
        }
        Amount::Bytes(bytes) => format!("{} bytes", with_commas(bytes)),
        Amount::Time(time) => format!("{} s", time.as_secs()),
    }
}

fn with_commas(number: u128) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1_000), number % 1_000),
    }
}
