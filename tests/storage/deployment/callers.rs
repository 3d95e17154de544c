//! Every route, tried by every kind of caller.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use datablock_functions::api;
use datablock_functions::http::{Caller, Role, Route, Secrets};
use datablock_model::Channel;
use datablock_tests::{Answer, Client, SECRET, Stack};
use serde_json::json;

/// The routes that need no token. They are listed again here, so that opening one is deliberate.
const OPEN: &[&str] = &[
    "aggregate_records",
    "asset",
    "browser_page",
    "client_script",
    "create_record",
    "datasets_page",
    "delete_record",
    "get_changes",
    "get_column",
    "get_key_value",
    "get_library_manifest",
    "get_openapi",
    "get_record",
    "get_socket_url",
    "increment_key_value",
    "query_records",
    "read_records",
    "set_key_value",
    "update_record",
    "write_batch",
];
/// The closed routes that only read, though they are not GET.
const READS_BY_POST: &[&str] = &[
    "draw_chart",
    "list_values",
    "preview_cleaning",
    "preview_csv",
    "preview_file",
    "query_dataset",
];
/// The writes that let a viewer in, to see whether there is anything to write.
const SENT_FOR_VIEWERS: &[&str] = &["populate_key_values", "populate_tables"];

#[test]
fn only_the_listed_routes_are_open() {
    let mut open: Vec<_> = api::routes()
        .filter(|route| route.caller == Caller::Anyone)
        .map(|route| route.name)
        .collect();
    open.sort_unstable();
    assert_eq!(open, OPEN);
}

#[tokio::test]
async fn every_route_refuses_every_wrong_caller_before_it_reaches_the_database() {
    let stack = Stack::start().await;
    let other: Channel = "another-project".parse().unwrap();
    for route in closed() {
        let client = stack.project().await;
        let here = Some(&client.channel);
        let role = right_role(route);

        let mut wrong: Vec<_> = invalid_tokens(role, &client.channel)
            .into_iter()
            .map(|(kind, token)| (kind.to_owned(), token, 401))
            .collect();
        for (candidate, channel) in [
            (Role::Owner, here),
            (Role::Viewer, here),
            (Role::Librarian, here),
            (Role::Admin, here),
            (Role::Other, here),
            (Role::Owner, Some(&other)),
            (Role::Viewer, Some(&other)),
            (Role::Owner, None),
            (Role::Viewer, None),
        ] {
            let is_teacher =
                (role, candidate) == (Role::Owner, Role::Viewer) && admits_viewers(route);
            if channel != here || (candidate != role && !is_teacher) {
                let kind = format!("{candidate:?} of {channel:?}");
                wrong.push((kind, stack.token(candidate, channel), 403));
            }
        }

        assert_eq!(try_with(&client, route, &[]).await.status, 401, "{}", route.name);
        for (kind, token, status) in wrong {
            for headers in ways_to_send(&token) {
                let answer = try_with(&client, route, &headers).await;
                assert_eq!(answer.status, status, "{}, by {kind}: {}", route.name, answer.text());
                assert_eq!(answer.cost().trips, 0, "{}, by {kind}", route.name);
            }
        }
    }
}

#[tokio::test]
async fn every_route_lets_its_own_callers_in() {
    let stack = Stack::start().await;
    for route in api::routes().filter(|route| route.caller != Caller::Iam) {
        let client = stack.project().await;
        let mut tokens = vec![stack.token(right_role(route), Some(&client.channel))];
        if route.caller == Caller::Anyone {
            tokens.extend(invalid_tokens(Role::Owner, &client.channel).map(|(_, token)| token));
        } else if route.caller == Caller::Owner && admits_viewers(route) {
            tokens.push(stack.token(Role::Viewer, Some(&client.channel)));
        }
        for headers in tokens.iter().flat_map(|token| ways_to_send(token)) {
            let answer = try_with(&client, route, &headers).await;
            assert!(matches!(answer.status, 200 | 400), "{}: {}", route.name, answer.text());
        }
    }
}

#[tokio::test]
async fn no_write_is_authorised_by_a_cookie_that_another_site_could_send() {
    let stack = Stack::start().await;
    let client = stack.project().await;
    for route in closed().filter(|route| !only_reads(route)) {
        let token = stack.token(right_role(route), Some(&client.channel));
        let cookie = [("cookie", format!("datablock_token={token}"))];
        let answer = try_with(&client, route, &cookie).await;
        assert_eq!(answer.status, 403, "{}", route.name);
        assert!(answer.text().contains("X-Requested-With"), "{}", route.name);
    }
}

/// The routes that no rule can open. `access/matrix.rs` has the others.
fn closed() -> impl Iterator<Item = &'static Route> {
    api::routes()
        .filter(|it| matches!(it.caller, Caller::Owner | Caller::Librarian | Caller::Admin))
}

fn right_role(route: &Route) -> Role {
    match route.caller {
        Caller::Anyone | Caller::Graphql | Caller::Iam | Caller::Owner => Role::Owner,
        Caller::Librarian => Role::Librarian,
        Caller::Admin => Role::Admin,
    }
}

fn only_reads(route: &Route) -> bool {
    route.method == "GET" || READS_BY_POST.contains(&route.name)
}

fn admits_viewers(route: &Route) -> bool {
    only_reads(route) || SENT_FOR_VIEWERS.contains(&route.name)
}

/// Tokens that claim the right role, and must count as none.
fn invalid_tokens(role: Role, channel: &Channel) -> [(&'static str, String); 6] {
    let hour = Duration::from_secs(3600);
    let forged = Secrets::new("another secret, as long as the real one", None).unwrap();
    let forged = forged.sign(role, Some(channel), hour).unwrap();
    let claims = forged.split('.').nth(1).unwrap();
    let unsigned = format!("{}.{claims}.", BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#));
    let signed = |audience: &str, expires: Option<u64>| {
        let mut claims = json!({"aud": audience, "role": role, "channel": channel});
        if let Some(expires) = expires {
            claims["exp"] = expires.into();
        }
        let key = jsonwebtoken::EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
        let header = jsonwebtoken::Header::new(jsonwebtoken::Algorithm::HS256);
        jsonwebtoken::encode(&header, &claims, &key).unwrap()
    };
    let now = jsonwebtoken::get_current_timestamp();
    [
        ("an expired token", signed("datablock", Some(now - 5))),
        ("a token that never expires", signed("datablock", None)),
        ("another audience's token", signed("elsewhere", Some(now + 3600))),
        ("an unsigned token", unsigned),
        ("a forged token", forged),
        ("no token at all", "nonsense".to_owned()),
    ]
}

fn ways_to_send(token: &str) -> [Vec<(&'static str, String)>; 2] {
    let cookie = ("cookie", format!("language=en; datablock_token={token}"));
    [
        vec![("authorization", format!("Bearer {token}"))],
        vec![cookie, ("x-requested-with", "XMLHttpRequest".to_owned())],
    ]
}

async fn try_with(client: &Client, route: &Route, headers: &[(&'static str, String)]) -> Answer {
    let mut request = client.anonymous().request(route.name, &json!({}));
    if route.name == "asset" {
        *request.uri_mut() = "/assets/ui/base.css".parse().unwrap();
    }
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    client.stack.send(request).await
}
