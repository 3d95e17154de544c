//! Levels and remixes use channels that nobody registered.

use datablock_functions::api;
use datablock_functions::http::Role;
use datablock_store::schema::index::Facet;
use datablock_tests::{Client, Options, Stack};
use futures::future::join_all;
use serde_json::json;

use super::{count_items, send_example};

async fn registering(percent: f64) -> Stack {
    let stack = Stack::start().await;
    stack.store.rollout().set_percent(percent).await.unwrap();
    stack.instances(Options { register_on_first_use: true, ..Options::default() })
}

fn owner(stack: &Stack, channel: &str) -> Client {
    stack.client(&channel.parse().unwrap())
}

#[tokio::test]
async fn every_route_of_an_owner_registers_the_channel_within_its_policy() {
    let stack = registering(100.0).await;
    let is_owners = |name| !matches!(name, "set_library_manifest" | "graphql_iam");
    let routes: Vec<_> =
        api::routes().filter(|route| route.is_for_project() && is_owners(route.name)).collect();
    for route in &routes {
        let owner = owner(&stack, route.name);
        let answer = send_example(&owner, route.name).await;
        assert!(matches!(answer.status, 200 | 400), "{}: {}", route.name, answer.text());
        let project = owner.acting_as(Role::Admin).ok("get_project", json!({})).await;
        assert_eq!(project["backend"], "datablock", "{}", route.name);
    }
    assert_eq!(Facet::Project.keys(&stack.store.db).await.unwrap().len(), routes.len());
    stack.assert_sound().await;
}

#[tokio::test]
async fn nobody_else_registers_it_and_nobody_does_by_default() {
    let stack = registering(100.0).await;
    let (level, before) = (owner(&stack, "level"), count_items(&stack).await);
    let stranger = Client { token: owner(&stack, "another").token, ..level.clone() };
    let by_default = level.through(&stack.instances(Options::default()));
    for client in [level.anonymous(), level.acting_as(Role::Viewer), stranger, by_default] {
        for route in ["get_key_value", "create_record"] {
            assert_eq!(send_example(&client, route).await.error_type(), "PROJECT_NOT_FOUND");
        }
    }
    let populate = send_example(&level.acting_as(Role::Viewer), "populate_tables").await;
    assert_eq!(populate.error_type(), "PROJECT_NOT_FOUND");
    assert_eq!(count_items(&stack).await, before);
}

#[tokio::test]
async fn the_rollouts_first_answer_stands() {
    let stack = registering(0.0).await;
    let early = owner(&stack, "early");
    assert_eq!(early.refused("project_has_data", json!({})).await, "PROJECT_ON_FIREBASE");
    stack.store.rollout().set_percent(100.0).await.unwrap();
    assert_eq!(early.refused("project_has_data", json!({})).await, "PROJECT_ON_FIREBASE");
    let assigned = early.acting_as(Role::Admin).ok("assign_project", json!({})).await;
    assert_eq!(assigned["backend"], "firebase");
    assert_eq!(owner(&stack, "late").ok("project_has_data", json!({})).await, false);
}

#[tokio::test]
async fn an_erased_project_is_not_revived() {
    let stack = registering(100.0).await;
    let (used, unused) = (owner(&stack, "used"), owner(&stack, "unused"));
    send_example(&used, "create_record").await.ok();
    for owner in [used, unused] {
        owner.acting_as(Role::Admin).ok("erase_project", json!({})).await;
        for _ in 0..2 {
            assert_eq!(
                send_example(&owner, "create_record").await.error_type(),
                "PROJECT_NOT_FOUND"
            );
            stack.store.sweep().await.unwrap();
        }
    }
}

#[tokio::test]
async fn simultaneous_first_requests_all_succeed() {
    let stack = registering(100.0).await;
    let owner = owner(&stack, "level");
    let set = |n| owner.ok("set_key_value", json!({"key": n, "value": n}));
    join_all((0..20).map(set)).await;
    assert_eq!(owner.ok("get_key_values", json!({})).await.as_object().unwrap().len(), 20);
    stack.assert_sound().await;
}

#[tokio::test]
async fn a_registered_project_pays_nothing_for_it() {
    let stack = registering(100.0).await;
    let owner = stack.project().await;
    let cost = send_example(&owner, "project_has_data").await.cost();
    assert_eq!((cost.trips, cost.read_units, cost.write_units), (1, 1.0, 0.0));
}
