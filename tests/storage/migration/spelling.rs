//! Only a name that came from Firebase answers to another spelling.

use datablock_dynamo::Write;
use datablock_model::time::MINUTE;
use datablock_store::schema::key;

use super::*;

/// Writes to a key, alone or through the project's queue, from an instance that knows nothing.
async fn write(client: &Client, is_queued: bool, route: &str, params: Value) {
    if is_queued {
        let store = &client.stack.store;
        let divert = Write::update(key::project(client.project().id), "SET #queue_until = :until");
        assert!(store.db.write(divert.with(":until", store.now() + MINUTE)).await.unwrap());
    }
    client.cold().ok(route, params).await;
}

#[tokio::test]
async fn a_key_that_was_set_later_has_only_its_own_name() {
    for is_queued in [false, true] {
        let site = Site::start().await;
        site.switch(backup_of(json!({}), json!({"old-1": 0, "old-2": 0}))).await.ok();
        let client = site.client("a");
        let set = async |key: &str, value: Value| {
            write(&client, is_queued, "set_key_value", json!({"key": key, "value": value})).await
        };
        set("score-1", json!(0)).await;
        set("score-1", json!(1)).await;
        assert_eq!(client.ok("get_key_value", json!({"key": "score.1"})).await, Value::Null);
        set("score.1", json!(2)).await;
        write(&client, is_queued, "increment_key_value", json!({"key": "score/1"})).await;
        write(&client, is_queued, "delete_key_value", json!({"key": "score#1"})).await;

        // A migrated key stays one while it is overwritten, and not once it has been deleted.
        set("old-1", json!(3)).await;
        set("old.1", json!(4)).await;
        set("old/1", json!(5)).await;
        set("old.2", Value::Null).await;
        set("old-2", json!(6)).await;
        set("old.2", json!(7)).await;

        let starters = json!({"score$1": 8, "old$1": 9, "old#1": 9});
        client.ok("populate_key_values", json!({"key_values_json": starters})).await;
        let expected = json!({
            "score-1": 1, "score.1": 2, "score/1": 1, "score$1": 8, "old-1": 5, "old-2": 6, "old.2": 7,
        });
        assert_eq!(client.ok("get_key_values", json!({})).await, expected, "queued: {is_queued}");
        site.assert_sound().await;
    }
}

#[tokio::test]
async fn a_table_that_was_made_later_has_only_its_own_name() {
    let site = Site::start().await;
    site.switch(backup_of(json!({"old-1": [{"n": 1}]}), json!({}))).await.ok();
    let client = site.client("a");
    let create = async |name: &str| {
        client.ok("create_record", json!({"table_name": name, "record_json": {"in": name}})).await
    };
    create("new-1").await;
    client.ok("clear_table", json!({"table_name": "new-1"})).await;
    create("new.1").await;
    assert_eq!(site.records("a", "new-1").await, json!([]));

    client.ok("clear_table", json!({"table_name": "old-1"})).await;
    create("old.1").await;
    assert_eq!(site.records("a", "old-1").await, json!([{"id": 1, "in": "old.1"}]));
    client.ok("delete_table", json!({"table_name": "old-1"})).await;
    create("old-1").await;
    create("old.1").await;
    let names = client.ok("get_table_names", json!({})).await;
    assert_eq!(names, json!(["new-1", "new.1", "old-1", "old.1"]));
}
