//! A conversion or an increment loses nothing, or is refused.

use super::*;

const LONG: u64 = 9_007_199_254_740_993;

fn to(column_type: &str) -> Value {
    on_t(json!({"column_name": "v", "column_type": column_type}))
}

async fn cells(client: &Client) -> Value {
    client.ok("get_column", on_t(json!({"column_name": "v"}))).await
}

#[tokio::test]
async fn blanks_stay_blank_and_an_undo_brings_every_spelling_back() {
    for (before, column_type, after) in [
        (json!([14, null]), "string", json!(["14", null])),
        (json!(["1,000", "", "NA"]), "number", json!([1000, null, null])),
        (json!(["1.000", "12,5", "1,000"]), "number", json!([1000, 12.5, 1])),
        (json!(["TRUE"]), "boolean", json!([true])),
        (json!([" False", "N/A", null]), "boolean", json!([false, null, null])),
        (json!([LONG.to_string(), LONG]), "number", json!([LONG, LONG])),
        (json!([LONG]), "string", json!([LONG.to_string()])),
    ] {
        let client = project_with_column(before.as_array().unwrap().clone()).await;
        let done = client.call("coerce_column", to(column_type)).await;
        assert_eq!((done.ok(), cells(&client).await), (json!(true), after));
        // With a write in between, the undo works the conversion out again.
        write(&client, "create_record", 0, "later").await;
        client.ok("undo", json!({"id": done.header("undo-point").unwrap()})).await;
        let mut expected = before;
        expected.as_array_mut().unwrap().push("later".into());
        assert_eq!(cells(&client).await, expected);
    }
}

#[tokio::test]
async fn cells_that_do_not_fit_refuse_it_until_they_may_be_blanked() {
    let before = json!(["1", "3kg", "NA", "123456789012345678901"]);
    let client = project_with_column(before.as_array().unwrap().clone()).await;
    assert_eq!(client.refused("coerce_column", to("number")).await, "CANNOT_CONVERT_COLUMN_TYPE");
    let listed = json!([{"id": 2, "value": before[1]}, {"id": 4, "value": before[3]}]);
    assert_eq!(
        client.ok("preview_conversion", to("number")).await,
        json!({"total": 2, "cells": listed})
    );
    assert_eq!(cells(&client).await, before);

    let mut agreed = to("number");
    agreed["blank_misfits"] = true.into();
    let done = client.call("coerce_column", agreed).await;
    assert_eq!(cells(&client).await, json!([1, null, null, null]));
    client.ok("undo", json!({"id": done.header("undo-point").unwrap()})).await;
    assert_eq!(cells(&client).await, before);
}

#[tokio::test]
async fn an_import_as_numbers_keeps_every_digit() {
    let client = Stack::start().await.project().await;
    let file = json!({"table_data_csv": format!("v\n{LONG}"), "column_types": {"v": "number"}});
    client.ok("import_csv", on_t(file)).await;
    assert_eq!(cells(&client).await, json!([LONG]));
}

#[tokio::test]
async fn an_increment_keeps_every_digit_or_is_refused() {
    let client = Stack::start().await.project().await;
    for (old, by, sum) in [
        (json!(LONG), json!(2), Some(json!(LONG + 2))),
        (json!(LONG - 1), json!(1.0), Some(json!(LONG))),
        (json!(0), json!(LONG), Some(json!(LONG))),
        (json!(0.5), json!(1), Some(json!(1.5))),
        (json!(LONG), json!(0.5), None),
        (json!(0.5), json!(LONG), None),
        (json!(u64::MAX), json!(1), None),
    ] {
        client.ok("set_key_value", json!({"key": "k", "value": old})).await;
        let answer = client.call("increment_key_value", json!({"key": "k", "by": by})).await;
        assert_eq!(answer.status, if sum.is_some() { 200 } else { 400 }, "{old} + {by}");
        assert_eq!(client.ok("get_key_value", json!({"key": "k"})).await, sum.unwrap_or(old));
    }
}
