//! What every route does alike with a request's body and a reply's headers.

use std::io::Write;

use axum::http::Request;
use datablock_functions::api;
use datablock_functions::http::{Caller, Input, Role};
use datablock_functions::permissions::Action;
use datablock_model::limits::{MAX_BODY_BYTES, MAX_UPLOAD_BYTES};
use datablock_tests::{Client, Stack};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn with_body(client: &Client, route: &str, body: Vec<u8>) -> Request<Vec<u8>> {
    client
        .request(
            route,
            &datablock_tests::taken_by(route, json!({"name": "dataset", "table_name": "t"})),
        )
        .map(|_| body)
}

/// Each route that takes a body, with a caller that it lets in.
async fn routes_with_a_body() -> Vec<(&'static str, Input, Client)> {
    let owner = Stack::start().await.project().await;
    owner.ok("set_access", json!({"graphql": "group:iam"})).await;
    let client = |caller| match caller {
        Caller::Librarian => owner.acting_as(Role::Librarian),
        Caller::Admin => owner.acting_as(Role::Admin),
        Caller::Iam => owner.signed_by("arn:aws:iam::123456789012:user/app"),
        Caller::Anyone | Caller::Graphql | Caller::Owner => owner.clone(),
    };
    let routes = api::routes().filter(|route| route.input != Input::Query);
    routes.map(|route| (route.name, route.input, client(route.caller))).collect()
}

#[tokio::test]
async fn a_body_that_inflates_without_end_is_refused() {
    // Gzip members can be joined, so this is 4 GB of spaces in 4 MB.
    let endless = gzip(&vec![b' '; 1 << 20]).repeat(4_000);
    let mut tried = Vec::new();
    for (route, input, client) in routes_with_a_body().await {
        if tried.contains(&input) {
            continue;
        }
        tried.push(input);
        let mut request = with_body(&client, route, endless.clone());
        request.headers_mut().insert("content-encoding", "gzip".parse().unwrap());
        let answer = client.stack.send(request).await;
        assert_eq!((answer.status, &*answer.reason()), (413, "BODY_TOO_LARGE"), "{route}");
        let limit = if input == Input::Json { MAX_BODY_BYTES } else { MAX_UPLOAD_BYTES };
        assert!(answer.text().contains(&limit.to_string()), "{}", answer.text());
    }
    assert_eq!(tried.len(), 4);
}

#[tokio::test]
async fn a_malformed_body_is_refused_by_every_route() {
    let deep = "[".repeat(200_000);
    let bodies = [
        deep.clone().into_bytes(),
        format!(r#"{{"key": {deep}"#).into_bytes(),
        format!(r#"{{"unknown": {deep}"#).into_bytes(),
        br#"{"table_name": "\ud800"}"#.to_vec(),
        b"{\"table_name\": \"\xff\"}".to_vec(),
        b"[]".to_vec(),
        b"{} {}".to_vec(),
    ];
    for (route, input, client) in routes_with_a_body().await {
        for body in bodies.iter().filter(|_| input != Input::File) {
            let answer = client.stack.send(with_body(&client, route, body.clone())).await;
            assert_eq!((answer.status, &*answer.reason()), (400, "BAD_REQUEST"), "{route}");
            assert!(answer.sent.len() < 1_000, "{route} repeats its input");
        }
    }
}

#[tokio::test]
async fn deep_nesting_inside_a_string_is_refused() {
    let client = Stack::start().await.project().await;
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (route, params) in [
        ("set_key_value", json!({"key": "k", "value": deep})),
        ("create_record", json!({"table_name": "t", "record_json": format!(r#"{{"a":{deep}}}"#)})),
        ("populate_key_values", json!({"key_values_json": format!(r#"{{"a":{deep}}}"#)})),
        ("populate_tables", json!({"tables_json": format!(r#"{{"t":[{{"a":{deep}}}]}}"#)})),
    ] {
        let answer = client.stack.send(with_body(&client, route, params.to_string().into())).await;
        assert_eq!(answer.status, 400, "{route}");
        assert!(answer.text().contains("nested too deeply"), "{}", answer.text());
    }
    assert_eq!(client.ok("project_has_data", json!({})).await, false);
}

#[tokio::test]
async fn a_tables_name_stays_text_in_a_header() {
    let client = Stack::start().await.project().await;
    let table = json!({"table_name": "a\"b\r\nSet-Cookie: c/é"});
    client.ok("create_table", table.clone()).await;
    let answer = client.call("export_csv", table).await;
    assert_eq!(
        answer.header("content-disposition").unwrap(),
        "attachment; filename=\"a_b__Set-Cookie: c__.csv\"; \
         filename*=UTF-8''a%22b%0D%0ASet%2DCookie%3A%20c%2F%C3%A9%2Ecsv"
    );
}

#[test]
fn the_description_has_every_route() {
    let description = datablock_tests::openapi();
    for route in api::routes() {
        let operation = &description["paths"][route.path][route.method.as_str().to_lowercase()];
        assert_eq!(operation["operationId"], route.name);
    }
}

#[test]
fn a_route_that_reads_is_granted_no_action_that_writes() {
    for route in api::routes().filter(|route| !route.writes()) {
        let reads = [Action::BatchGetItem, Action::Query, Action::QueryIndex];
        assert!(route.uses.iter().all(|action| reads.contains(action)), "{}", route.name);
    }
}
