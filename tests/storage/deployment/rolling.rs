//! During a rolling deploy, this release rewrites items that a newer one has added fields to.

use std::collections::BTreeMap;

use datablock_dynamo::Key;
use datablock_model::NameDigest;
use datablock_store::schema::{index, key};
use datablock_tests::{Client, Stack, taken_by};
use serde_json::json;
use serde_value::Value;

type Fields = BTreeMap<String, Value>;

/// One of each type that DynamoDB has and we use.
fn newer_fields() -> Fields {
    let nested = json!({"list": [1, "two", null, -3, 0.5], "flag": true});
    Fields::from([
        ("newer_bytes".to_owned(), Value::Bytes(vec![0, 255, 7])),
        ("newer_number".to_owned(), Value::U64(u64::MAX)),
        ("newer_map".to_owned(), serde_value::to_value(nested).unwrap()),
    ])
}

async fn stored(client: &Client, key: &Key) -> Fields {
    client.stack.store.db.get(key.clone()).await.unwrap().unwrap()
}

async fn edit(client: &Client, key: &Key, change: impl FnOnce(&mut Fields)) {
    let mut fields = stored(client, key).await;
    change(&mut fields);
    let item = index::item(key.clone(), &fields).unwrap();
    client.stack.store.db.put_all(vec![item]).await.unwrap();
}

async fn newer_in(client: &Client, key: &Key) -> Fields {
    let mut fields = stored(client, key).await;
    fields.retain(|name, _| name.starts_with("newer_"));
    fields
}

#[tokio::test]
async fn a_head_and_a_project_keep_the_fields_that_this_release_does_not_know() {
    let client = Stack::start().await.project().await;
    let params = json!({
        "table_name": "t", "table_data_csv": "a,b\n1,2\n3,4\n", "record_id": 1, "record_json": {"a": 5},
        "column_name": "b", "column_type": "string", "old_column_name": "a", "new_column_name": "c",
    });
    client.ok("import_csv", params.clone()).await;
    let channel = client.channel.digest();
    let keys = [key::project(channel), key::head(channel, NameDigest::of("t"))];
    for key in &keys {
        edit(&client, key, |fields| fields.extend(newer_fields())).await;
    }
    let (client, added) = (client.cold(), newer_in(&client, &keys[0]).await);
    assert_eq!(added.len(), 3);
    let assert_kept = async |after: &str| {
        for key in &keys {
            assert_eq!(newer_in(&client, key).await, added, "{} after {after}", key.sort);
        }
    };

    for route in [
        "create_record",
        "update_record",
        "delete_record",
        "restore_records",
        "coerce_column",
        "rename_column",
        "delete_column",
        "add_column",
        "clear_table",
        "import_csv",
    ] {
        client.ok(route, taken_by(route, params.clone())).await;
        assert_kept(route).await;
    }
    client.ok("create_table", json!({"table_name": "other"})).await;
    client.ok("set_access", json!({"default": {"delete": "owner"}})).await;
    assert_kept("set_access").await;
    for route in ["rename_column", "delete_table", "clear_all_data"] {
        let done = client.call(route, params.clone()).await;
        client.ok("undo", json!({"id": done.header("undo-point").unwrap()})).await;
        assert_kept(route).await;
    }
    client.stack.assert_sound().await;
}

#[tokio::test]
async fn changing_a_rule_keeps_the_rules_that_this_release_does_not_know() {
    let client = Stack::start().await.project().await;
    client.ok("set_access", json!({"default": {"delete": "owner"}})).await;
    let (key, text) = (key::project(client.channel.digest()), |it: &str| Value::String(it.into()));
    edit(&client, &key, |fields| {
        let Some(Value::Map(rules)) = fields.get_mut("rules") else { panic!("no rules") };
        rules.insert(text("newer"), text("owner"));
    })
    .await;

    client.cold().ok("set_access", json!({"default": {"update": "owner"}})).await;
    let rules = serde_json::to_value(&stored(&client, &key).await["rules"]).unwrap();
    assert_eq!([&rules["newer"], &rules["default"]["update"]], ["owner"; 2]);
}
