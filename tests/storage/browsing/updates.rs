//! Staying current: conditional reads, the change feed and counters.

use std::collections::{BTreeMap, HashSet};

use super::*;

#[tokio::test]
async fn a_read_is_not_sent_again_until_it_would_differ() {
    let client = project_with_column([1]).await;
    let params = on_t(json!({"column_name": "v", "key": "k"}));
    for action in ["read_records", "get_column", "export_csv", "get_changes", "get_key_value"] {
        let params = datablock_tests::taken_by(action, params.clone());
        let first = client.call(action, params.clone()).await;
        let again = async || {
            let mut request = client.request(action, &params);
            request.headers_mut().insert("if-none-match", first.headers["etag"].clone());
            client.stack.cold().send(request).await
        };
        let unchanged = again().await;
        assert_eq!((unchanged.status, unchanged.sent.len()), (304, 0), "{action}");
        write(&client, "update_record", 1, action).await;
        client.ok("increment_key_value", json!({"key": "k"})).await;
        assert_eq!(again().await.status, 200, "{action}");
    }
}

/// Follows the table `t`.
struct Feed(Client, Value);

impl Feed {
    async fn start(client: &Client) -> Self {
        let reply = client.anonymous().ok("get_changes", on_t(json!({}))).await;
        assert_eq!((&reply["changes"], &reply["reset"]), (&json!([]), &json!(false)));
        Self(client.anonymous(), reply["cursor"].clone())
    }

    /// The changes, or `None` for a reset.
    async fn poll(&mut self) -> Option<Value> {
        let reply = self.0.ok("get_changes", on_t(json!({"cursor": self.1}))).await;
        self.1 = reply["cursor"].clone();
        (reply["reset"] == false).then(|| reply["changes"].clone())
    }
}

#[tokio::test]
async fn the_feed_reports_each_changed_record_once_and_idles_in_one_trip() {
    let client = project_with_column([1, 2]).await;
    let mut feed = Feed::start(&client).await;
    write(&client, "create_record", 3, 3).await;
    write(&client, "update_record", 1, 10).await;
    write(&client, "update_record", 3, 30).await;
    write(&client, "delete_record", 2, 0).await;
    let expected = json!([
        {"type": "create", "record": {"id": 3, "v": 30}},
        {"type": "update", "record": {"id": 1, "v": 10}},
        {"type": "delete", "record": {"id": 2}},
    ]);
    assert_eq!(feed.poll().await, Some(expected));

    let idle = client.cold().call("get_changes", on_t(json!({"cursor": feed.1}))).await;
    assert_eq!(idle.ok(), json!({"changes": [], "cursor": feed.1, "reset": false}));
    assert_eq!(idle.cost().trips, 1);
}

#[tokio::test]
async fn the_feed_resets_when_it_cannot_list_the_changes() {
    let stack = Stack::start().await;
    let client = stack.project().await;
    let mut feed = Feed::start(&client).await;
    assert_eq!(feed.poll().await, Some(json!([])));
    stack.publish("t", "v\n1").await;
    client.ok("add_shared_table", on_t(json!({}))).await;
    assert_eq!(feed.poll().await, None, "created");
    stack.publish("t", "v\n2").await;
    assert_eq!(feed.poll().await, None, "republished");

    write(&client, "update_record", 1, 3).await;
    stack.publish("t", "v\n4").await;
    assert_eq!(feed.poll().await, Some(json!([{"type": "update", "record": {"id": 1, "v": 3}}])));
    for v in 0..65 {
        write(&client, "update_record", 1, v).await;
    }
    assert_eq!(feed.poll().await, None, "too far behind");

    client.ok("clear_table", on_t(json!({}))).await;
    let points = client.ok("get_undo_points", json!({})).await;
    client.ok("undo", json!({"id": points[0]["id"]})).await;
    assert_eq!(feed.poll().await, None, "cleared and brought back");
    client.ok("delete_table", on_t(json!({}))).await;
    assert_eq!(feed.poll().await, None, "deleted");
    assert_eq!(feed.poll().await, Some(json!([])));
}

#[tokio::test]
async fn a_copy_kept_from_the_feed_ends_equal_to_the_table() {
    let client = project_with(json!([])).await;
    let mut feed = Feed::start(&client).await;
    let writers = futures::future::join_all((0..3).map(async |writer| {
        for v in 0..6 {
            let id = write(&client, "create_record", 0, v).await["id"].as_u64().unwrap();
            write(&client, ["update_record", "delete_record"][(v + writer) % 2], id, -1).await;
        }
    }));
    let mut copy = BTreeMap::new();
    let mut catch_up = async || {
        for change in feed.poll().await.unwrap().as_array().unwrap() {
            let id = change["record"]["id"].as_u64().unwrap();
            match change["type"] == "delete" {
                true => copy.remove(&id),
                false => copy.insert(id, change["record"].clone()),
            };
        }
    };
    tokio::join!(writers, async {
        for _ in 0..30 {
            catch_up().await;
        }
    });
    catch_up().await;
    assert_eq!(copy.len(), 9);
    assert_eq!(
        Value::from_iter(copy.into_values()),
        client.ok("read_records", on_t(json!({}))).await
    );
}

#[tokio::test]
async fn every_vote_of_a_class_is_counted() {
    let client = Stack::start().await.project().await.anonymous();
    let votes = (0..12).map(|_| client.ok("increment_key_value", json!({"key": "votes"})));
    let totals: HashSet<_> =
        futures::future::join_all(votes).await.iter().map(|vote| vote["value"].as_u64()).collect();
    assert_eq!(totals, (1..=12).map(Some).collect());
}
