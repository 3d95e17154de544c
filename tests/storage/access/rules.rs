//! Changing a project's rules, and what each verb opens.

use datablock_functions::http::Role;
use datablock_tests::{Client, Stack, taken_by};
use futures::future::join_all;
use serde_json::{Value, json};

const VERBS: [&str; 4] = ["read", "create", "update", "delete"];

fn open_for(verbs: &[&str]) -> Value {
    let who = |verb| if verbs.contains(&verb) { "anyone" } else { "owner" };
    json!({"default": Value::from_iter(VERBS.map(|verb| (verb, who(verb)))), "tables": {}, "keys": {}, "graphql": "owner"})
}

/// Parameters that suit every route.
fn about(key: &str, value: Value) -> Value {
    json!({
        "table_name": "t", "column_name": "v", "record_id": 1, "record_json": {"v": 2},
        "key": key, "value": value, "measures": [["count"]],
    })
}

async fn project(stack: &Stack, verbs: &[&str]) -> Client {
    let owner = stack.project().await;
    assert_eq!(owner.ok("set_access", open_for(verbs)).await, open_for(verbs));
    for route in ["create_record", "set_key_value"] {
        owner.ok(route, about("old", json!(1))).await;
    }
    owner
}

#[tokio::test]
async fn each_verb_opens_only_its_own_actions() {
    let stack = Stack::start().await;
    let actions: [(&str, &str, Value, &[&str]); 9] = [
        ("read_records", "", json!(1), &["read"]),
        ("create_record", "", json!(1), &["create"]),
        ("update_record", "", json!(1), &["update"]),
        ("set_key_value", "old", json!(2), &["update"]),
        ("set_key_value", "new", json!(2), &["create"]),
        // Its reply shows the value.
        ("increment_key_value", "old", json!(1), &["read", "update"]),
        ("increment_key_value", "newer", json!(1), &["read", "create"]),
        ("set_key_value", "old", json!(null), &["delete"]),
        ("delete_record", "", json!(1), &["delete"]),
    ];
    let pairs = [vec!["read", "update"], vec!["read", "create"]];
    for open in VERBS.map(|verb| vec![verb]).into_iter().chain(pairs) {
        let visitor = project(&stack, &open).await.anonymous();
        for (route, key, value, needed) in &actions {
            let expected = if needed.iter().all(|verb| open.contains(verb)) { 200 } else { 401 };
            let answer =
                visitor.cold().call(route, taken_by(route, about(key, value.clone()))).await;
            assert_eq!(answer.status, expected, "{route} {key} {value}, open for {open:?}");
        }
    }
}

#[tokio::test]
async fn visitors_who_may_only_create_cannot_overwrite_each_other_in_a_shared_commit() {
    let owner = project(&Stack::start().await, &["create"]).await;
    let visitor = owner.anonymous();
    let claims =
        join_all((0..8).map(|n| visitor.call("set_key_value", about("seat", json!(n))))).await;
    let winners =
        Vec::from_iter(claims.iter().filter(|claim| claim.status != 401).map(|it| it.ok()));
    let seat = owner.ok("get_key_value", json!({"key": "seat"})).await;
    assert_eq!(winners, [json!({"key": "seat", "value": seat})]);
}

#[tokio::test]
async fn a_change_opens_no_more_than_it_names() {
    let stack = Stack::start().await;
    assert_eq!(stack.project().await.ok("get_access", json!({})).await, open_for(&VERBS));
    let owner = project(&stack, &[]).await;
    let reading = json!({"default": {"read": "anyone"}});
    assert_eq!(owner.ok("set_access", reading).await, open_for(&["read"]));
    for wrong in [
        json!({"default": {"raed": "owner"}}),
        json!({"default": {"read": "everyone"}}),
        json!({"table": {"t": {"read": "owner"}}}),
        json!({"tables": {"t": {"read": "group: staff"}}}),
        json!({"keys": {"read": "column:by"}}),
    ] {
        assert_eq!(owner.refused("set_access", wrong).await, "BAD_REQUEST");
    }
    let viewer = owner.acting_as(Role::Viewer);
    assert_eq!(viewer.refused("set_access", open_for(&VERBS)).await, "FORBIDDEN");
    owner.ok("clear_all_data", json!({})).await;
    assert_eq!(viewer.ok("get_access", json!({})).await, open_for(&["read"]));

    owner.ok("set_access", json!({"default": {"create": ["owner", "anyone"]}})).await;
    owner.anonymous().ok("create_record", about("", json!(1))).await;
}

#[tokio::test]
async fn an_exception_outlives_its_table_until_it_is_taken_away() {
    let owner = project(&Stack::start().await, &VERBS).await;
    owner.ok("set_access", json!({"tables": {"t": {"read": "owner"}}})).await;
    owner.ok("delete_table", json!({"table_name": "t"})).await;
    owner.anonymous().ok("create_record", about("", json!(1))).await;
    assert_eq!(
        owner.anonymous().call("read_records", json!({"table_name": "t"})).await.status,
        401
    );
    assert_eq!(
        owner.ok("set_access", json!({"tables": {"t": {"read": "default"}}})).await,
        open_for(&VERBS)
    );
}
