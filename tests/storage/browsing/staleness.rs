//! An `ETag` or a cursor never fits other data than it was given for.

use datablock_dynamo::Key;
use datablock_model::time::MINUTE;
use datablock_store::schema::range;

use super::*;

/// Runs `damage`, and then takes the project back to before it, as restoring a backup does.
async fn restored_after<T>(client: &Client, damage: impl AsyncFnOnce() -> T) -> T {
    let db = &client.stack.store.db;
    let generation = client.head("t").await.unwrap().generation;
    let items = async || {
        let heads = db.query(range::heads(client.channel.digest())).await.unwrap();
        [heads, db.query(range::generation(generation)).await.unwrap()].concat()
    };
    let backup = items().await;
    let seen = damage().await;
    let keys: Vec<Key> = items().await.into_iter().map(|item| item.key).collect();
    db.delete_all(keys).await.unwrap();
    db.put_all(backup).await.unwrap();
    client.stack.clock.advance(MINUTE);
    seen
}

async fn second_page(client: &Client) -> Value {
    let first = client.ok("query_records", on_t(json!({"limit": 1}))).await;
    on_t(json!({"limit": 1, "cursor": first["cursor"].as_str().unwrap()}))
}

#[tokio::test]
async fn nothing_from_before_a_restore_fits_the_same_revision_after_it() {
    let client = project_with_column([1, 2]).await;
    let (tag, page, feed) = restored_after(&client, async || {
        write(&client, "create_record", 0, "lost").await;
        let tag = client.call("read_records", on_t(json!({}))).await.headers["etag"].clone();
        let feed = client.ok("get_changes", on_t(json!({}))).await["cursor"].take();
        (tag, second_page(&client).await, on_t(json!({"cursor": feed})))
    })
    .await;

    let mut expected = vec![json!({"id": 1, "v": 1}), json!({"id": 2, "v": 2})];
    for id in 3..=5 {
        let mut read = client.request("read_records", &on_t(json!({})));
        read.headers_mut().insert("if-none-match", tag.clone());
        // Once the revision has come again, the instance that cached the old one does the reading.
        let stack = if id > 3 { client.stack.clone() } else { client.stack.cold() };
        assert_eq!(stack.send(read).await.ok(), json!(expected));
        assert_eq!(client.refused("query_records", page.clone()).await, "STALE_CURSOR");
        assert_eq!(client.ok("get_changes", feed.clone()).await["reset"], true);
        expected.push(write(&client, "create_record", 0, "new").await);
    }
}

#[tokio::test]
async fn a_page_cursor_outlives_edits_of_a_library_table_and_not_its_deletion() {
    for is_edited in [false, true] {
        let stack = Stack::start().await;
        stack.publish("t", "v\n1\n2\n").await;
        let (client, classmate) = (stack.project().await, stack.project().await);
        for student in [&classmate, &client] {
            student.ok("add_shared_table", on_t(json!({}))).await;
            second_page(student).await;
        }
        let page = second_page(&client).await;
        if is_edited {
            write(&client, "update_record", 2, 20).await;
        }
        let next = client.ok("query_records", page.clone()).await;
        assert_eq!(next["records"], json!([{"id": 2, "v": if is_edited { 20 } else { 2 }}]));
        let later_page = second_page(&client).await;

        client.ok("delete_table", on_t(json!({}))).await;
        client.ok("add_shared_table", on_t(json!({}))).await;
        for page in [page, later_page] {
            assert_eq!(client.refused("query_records", page).await, "STALE_CURSOR");
        }
    }
}
