//! What a batch replies, and why one is refused. `faults/batches.rs` has them race.

use datablock_model::limits::{MAX_BATCH_TABLES, MAX_BATCH_WRITES};
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

async fn players() -> Client {
    let owner = Stack::start().await.project().await;
    let players = json!({"players": [{"name": "Ada", "coins": 1}, {"name": "Mary", "coins": 0.1}]});
    owner.ok("populate_tables", json!({"tables_json": players})).await;
    owner
}

async fn read(client: &Client, table: &str) -> Value {
    client.ok("read_records", json!({"table_name": table})).await
}

#[tokio::test]
async fn each_write_sees_the_earlier_ones_and_replies_as_its_single_action() {
    let owner = players().await;
    let writes = json!([
        {"op": "patch", "table_name": "players", "id": 2, "add": {"coins": 0.5, "wins": 1}, "if": [["coins", "<", 1]]},
        {"op": "create", "table_name": "games", "record": {"name": "Go"}},
        {"op": "create", "table_name": "moves", "record": {"at": "D4"}, "ids": {"games_id": 1}},
        {"op": "update", "table_name": "games", "record": {"id": 1, "name": "Chess"}},
        {"op": "delete", "table_name": "players", "id": 1},
        {"op": "set_key", "key": "turn", "value": 5},
        {"op": "increment", "key": "turn", "if": [["value", "=", 5]]},
    ]);
    let mary = json!({"id": 2, "name": "Mary", "coins": 0.6, "wins": 1});
    let results = json!([
        mary, {"id": 1, "name": "Go"}, {"id": 1, "at": "D4", "games_id": 1}, {"id": 1, "name": "Chess"}, null,
        {"key": "turn", "value": 5}, {"key": "turn", "value": 6},
    ]);
    assert_eq!(
        owner.anonymous().ok("write_batch", json!({"writes": writes})).await,
        json!({"results": results})
    );
    assert_eq!(read(&owner.cold(), "players").await, json!([mary]));
    owner.ok("restore_records", json!({"table_name": "players", "since": 0})).await;
    assert_eq!(read(&owner, "players").await[0]["name"], "Ada");
    owner.stack.assert_sound().await;
}

#[tokio::test]
async fn a_refusal_names_the_write_and_changes_nothing() {
    let owner = players().await;
    let before = read(&owner, "players").await;
    let patch = |name: &str, value: Value| json!({"op": "patch", "table_name": "players", "id": 1, name: value});
    for (wrong, status, reason) in [
        (patch("if", json!([["coins", ">", 5]])), 409, "CONDITION_FAILED"),
        (patch("if", json!([["cions", ">", 0]])), 400, "COLUMN_NOT_FOUND"),
        (patch("if", json!([["coins", "=>", 0]])), 400, "BAD_REQUEST"),
        (patch("iff", json!([])), 400, "BAD_REQUEST"),
        (patch("id", json!(9)), 400, "RECORD_NOT_FOUND"),
        (patch("table_name", json!("absent")), 400, "TABLE_NOT_FOUND"),
        (patch("add", json!({"name": 1})), 400, "BAD_REQUEST"),
        (patch("set", json!({"id": 2})), 400, "BAD_REQUEST"),
        (patch("set", json!({"name": "x".repeat(5_000)})), 400, "MAX_RECORD_LENGTH_EXCEEDED"),
        (json!({"op": "set_key", "key": "k"}), 400, "BAD_REQUEST"),
    ] {
        let writes =
            json!([{"op": "increment", "key": "k"}, patch("add", json!({"coins": 1})), wrong]);
        let answer = owner.call("write_batch", json!({"writes": writes})).await;
        assert_eq!((answer.status, &*answer.reason()), (status, reason), "{}", answer.text());
        assert!(answer.text().contains("writes[2]"), "{}", answer.text());
    }
    assert_eq!(read(&owner, "players").await, before);
    assert_eq!(owner.ok("get_key_values", json!({})).await, json!({}));
}

#[tokio::test]
async fn the_largest_batch_fits_one_transaction_at_full_capacity() {
    let owner = Stack::start().await.project().await;
    let write = |op: &str, n: usize, fill: &str| {
        let mut record = json!({format!("{fill}{n}"): fill.repeat(4_000)});
        if op == "update" {
            record["id"] = (n / MAX_BATCH_TABLES + 1).into();
        }
        json!({"op": op, "table_name": format!("t{}", n % MAX_BATCH_TABLES), "record": record})
    };
    for (op, fill) in [("create", "a"), ("update", "b")] {
        let writes = Vec::from_iter((0..MAX_BATCH_WRITES).map(|n| write(op, n, fill)));
        owner.ok("write_batch", json!({"writes": writes})).await;
    }
    assert_eq!(read(&owner, "t9").await[4], json!({"id": 5, "b49": "b".repeat(4_000)}));
    let too_many = vec![json!({"op": "increment", "key": "k"}); MAX_BATCH_WRITES + 1];
    assert_eq!(owner.refused("write_batch", json!({"writes": too_many})).await, "BAD_REQUEST");
    owner.stack.assert_sound().await;
}

#[tokio::test]
async fn a_user_cannot_write_a_record_as_or_to_someone_else() {
    let owner = Stack::start().await.project().await;
    let own = json!({"create": "column:by", "update": "column:by", "delete": "column:by"});
    owner.ok("set_access", json!({"tables": {"t": own}})).await;
    let (ann, bob) = (owner.user("ann", &[]), owner.user("bob", &[]));
    let by = |name: &str| json!({"table_name": "t", "record_id": 1, "record_json": {"by": name}});
    let patch = |name: &str| json!({"writes": [{"op": "patch", "table_name": "t", "id": 1, "set": {"by": name}}]});
    ann.ok("create_record", by("ann")).await;
    for (caller, route, params) in [
        (&bob, "create_record", by("ann")),
        (&bob, "update_record", by("bob")),
        (&bob, "write_batch", patch("bob")),
        (&bob, "delete_record", by("")),
        (&ann, "update_record", by("bob")),
        (&ann, "write_batch", patch("bob")),
    ] {
        assert_eq!(caller.call(route, params).await.status, 403, "{route}");
    }
    assert_eq!(read(&bob, "t").await, json!([{"id": 1, "by": "ann"}]));
}

#[tokio::test]
async fn who_may_not_read_may_not_patch_or_set_a_condition() {
    let owner = players().await;
    owner.ok("set_access", json!({"default": {"read": "owner"}})).await;
    for write in [
        json!({"op": "patch", "table_name": "players", "id": 1, "set": {}}),
        json!({"op": "delete", "table_name": "players", "id": 1, "if": [["coins", ">", 5]]}),
        json!({"op": "set_key", "key": "k", "value": 1, "if": [["value", "=", 1]]}),
        json!({"op": "increment", "key": "k"}),
    ] {
        assert_eq!(
            owner.anonymous().call("write_batch", json!({"writes": [write]})).await.status,
            401,
            "{write}"
        );
    }
}
