//! A student may name a table, column or key by a number or a boolean.

use datablock_functions::api;
use datablock_tests::Stack;
use serde_json::{Value, json};

use super::{example, send_body};

#[tokio::test]
async fn a_name_in_a_body_is_the_text_that_javascript_puts_in_a_query() {
    let stack = Stack::start().await;
    for (sent, text) in [
        ("5", "5"),
        ("5.0", "5"),
        ("-0.5", "-0.5"),
        ("1e21", "1e+21"),
        ("-0", "0"),
        ("true", "true"),
    ] {
        let owner = stack.project().await;
        for (route, params) in [
            ("create_record", r#""table_name": @, "record_json": "{\"old\": 1}""#),
            ("rename_column", r#""table_name": @, "old_column_name": "old", "new_column_name": @"#),
            ("coerce_column", r#""table_name": @, "column_name": @, "column_type": "string""#),
            ("set_key_value", r#""key": @, "value": "2""#),
        ] {
            send_body(&owner, route, &format!("{{{}}}", params.replace('@', sent))).await.ok();
        }
        assert_eq!(owner.ok("get_table_names", json!({})).await, json!([text]));
        let column = json!({"table_name": text, "column_name": text});
        assert_eq!(owner.ok("get_column", column).await, json!(["1"]));
        assert_eq!(owner.ok("get_key_value", json!({"key": text})).await, 2);
    }
}

#[tokio::test]
async fn text_that_looks_like_a_number_stays_as_it_is() {
    let owner = Stack::start().await.project().await;
    owner.ok("create_table", json!({"table_name": "5.0"})).await;
    assert_eq!(owner.ok("read_records", json!({"table_name": "5.0"})).await, json!([]));
    assert_eq!(owner.refused("read_records", json!({"table_name": 5})).await, "TABLE_NOT_FOUND");
}

#[tokio::test]
async fn every_route_takes_a_number_for_a_tables_name() {
    let stack = Stack::start().await;
    let mut tried = 0;
    for route in api::routes() {
        let mut params: Value = example(route.name).1.parse().unwrap_or_default();
        if params.get("table_name").is_none() {
            continue;
        }
        let mut replies = Vec::new();
        for name in [json!(5), json!("5")] {
            let owner = stack.project().await;
            let csv = "name,age\nRex,3\nTom,5";
            owner.ok("import_csv", json!({"table_name": "5", "table_data_csv": csv})).await;
            params["table_name"] = name;
            let answer = send_body(&owner, route.name, &params.to_string()).await;
            let reply =
                if answer.status == 200 { answer.json() } else { answer.json()["msg"].take() };
            replies.push((answer.status, reply));
        }
        assert_eq!(replies[0], replies[1], "{}", route.name);
        tried += 1;
    }
    assert!(tried >= 14, "only {tried} routes were tried");
}
