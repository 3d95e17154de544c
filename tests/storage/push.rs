//! What a socket is told, and when it is told no more. `faults/pushing.rs` has the stream and its faults.

use datablock_model::limits::{MAX_MESSAGE_BYTES, MAX_SOCKET_SUBSCRIPTIONS};
use datablock_model::time::HOUR;
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

use crate::socket::Socket;

const NOTHING: [Value; 0] = [];

async fn create(client: &Client, n: u64) {
    client.ok("create_record", json!({"table_name": "t", "record_json": {"n": n}})).await;
}

fn table() -> Value {
    json!({"table_name": "t"})
}

#[track_caller]
fn assert_ends(messages: &[Value], code: &str) {
    assert_eq!((messages.len(), &messages[0]["type"]), (1, &json!("error")), "{messages:?}");
    assert_eq!(messages[0]["payload"][0]["extensions"]["code"], code);
}

#[tokio::test]
async fn a_subscriber_who_comes_back_with_a_cursor_misses_nothing() {
    let visitor = Stack::start().await.project().await.anonymous();
    create(&visitor, 1).await;
    let first = Socket::open(&visitor).await;
    assert_eq!(first.subscribe("a", table()).await, NOTHING);
    create(&visitor, 2).await;
    let told = first.news().await.remove(0)["payload"].take();
    assert_eq!(told["changes"], json!([{"type": "create", "record": {"id": 2, "n": 2}}]));
    assert_eq!(first.news().await, NOTHING);
    first.send(json!({"type": "complete", "id": "a"})).await;

    create(&visitor, 3).await;
    assert_eq!(first.news().await, NOTHING);
    let second = Socket::open(&visitor).await;
    second.subscribe("a", json!({"table_name": "t", "cursor": told["cursor"]})).await;
    assert_eq!(
        second.news().await[0]["payload"]["changes"],
        json!([{"type": "create", "record": {"id": 3, "n": 3}}])
    );
    visitor.stack.assert_sound().await;
}

#[tokio::test]
async fn a_new_column_is_told_as_a_new_cursor() {
    let owner = Stack::start().await.project().await;
    create(&owner, 1).await;
    let socket = Socket::open(&owner).await;
    socket.subscribe("a", table()).await;
    owner.ok("add_column", json!({"table_name": "t", "column_name": "m"})).await;
    assert_eq!(socket.news().await[0]["payload"]["changes"], json!([]));
}

#[tokio::test]
async fn a_key_is_told_at_first_and_after_each_write() {
    let owner = Stack::start().await.project().await;
    let socket = Socket::open(&owner.anonymous()).await;
    socket.subscribe("a", json!({"key": "k"})).await;
    assert_eq!(socket.news().await[0]["payload"], json!({"key": "k", "value": null}));
    for value in [json!(1), json!({"a": "b"}), json!(null)] {
        owner.ok("set_key_value", json!({"key": "k", "value": value})).await;
        assert_eq!(socket.news().await[0]["payload"], json!({"key": "k", "value": value}));
    }
    owner.ok("set_key_value", json!({"key": "other", "value": 1})).await;
    assert_eq!(socket.news().await, NOTHING);
}

#[tokio::test]
async fn a_subscription_ends_with_its_key_or_its_rule() {
    let stack = Stack::start().await;
    for (ending, code) in [("key", "UNAUTHORIZED"), ("rule", "FORBIDDEN")] {
        let owner = stack.project().await;
        owner.ok("set_access", json!({"default": {"read": ["user", "api_key"]}})).await;
        assert_ends(
            &Socket::open(&owner.anonymous()).await.subscribe("a", table()).await,
            "UNAUTHORIZED",
        );
        let caller =
            if ending == "key" { owner.key_holder().await } else { owner.user("ann", &[]) };
        let socket = Socket::open(&caller).await;
        assert_eq!(socket.subscribe("a", table()).await, NOTHING);
        match &caller.api_key {
            Some(key) => drop(owner.project().revoke_api_key(key).await.unwrap()),
            None => drop(owner.ok("set_access", json!({"tables": {"t": {"read": "owner"}}})).await),
        }
        create(&owner, 1).await;
        assert_ends(&socket.news().await, code);
        create(&owner, 2).await;
        assert_eq!(socket.news().await, NOTHING);
    }
}

#[tokio::test]
async fn an_expired_token_ends_only_the_subscriptions_that_needed_it() {
    let owner = Stack::start().await.project().await;
    owner.ok("set_access", json!({"tables": {"t": {"read": "user"}}})).await;
    let socket = Socket::open(&owner.user("ann", &[])).await;
    socket.subscribe("closed", table()).await;
    socket.subscribe("open", json!({"key": "k"})).await;
    socket.news().await;
    owner.stack.clock.advance(HOUR + 1_000);
    create(&owner, 1).await;
    assert_ends(&socket.news().await, "UNAUTHORIZED");
    owner.ok("set_key_value", json!({"key": "k", "value": 1})).await;
    assert_eq!(socket.news().await[0]["payload"]["value"], 1);
}

#[tokio::test]
async fn a_change_too_large_for_a_message_is_announced() {
    let owner = Stack::start().await.project().await;
    let create = json!({"op": "create", "table_name": "t", "record": {"a": "x".repeat(4_000)}});
    owner.ok("write_batch", json!({"writes": [create]})).await;
    let socket = Socket::open(&owner).await;
    socket.subscribe("a", table()).await;
    owner.ok("write_batch", json!({"writes": vec![create; MAX_MESSAGE_BYTES / 4_000 + 1]})).await;
    let cursor = owner.ok("get_changes", table()).await["cursor"].take();
    assert_eq!(socket.news().await[0]["payload"], json!({"cursor": cursor}));
}

#[tokio::test]
async fn a_wrong_subscription_gets_an_error_and_a_wrong_message_closes_the_socket() {
    let owner = Stack::start().await.project().await;
    let socket = Socket::open(&owner).await;
    for wrong in [
        json!({}),
        json!({"table": "t"}),
        json!({"table_name": "t", "cursor": "x"}),
        json!({"table_name": "t", "key": "k"}),
    ] {
        assert_ends(&socket.subscribe("a", wrong).await, "BAD_REQUEST");
    }
    for id in 0..MAX_SOCKET_SUBSCRIPTIONS {
        assert_eq!(socket.subscribe(&id.to_string(), table()).await, NOTHING);
    }
    assert_eq!(socket.subscribe("one more", table()).await[0]["type"], "error");
    assert_eq!(socket.send(json!({"type": "ping"})).await, [json!({"type": "pong"})]);
    for wrong in [
        json!("text"),
        json!({"type": "connection_init"}),
        json!({"type": "subscribe", "id": "0", "payload": table()}),
    ] {
        assert_eq!(socket.send(wrong).await, ["closed"]);
    }
    assert_eq!(Socket::unintroduced(&owner).await.subscribe("a", table()).await, ["closed"]);
}
