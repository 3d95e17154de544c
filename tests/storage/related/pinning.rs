//! A pinned schema: nobody's write can break a query that works.

use datablock_tests::{Client, Stack};
use serde_json::json;

use super::graphql::ask;

const QUERY: &str = "{ pets { records { name age home { city } } } }";

async fn opened() -> Client {
    let owner = Stack::start().await.documents().await;
    let pets = json!({"pets": [{"name": "Rex", "age": 3, "home": {"city": "Oslo"}}, {"name": "Tom", "age": 5}]});
    owner.ok("populate_tables", json!({"tables_json": pets})).await;
    assert_eq!(owner.ok("get_schema", json!({})).await, json!(null));
    let open = json!({"read": "anyone", "create": "anyone", "delete": "anyone"});
    owner.ok("set_access", json!({"default": open, "graphql": "anyone"})).await;
    owner
}

#[tokio::test]
async fn every_route_refuses_a_write_that_does_not_fit() {
    let owner = opened().await;
    let before = ask(&owner, QUERY).await;
    let record = |cells| json!({"table_name": "pets", "record_id": 1, "record_json": cells});
    let patch = |name: &str, cells| json!({"writes": [{"op": "patch", "table_name": "pets", "id": 1, name: cells}]});
    for (route, params) in [
        ("create_record", record(json!({"age": "three"}))),
        ("create_record", record(json!({"colour": "red"}))),
        ("create_record", json!({"table_name": "toys", "record_json": {"a": 1}})),
        ("update_record", record(json!({"home": "Oslo"}))),
        ("update_record", record(json!({"home": {"city": 5}}))),
        ("write_batch", patch("set", json!({"name": true}))),
        ("write_batch", patch("add", json!({"age": 0.5}))),
        ("import_csv", json!({"table_name": "pets", "table_data_csv": "name,age\nRex,old\n"})),
        ("import_nested", json!({"tables": {"pets": [{"age": "old"}]}})),
        (
            "coerce_column",
            json!({"table_name": "pets", "column_name": "age", "column_type": "string"}),
        ),
        (
            "rename_column",
            json!({"table_name": "pets", "old_column_name": "age", "new_column_name": "years"}),
        ),
        ("delete_column", json!({"table_name": "pets", "column_name": "age"})),
    ] {
        let answer = owner.call(route, params.clone()).await;
        assert_eq!(
            (answer.status, &*answer.reason()),
            (400, "SCHEMA_MISMATCH"),
            "{route} {params}"
        );
    }
    assert_eq!(ask(&owner.anonymous(), QUERY).await, before);
    owner.stack.assert_sound().await;
}

#[tokio::test]
async fn a_query_outlives_the_last_record_with_a_map_and_the_table() {
    let owner = opened().await;
    owner.anonymous().ok("delete_record", json!({"table_name": "pets", "record_id": 1})).await;
    let tom = json!({"name": "Tom", "age": 5, "home": null});
    assert_eq!(ask(&owner.anonymous().cold(), QUERY).await["pets"]["records"], json!([tom]));
    owner.ok("clear_all_data", json!({})).await;
    assert_eq!(ask(&owner.anonymous(), QUERY).await["pets"]["records"], json!([]));
    owner.anonymous().ok("create_record", json!({"table_name": "pets", "record_json": tom})).await;
}

#[tokio::test]
async fn an_owner_widens_the_schema_and_unpins_it_once_graphql_is_closed() {
    let owner = opened().await;
    let narrower = json!({"types": {"pets": {"name": "Int"}}});
    assert_eq!(owner.refused("pin_schema", narrower).await, "SCHEMA_MISMATCH");
    let pinned = owner
        .ok("pin_schema", json!({"types": {"pets": {"age": "Float"}, "toys": {"name": "String"}}}))
        .await;
    assert_eq!(
        (&pinned["types"]["pets"]["age"], &pinned),
        (&json!("Float"), &owner.ok("get_schema", json!({})).await)
    );
    for (table, record) in [("pets", json!({"age": 0.5})), ("toys", json!({"name": "Ball"}))] {
        owner
            .anonymous()
            .ok("create_record", json!({"table_name": table, "record_json": record}))
            .await;
    }
    assert_eq!(owner.refused("unpin_schema", json!({})).await, "BAD_REQUEST");
    owner.ok("set_access", json!({"graphql": "owner"})).await;
    owner.ok("unpin_schema", json!({})).await;
    owner.ok("create_record", json!({"table_name": "pets", "record_json": {"age": "old"}})).await;
    owner.stack.assert_sound().await;
}
