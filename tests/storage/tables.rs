//! Snapshots, overlays and caches, where the wire contract cannot see them.

use datablock_dynamo::Key;
use datablock_model::Kind;
use datablock_model::limits::MAX_COLUMNS;
use datablock_store::Select;
use datablock_store::schema::index::Facet;
use datablock_store::schema::range;
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

async fn import(client: &Client, csv: &str) {
    client.ok("import_csv", json!({"table_name": "t", "table_data_csv": csv})).await;
}

async fn records(client: &Client) -> Value {
    client.ok("read_records", json!({"table_name": "t"})).await
}

async fn write(client: &Client, route: &str, id: u64, record: Value) -> Value {
    client.ok(route, json!({"table_name": "t", "record_id": id, "record_json": record})).await
}

async fn keys_of_kind(stack: &Stack, kind: &str) -> Vec<Key> {
    let (items, next) = stack.store.db.scan(None).await.unwrap();
    assert_eq!(next, None);
    items.into_iter().map(|item| item.key).filter(|key| key.kind() == kind).collect()
}

#[tokio::test]
async fn the_overlay_lies_over_the_snapshot() {
    let client = Stack::start().await.project().await;
    import(&client, "a,b\n1,x\n2,y\n3,z\n").await;
    write(&client, "delete_record", 1, json!({})).await;
    write(&client, "update_record", 2, json!({"c": true})).await;
    write(&client, "create_record", 0, json!({"a": 4})).await;
    assert_eq!(write(&client, "update_record", 1, json!({"a": 0})).await, Value::Null);

    let expected = json!([{"id": 2, "c": true}, {"id": 3, "a": 3, "b": "z"}, {"id": 4, "a": 4}]);
    for client in [client.clone(), client.cold()] {
        assert_eq!(records(&client).await, expected);
        let column = client.ok("get_column", json!({"table_name": "t", "column_name": "a"})).await;
        assert_eq!(column, json!([null, 3, 4]));
    }
}

#[tokio::test]
async fn an_instance_catches_up_however_far_behind_it_is() {
    let reader = Stack::start().await.project().await;
    let (writer, mut count) = (reader.cold(), 0);
    // The head lists 64 changes.
    for behind in [1, 2, 64, 65] {
        for _ in 0..behind {
            count += 1;
            write(&writer, "create_record", 0, json!({"n": count})).await;
        }
        let expected: Vec<_> = (1..=count).map(|n| json!({"id": n, "n": n})).collect();
        assert_eq!(records(&reader).await, json!(expected));
    }
    import(&writer, "other\n1\n").await;
    assert_eq!(records(&reader).await, json!([{"id": 1, "other": 1}]));
}

#[tokio::test]
async fn editing_a_library_table_copies_nothing() {
    let stack = Stack::start().await;
    let rows: String = (0..3_000).map(|n| format!("row {n},{}\n", n * 1_000)).collect();
    stack.publish("t", &format!("a,b\n{rows}")).await;
    let blocks = keys_of_kind(&stack, "block").await.len();
    let client = stack.project().await;
    client.ok("add_shared_table", json!({"table_name": "t"})).await;
    write(&client, "update_record", 2, json!({"a": "mine"})).await;
    assert_eq!(keys_of_kind(&stack, "record").await.len(), 1);
    assert_eq!(keys_of_kind(&stack, "block").await.len(), blocks);

    let renamer = stack.project().await;
    renamer.ok("add_shared_table", json!({"table_name": "t"})).await;
    let rename = json!({"table_name": "t", "old_column_name": "a", "new_column_name": "c"});
    renamer.ok("rename_column", rename).await;
    assert_eq!(keys_of_kind(&stack, "block").await.len(), blocks);

    stack.publish("t", "a\nnew\n").await;
    assert_eq!(records(&client.cold()).await[1], json!({"id": 2, "a": "mine"}));
    assert_eq!(records(&renamer.cold()).await[1], json!({"id": 2, "c": "row 1", "b": 1000}));
}

#[tokio::test]
async fn a_deleted_record_leaves_an_item_only_over_a_snapshot() {
    let client = Stack::start().await.project().await;
    import(&client, "a\n1\n").await;
    for id in 2..6 {
        write(&client, "create_record", 0, json!({"a": id})).await;
        write(&client, "delete_record", id, json!({})).await;
    }
    let db = &client.stack.store.db;
    assert_eq!(Facet::Record.keys(db).await.unwrap(), []);
    write(&client, "delete_record", 1, json!({})).await;
    assert_eq!(keys_of_kind(&client.stack, "record").await.len(), 1);
}

#[tokio::test]
async fn long_names_stay_out_of_the_head() {
    let client = Stack::start().await.project().await;
    let (name, mut columns) = ("😀".repeat(700), vec!["id".to_owned()]);
    for n in 0..3 {
        columns.push(format!("{n}").repeat(2_000));
        let record = json!({columns.last().unwrap(): n});
        client.ok("create_record", json!({"table_name": name, "record_json": record})).await;
        let listed = client.ok("get_columns_for_table", json!({"table_name": name})).await;
        assert_eq!(listed, json!(columns));
    }
    assert_eq!(client.cold().ok("get_table_names", json!({})).await, json!([name]));
    let mut heads =
        client.stack.store.db.query(range::heads(client.channel.digest())).await.unwrap();
    assert!(heads.remove(0).bytes() <= 1024);
}

#[tokio::test]
async fn the_column_limit_refuses_only_growth() {
    let client = Stack::start().await.project().await;
    let names: Vec<_> = (0..MAX_COLUMNS).map(|n| format!("c{n}")).collect();
    import(&client, &names.join(",")).await;
    let one_more = json!({"table_name": "t", "column_name": "more", "record_json": {"more": 1}});
    for route in ["add_column", "create_record"] {
        assert_eq!(client.refused(route, one_more.clone()).await, "MAX_COLUMNS_EXCEEDED");
    }
    assert_eq!(write(&client, "create_record", 0, json!({"c1": 1})).await["id"], 1);
    client.ok("delete_column", json!({"table_name": "t", "column_name": "c0"})).await;
    client.ok("add_column", one_more).await;
}

#[tokio::test]
async fn a_missing_block_is_an_error_not_an_empty_column() {
    let client = Stack::start().await.project().await;
    import(&client, "a\n1\n").await;
    let blocks = keys_of_kind(&client.stack, "block").await;
    client.stack.store.db.delete_all(blocks).await.unwrap();
    let table = client.cold().project().table("t").open().await.unwrap();
    let read = table.read(Select::All).await;
    assert_eq!(read.err().map(|error| error.kind), Some(Kind::DataDamaged));
}
