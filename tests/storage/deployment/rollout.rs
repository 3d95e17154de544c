//! Which backend a new project gets.

use datablock_functions::api;
use datablock_functions::http::Role;
use datablock_tests::{Client, Options, Stack};
use serde_json::json;

fn admin(stack: &Stack, channel: &str) -> Client {
    stack.client(&channel.parse().unwrap()).acting_as(Role::Admin)
}

async fn is_chosen(stack: &Stack, channel: &str) -> bool {
    admin(stack, channel).ok("assign_project", json!({})).await["backend"] == "datablock"
}

#[tokio::test]
async fn the_first_answer_stands_whatever_the_percentage_becomes() {
    let stack = Stack::start().await;
    assert!(!is_chosen(&stack, "early").await);
    stack.store.rollout().set_percent(100.0).await.unwrap();
    assert!(!is_chosen(&stack, "early").await);
    assert!(is_chosen(&stack, "late").await);
    stack.store.rollout().set_percent(0.0).await.unwrap();
    assert!(is_chosen(&stack, "late").await);
    assert!(!is_chosen(&stack, "later").await);
}

#[tokio::test]
async fn a_fraction_of_a_percent_chooses_a_few() {
    let stack = Stack::start().await.instances(Options { seed: Some(1), ..Options::default() });
    stack.store.rollout().set_percent(0.5).await.unwrap();
    let mut chosen = 0;
    for number in 0..600 {
        chosen += u32::from(is_chosen(&stack, &format!("project-{number}")).await);
    }
    assert!((1..=9).contains(&chosen), "{chosen} of 600 were chosen");
}

#[tokio::test]
async fn simultaneous_assignments_agree() {
    let stack = Stack::start().await;
    stack.store.rollout().set_percent(50.0).await.unwrap();
    let answers = futures::future::join_all((0..20).map(|_| is_chosen(&stack, "raced"))).await;
    assert!(answers.iter().all(|&answer| answer == answers[0]), "{answers:?}");
}

#[tokio::test]
async fn every_data_route_refuses_a_project_on_firebase_or_suspended() {
    let stack = Stack::start().await;
    assert!(!is_chosen(&stack, "on-firebase").await);
    let (on_firebase, suspended) = (admin(&stack, "on-firebase"), stack.project().await);
    stack.store.projects().set_suspended(suspended.channel.digest(), true).await.unwrap();
    let before = stack.store.db.scan(None).await.unwrap().0.len();

    for route in api::routes().filter(|route| route.is_for_project()) {
        // The event's parameters are valid, so that the refusal is the handler's own.
        let event = std::fs::read_to_string(format!("deploy/events/{}.json", route.name)).unwrap();
        let event: serde_json::Value = serde_json::from_str(&event).unwrap();
        let role = if route.name == "set_library_manifest" { Role::Librarian } else { Role::Owner };
        for (client, refusal) in
            [(&on_firebase, (404, "PROJECT_ON_FIREBASE")), (&suspended, (403, "PROJECT_SUSPENDED"))]
        {
            let caller = Client {
                signer: Some("arn:aws:iam::123456789012:root".to_owned()),
                ..client.acting_as(role)
            };
            let mut request = caller.request(route.name, &json!({}));
            let query = event["rawQueryString"].as_str().unwrap();
            *request.uri_mut() = format!("{}?{query}", request.uri().path()).parse().unwrap();
            *request.body_mut() = event["body"].as_str().unwrap_or_default().into();
            let answer = stack.send(request).await;
            assert_eq!((answer.status, answer.error_type().as_str()), refusal, "{}", route.name);
        }
    }
    assert_eq!(stack.store.db.scan(None).await.unwrap().0.len(), before);

    on_firebase.ok("register_project", json!({})).await;
    assert_eq!(on_firebase.acting_as(Role::Owner).ok("project_has_data", json!({})).await, false);
}
