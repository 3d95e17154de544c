//! A student reads which value is wrong and how, and never a parser's words.

use datablock_functions::api;
use datablock_functions::http::{Caller, Role, Route};
use datablock_tests::{Answer, Client, Stack};
use serde_json::{Value, json};

use super::{example, message, send_body, send_query};

const PARSERS_WORDS: &[&str] = &[
    " at line ",
    "EOF",
    "cannot be read",
    "did not match",
    "duplicate field",
    "expected",
    "hex escape",
    "invalid ",
    "missing field",
    "out of range",
    "provided string",
    "recursion limit",
    "surrogate",
    "trailing characters",
    "unknown field",
    "unknown variant",
];

fn caller(owner: &Client, route: &str) -> Client {
    let is_librarians = |it: &Route| it.name == route && it.caller == Caller::Librarian;
    if api::routes().any(is_librarians) { owner.acting_as(Role::Librarian) } else { owner.clone() }
}

#[tokio::test]
async fn a_message_says_which_value_is_wrong_and_how() {
    let owner = Stack::start().await.project().await;
    let record = |json: &str| json!({"table_name": "t", "record_json": json}).to_string();
    let value = |json: &str| json!({"key": "k", "value": json}).to_string();
    let query = |fields: &str| format!(r#"{{"table_name": "t", {fields}}}"#);
    let change = |fields: &str| format!(r#"{{"name": "d", {fields}}}"#);
    let source = |fields: &str| {
        change(&format!(r#""action": "set_source", "source": {{"urls": [], {fields}}}"#))
    };
    #[rustfmt::skip]
    let cases = [
        ("create_record", r#"{"record_json": "{}"}"#.into(), "The table's name (table_name) is missing. A value that is undefined, or a function, is never sent."),
        ("create_record", r#"{"table_name": "t"}"#.into(), "The record (record_json) is missing."),
        ("create_record", r#"{"table_name": null}"#.into(), "The table's name (table_name) must be a string, a number or a boolean, not null (which is also how NaN"),
        ("create_record", record(r#""Rex""#), r#"The record must be an object, not the string "Rex"."#),
        ("create_record", record("[1]"), "The record must be an object, not a list."),
        ("create_record", record("7"), "The record must be an object, not the number 7."),
        ("create_record", record(r#"{"pet": "\ud83d"}"#), r#""pet" in the record holds half of an emoji"#),
        ("create_record", record(r#"{"\udc36": 1}"#), "The record has a name that holds half of an emoji"),
        ("create_record", record(r#"{"n": 1e999}"#), r#""n" in the record holds a number that is too large."#),
        ("create_record", record("{name: 1}"), r#"The record is not valid JSON: line 1 goes wrong at "name: 1}"."#),
        ("delete_record", query(r#""record_id": {}"#), "The record's id (record_id) must be a number or a string, not an object."),
        ("set_key_value", r#"{"key": "k"}"#.into(), "The value is missing."),
        ("set_key_value", r#"{"key": "\ud83d", "value": "1"}"#.into(), "The key holds half of an emoji"),
        ("set_key_value", r#"{"key": "a", "key": "b"}"#.into(), "The key is given twice."),
        ("set_key_value", r#"{"key": "#.into(), "The body is not valid JSON: it ends too soon."),
        ("set_key_value", value("undefined"), "The value is undefined, which JSON cannot hold."),
        ("set_key_value", value(""), "The value is empty."),
        ("populate_tables", json!({"tables_json": r#"{"t": {}}"#}).to_string(), r#"The starter table "t" must be a list, not an object."#),
        ("coerce_column", query(r#""column_name": "c", "column_type": 5"#), r#"The parameter "column_type" must be "string", "number" or "boolean", not the number 5."#),
        ("query_records", query(r#""limit": 1.5"#), r#"The parameter "limit" must be a whole number from 1 to 20000, not the number 1.5."#),
        ("query_records", query(r#""where": [["a", "="]]"#), r#"Item 1 of the parameter "where" must have 3 items, not 2."#),
        ("query_records", query(r#""where": [["a", "~", 1]]"#), r#"Item 2 of item 1 of the parameter "where" must be "=", "!=", "#),
        ("change_dataset", change(r#""action": "burn""#), r#"The parameter "action" must be "rollback", "approve", "#),
        ("change_dataset", source(r#""every": "1d", "url": 1"#), r#""url" in the parameter "source" is not a field that it can have."#),
        ("change_dataset", source(r#""every": "often""#), "The body is wrong: a period is like 30m, 6h or 1d."),
    ];
    for (route, body, expected) in cases {
        let answer = send_body(&caller(&owner, route), route, &body).await;
        assert_eq!(answer.status, 400, "{body}");
        assert!(message(&answer).starts_with(expected), "{body}: {}", message(&answer));
    }
    #[rustfmt::skip]
    let queries = [
        ("read_records", "", "The table's name (table_name) is missing."),
        ("read_records", "table_name=5&is_shared_table=undefined", r#"The parameter "is_shared_table" must be a boolean, not the string "undefined"."#),
        ("read_records", "table_name=%FF", "The query is not UTF-8 text."),
        ("diff_dataset", "name=d&to=last", r#"The parameter "to" is wrong: a version is a number or `draft`."#),
    ];
    for (route, query, expected) in queries {
        let said = message(&send_query(&caller(&owner, route), route, query).await);
        assert!(said.starts_with(expected), "{query}: {said}");
    }
}

#[track_caller]
fn assert_plain(answer: &Answer, route: &str, sent: &str) {
    // A request's id is random, and can spell a short word.
    let reply = answer.text().split(r#","request_id":"#).next().unwrap().to_owned();
    assert!(answer.status < 500, "{route} {sent:.200}: {reply}");
    let is_refusal = answer.status != 200 || reply.contains(r#""errors""#);
    let found = PARSERS_WORDS.iter().find(|words| is_refusal && reply.contains(*words));
    assert_eq!(found, None, "{route} {sent:.200}: {reply}");
}

/// JSON of every type, and text that is nearly JSON.
fn odd_values() -> Vec<String> {
    let plain = [
        "null",
        "true",
        "-1",
        "1.5",
        "1e999",
        r#""x""#,
        r#""\ud83d""#,
        r#""\udc36""#,
        "[]",
        "[[]]",
        "[1,]",
        "{}",
        r#"{"a":1}"#,
        r#"{"\ud83d":1}"#,
        r#"{"a":[{"\ud83d":1}]}"#,
        r#"{"a":[{"b":"\ud83d"}]}"#,
        "NaN",
        "{",
        "1 2",
        "",
    ];
    let deep = "[".repeat(200) + &"]".repeat(200);
    plain.map(str::to_owned).into_iter().chain([format!(r#"{{"a":{deep}}}"#), deep]).collect()
}

#[tokio::test]
async fn no_parameter_of_any_route_is_refused_in_a_parsers_words() {
    let stack = Stack::start().await;
    let description = datablock_tests::openapi();
    for route in api::routes().filter(|route| route.caller != Caller::Admin) {
        let client = caller(&stack.project().await, route.name);
        let operation = &description["paths"][route.path][route.method.as_str().to_lowercase()];
        let (query, body) = example(route.name);
        let in_body = &operation["requestBody"]["content"]["application/json"]["schema"];
        for (name, _) in in_body["properties"].as_object().into_iter().flatten() {
            let mut params: Value = body.parse().unwrap();
            params[name] = json!("@");
            // Each is tried as it is, and as JSON in a string.
            for odd in odd_values().into_iter().flat_map(|odd| [json!(odd).to_string(), odd]) {
                let sent = params.to_string().replace(r#""@""#, &odd);
                assert_plain(&send_body(&client, route.name, &sent).await, route.name, &sent);
            }
        }
        let parameters = operation["parameters"].as_array().unwrap().iter();
        for name in parameters.filter(|it| it["in"] == "query").filter_map(|it| it["name"].as_str())
        {
            let others: Vec<_> = query.split('&').filter(|pair| !pair.starts_with(name)).collect();
            for odd in ["", "x", "-1", "1.5", "1e999", "99999999999999999999", "%ED%A0%BD"] {
                let sent = format!("{}&{name}={odd}", others.join("&"));
                assert_plain(&send_query(&client, route.name, &sent).await, route.name, &sent);
            }
        }
    }
}
