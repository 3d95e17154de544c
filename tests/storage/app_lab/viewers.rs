//! A teacher who opens a student's level sends the level's starter data too.

use datablock_functions::http::Role;
use datablock_store::Clock;
use datablock_store::project::RateLimits;
use datablock_tests::{Client, Options, Stack};
use serde_json::{Value, json};

use super::count_items;

fn starters() -> [(&'static str, Value); 2] {
    [
        ("populate_tables", json!({"tables_json": {"pets": [{"name": "Rex"}], "toys": []}})),
        ("populate_key_values", json!({"key_values_json": {"level": 1, "unset": null}})),
    ]
}

async fn started_level(stack: &Stack) -> Client {
    let owner = stack.project().await;
    for (route, params) in starters() {
        owner.ok(route, params).await;
    }
    owner
}

#[tokio::test]
async fn a_viewer_succeeds_when_there_is_nothing_to_add() {
    let owner = started_level(&Stack::start().await).await;
    owner.ok("set_key_value", json!({"key": "level", "value": 5})).await;
    let nothing = [
        ("populate_tables", json!({"tables_json": {}})),
        ("populate_key_values", json!({"key_values_json": {}})),
    ];
    for (route, params) in starters().into_iter().chain(nothing) {
        let answer = owner.acting_as(Role::Viewer).call(route, params).await;
        assert_eq!((answer.ok(), answer.cost().write_units), (json!(true), 0.0), "{route}");
    }
    assert_eq!(owner.ok("get_key_values", json!({})).await, json!({"level": 5}));
}

#[tokio::test]
async fn a_viewer_is_refused_when_anything_would_be_added() {
    let stack = Stack::start().await;
    let viewer = started_level(&stack).await.acting_as(Role::Viewer);
    let before = count_items(&stack).await;
    let too_many: Value = (0..200).map(|n| (format!("t{n}"), json!([]))).collect();
    for (route, params) in [
        ("populate_tables", json!({"tables_json": {"pets": [], "new": [{"a": 1}]}})),
        ("populate_tables", json!({"tables_json": too_many})),
        ("populate_key_values", json!({"key_values_json": {"level": 1, "new": 2}})),
    ] {
        let answer = viewer.call(route, params).await;
        assert_eq!((answer.status, &*answer.error_type()), (403, "FORBIDDEN"), "{route}");
        assert_eq!(answer.cost().write_units, 0.0, "{route}");
    }
    assert_eq!(count_items(&stack).await, before);
}

#[tokio::test]
async fn a_viewers_cookie_needs_x_requested_with() {
    let stack = Stack::start().await;
    let viewer = started_level(&stack).await.acting_as(Role::Viewer);
    let cookie = format!("datablock_token={}", viewer.token.as_ref().unwrap());
    for (route, params) in starters() {
        let mut request = viewer.anonymous().request(route, &params);
        request.headers_mut().insert("cookie", cookie.parse().unwrap());
        assert_eq!(stack.send(request.clone()).await.status, 403, "{route}");
        request.headers_mut().insert("x-requested-with", "XMLHttpRequest".parse().unwrap());
        assert_eq!(stack.send(request).await.ok(), true, "{route}");
    }
}

#[tokio::test]
async fn a_viewer_draws_on_the_visitors_reads_and_on_nobodys_writes() {
    let stack = Stack::start().await;
    let (rate_limits, now) = (RateLimits { reads: 5, writes: 2 }, stack.store.now());
    let clock = Some(Clock::new(move || now));
    let limited = stack.instances(Options { rate_limits, clock, ..Options::default() });
    let owner = started_level(&stack).await.through(&limited);
    let [(route, params), _] = starters();
    let mut statuses = Vec::new();
    for _ in 0..7 {
        statuses.push(owner.acting_as(Role::Viewer).call(route, params.clone()).await.status);
    }
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 429]);
    owner.anonymous().ok("set_key_value", json!({"key": "k", "value": 1})).await;
    owner.ok(route, params).await;
}
