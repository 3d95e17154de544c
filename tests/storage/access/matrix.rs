//! Every route, called by every kind of caller, under every kind of rule.

use datablock_functions::api;
use datablock_functions::http::Role;
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

use super::pool::Pool;

/// What it takes to use a route. A new one must be added to `ROUTES`.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    /// It shows no cell, and changes nothing.
    Nothing,
    /// Whatever the rules say. `attempts` has its calls.
    Rules,
    OwnerOrViewer,
    Owner,
    Librarian,
    Admin,
}

const ROUTES: &[(Needs, &str)] = &[
    (
        Needs::Nothing,
        "asset browser_page client_script datasets_page get_library_manifest get_openapi get_socket_url",
    ),
    (
        Needs::Rules,
        "aggregate_records create_record delete_record get_changes get_column get_key_value get_record graphql \
         graphql_iam increment_key_value query_records read_records set_key_value update_record write_batch",
    ),
    (
        Needs::OwnerOrViewer,
        "draw_chart export_csv get_access get_columns_for_table get_key_values get_record_history get_role \
         get_following get_schema get_table_names get_undo_points populate_key_values populate_tables preview_conversion \
         list_values preview_cleaning preview_csv preview_file project_has_data",
    ),
    (
        Needs::Owner,
        "add_column add_shared_table clear_all_data clear_table coerce_column create_table delete_column \
         clean_table delete_key_value delete_records delete_table follow_dataset import_csv import_file import_nested pin_schema rename_column \
         restore_records set_access undo unpin_schema",
    ),
    (
        Needs::Librarian,
        "change_dataset diff_dataset edit_manifest get_dataset list_datasets publish_dataset query_dataset \
         refresh_dataset set_library_manifest",
    ),
    (Needs::Admin, "assign_project copy_project erase_project get_project register_project"),
];

const SECRET: &str = "xyzzy";
const AUTHOR: &str = "arn:aws:iam::123456789012:user/ann";
const USERS: &str = "author member user pool-author pool-member iam-author iam";

/// Each rule, and whom it admits besides the owner.
const RULES: [(&str, &str); 6] = [
    ("anyone", "*"),
    ("api_key", "key"),
    ("user", USERS),
    ("group:staff", "member pool-member"),
    ("column:by", "author pool-author iam-author"),
    ("owner", ""),
];

/// Those whose credentials count as none.
const UNKNOWN: &str = "nobody bad-token revoked-key stray-key stray-user";

fn is_in(list: &str, name: &str) -> bool {
    list == "*" || list.split_whitespace().any(|it| it == name)
}

fn needs(route: &str) -> Needs {
    let listed = ROUTES.iter().find(|(_, routes)| is_in(routes, route));
    listed.unwrap_or_else(|| panic!("{route} is not in ROUTES")).0
}

async fn callers(owner: &Client, pool: &Pool) -> Vec<(&'static str, Client)> {
    let (other, revoked) = (owner.stack.project().await, owner.key_holder().await);
    owner.project().revoke_api_key(revoked.api_key.as_deref().unwrap()).await.unwrap();
    let here = |stray: Client| Client { channel: owner.channel.clone(), ..stray };
    vec![
        ("nobody", owner.anonymous()),
        ("bad-token", Client { token: Some("a.b.c".to_owned()), ..owner.clone() }),
        ("key", owner.key_holder().await),
        ("revoked-key", revoked),
        ("stray-key", here(other.key_holder().await)),
        ("author", owner.user(AUTHOR, &[])),
        ("member", owner.user("bob", &["staff"])),
        ("user", owner.user("cy", &["pupils"])),
        ("stray-user", here(other.user(AUTHOR, &["staff"]))),
        ("pool-author", pool.user(owner, json!({"sub": AUTHOR}))),
        ("pool-member", pool.user(owner, json!({"sub": "bob", "cognito:groups": ["staff"]}))),
        ("iam-author", owner.signed_by(AUTHOR)),
        ("iam", owner.signed_by("arn:aws:iam::123456789012:user/bob")),
        ("stray-owner", here(other)),
        ("librarian", owner.acting_as(Role::Librarian)),
        ("admin", owner.acting_as(Role::Admin)),
        ("viewer", owner.acting_as(Role::Viewer)),
        ("owner", owner.clone()),
    ]
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Act {
    ReadRecord,
    WriteRecord,
    ReadKey,
    WriteKey,
}

/// The calls that show or change the record `id` or the key `k`, or add a record.
fn attempts(route: &str, id: &Value, cursor: &Value) -> Vec<(Act, Value)> {
    let record = json!({"by": AUTHOR, "text": "new"});
    let by_id = json!({"table_name": "t", "record_id": id});
    let batch = |write: Value| json!({"writes": [write]});
    let graphql = |query: String| json!({"query": query});
    match route {
        "read_records" | "query_records" => vec![(Act::ReadRecord, json!({"table_name": "t"}))],
        "get_record" => vec![(Act::ReadRecord, by_id)],
        "get_column" => vec![(Act::ReadRecord, json!({"table_name": "t", "column_name": "text"}))],
        "get_changes" => vec![(Act::ReadRecord, json!({"table_name": "t", "cursor": cursor}))],
        "aggregate_records" => {
            vec![(
                Act::ReadRecord,
                json!({"table_name": "t", "measures": [["count"]], "group_by": ["text"]}),
            )]
        }
        "create_record" | "update_record" => {
            vec![(
                Act::WriteRecord,
                json!({"table_name": "t", "record_id": id, "record_json": record}),
            )]
        }
        "delete_record" => vec![(Act::WriteRecord, by_id)],
        "get_key_value" => vec![(Act::ReadKey, json!({"key": "k"}))],
        "set_key_value" => vec![(Act::WriteKey, json!({"key": "k", "value": 1}))],
        "increment_key_value" => vec![(Act::WriteKey, json!({"key": "count"}))],
        "write_batch" => vec![
            (Act::WriteRecord, batch(json!({"op": "create", "table_name": "t", "record": record}))),
            (
                Act::WriteRecord,
                batch(json!({"op": "patch", "table_name": "t", "id": id, "set": {"text": "new"}})),
            ),
            (Act::WriteRecord, batch(json!({"op": "delete", "table_name": "t", "id": id}))),
            (Act::WriteKey, batch(json!({"op": "set_key", "key": "k", "value": 1}))),
        ],
        "graphql" | "graphql_iam" => vec![
            (Act::ReadRecord, graphql("{ t { records { text } } }".to_owned())),
            (
                Act::WriteRecord,
                graphql(format!(r#"mutation {{ create_t(record: {{by: "{AUTHOR}"}}) {{ id }} }}"#)),
            ),
            (
                Act::WriteRecord,
                graphql(format!(
                    r#"mutation {{ update_t(id: {id}, set: {{text: "new"}}) {{ id }} }}"#
                )),
            ),
            (Act::WriteRecord, graphql(format!("mutation {{ delete_t(id: {id}) {{ id }} }}"))),
        ],
        _ => panic!("{route} has no attempts"),
    }
}

/// A project with one record and one key that hold `SECRET`.
struct Scene {
    owner: Client,
    id: Value,
    /// The owner's and the author's, from before the record was made.
    cursors: [Value; 2],
    contents: [Value; 2],
}

impl Scene {
    async fn set(owner: &Client) -> Self {
        owner.ok("clear_all_data", json!({})).await;
        owner.ok("create_table", json!({"table_name": "t"})).await;
        let cursor = async |of: &Client| {
            of.call("get_changes", json!({"table_name": "t"})).await.json()["cursor"].take()
        };
        let cursors = [cursor(owner).await, cursor(&owner.user(AUTHOR, &[])).await];
        let record =
            json!({"op": "create", "table_name": "t", "record": {"by": AUTHOR, "text": SECRET}});
        let writes = json!({"writes": [record, {"op": "set_key", "key": "k", "value": SECRET}]});
        let id = owner.ok("write_batch", writes).await["results"][0]["id"].take();
        Self { owner: owner.clone(), id, cursors, contents: contents(owner).await }
    }

    /// Gives the status, whether the reply showed the secret, and whether anything changed.
    async fn attempt(&mut self, caller: &Client, route: &str, params: Value) -> (u16, bool, bool) {
        let answer = caller.call(route, params).await;
        let has_changed =
            answer.cost().write_units > 0.0 && contents(&self.owner).await != self.contents;
        if has_changed {
            *self = Self::set(&self.owner).await;
        }
        (answer.status, answer.text().contains(SECRET), has_changed)
    }
}

async fn contents(owner: &Client) -> [Value; 2] {
    let records = owner.call("read_records", json!({"table_name": "t"})).await.json();
    [json!(records.as_array()), owner.ok("get_key_values", json!({})).await]
}

/// `rules` gives what `set_access` is sent, from the same rule for every verb.
async fn holds_under(rules: fn(Value) -> Value) {
    let pool = Pool::start().await;
    let stack: Stack = pool.stack().await;
    for (rule, admitted) in RULES {
        let owner = stack.project().await;
        // Its columns are there to be pinned.
        let (_, callers) = (Scene::set(&owner).await, callers(&owner, &pool).await);
        let mut rules =
            rules(json!({"read": rule, "create": rule, "update": rule, "delete": rule}));
        let is_by_column = rule.starts_with("column:");
        if is_by_column && rules.get("keys").is_some() {
            rules["keys"] =
                json!({"read": "owner", "create": "owner", "update": "owner", "delete": "owner"});
        }
        rules["graphql"] = "anyone".into();
        owner.ok("set_access", rules).await;
        let mut scene = Scene::set(&owner).await;

        for route in api::routes().map(|route| route.name) {
            for (name, caller) in &callers {
                // A signature counts on one route, and nothing else counts there.
                let is_unheard = (route == "graphql_iam") != caller.signer.is_some();
                let name = if is_unheard { "nobody" } else { name };
                let refusal = if is_in(UNKNOWN, name) { 401 } else { 403 };
                let case = format!("{route}, by {name}, under {rule}");
                if needs(route) != Needs::Rules {
                    by_role(&mut scene, caller, name, route, refusal, &case).await;
                    continue;
                }
                let whose = usize::from(is_by_column && is_in(USERS, name));
                for at in 0..attempts(route, &scene.id, &scene.cursors[whose]).len() {
                    let (act, params) =
                        attempts(route, &scene.id, &scene.cursors[whose]).swap_remove(at);
                    let is_read = matches!(act, Act::ReadRecord | Act::ReadKey);
                    let is_key = matches!(act, Act::ReadKey | Act::WriteKey);
                    let by_rule = is_in(admitted, name) && !(is_key && is_by_column);
                    let may = (by_rule || name == "owner" || (name == "viewer" && is_read))
                        && !(is_unheard && route == "graphql_iam");
                    let (status, is_shown, has_changed) =
                        scene.attempt(caller, route, params).await;
                    let case = format!("{case}, attempt {at}");
                    if may {
                        assert_eq!(
                            (status, is_read && is_shown, has_changed),
                            (200, is_read, !is_read),
                            "{case}"
                        );
                    } else {
                        // To a user, a record that is someone else's is simply not there.
                        let is_hidden = is_by_column && !is_key && is_in(USERS, name);
                        assert!(
                            !is_shown && !has_changed && (is_hidden || status == refusal),
                            "{case}: {status}"
                        );
                    }
                }
            }
        }
    }
}

/// Sends a parameter that the route lacks, so that most who are let in get no further.
async fn by_role(
    scene: &mut Scene,
    caller: &Client,
    name: &str,
    route: &str,
    refusal: u16,
    case: &str,
) {
    let admitted = match needs(route) {
        Needs::OwnerOrViewer => "owner viewer",
        Needs::Owner => "owner",
        Needs::Librarian => "librarian",
        Needs::Admin => "admin",
        Needs::Nothing | Needs::Rules => {
            let (_, is_shown, has_changed) = scene.attempt(caller, route, json!({})).await;
            return assert!(!is_shown && !has_changed, "{case}");
        }
    };
    let (status, is_shown, has_changed) = scene.attempt(caller, route, json!({"lacked": 1})).await;
    // A key, and a user of the host site, are known only on their own project's routes.
    let is_for_project =
        api::routes().any(|it| it.name == route && it.path.contains("{channel_id}"));
    let is_unknown = (name == "key" && needs(route) == Needs::Admin)
        || (!is_for_project && is_in("key author member user", name));
    match is_in(admitted, name) {
        true => assert!(matches!(status, 200 | 400), "{case}: {status}"),
        false => assert_eq!(
            (status, is_shown, has_changed),
            (if is_unknown { 401 } else { refusal }, false, false),
            "{case}"
        ),
    }
}

#[tokio::test]
async fn as_the_default() {
    holds_under(|rule| json!({"default": rule})).await;
}

#[tokio::test]
async fn as_an_exception_in_an_open_project() {
    holds_under(|rule| json!({"tables": {"t": rule}, "keys": rule})).await;
}

#[tokio::test]
async fn as_an_exception_in_a_private_project() {
    let private = |rule: Value| {
        let default =
            json!({"read": "owner", "create": "owner", "update": "owner", "delete": "owner"});
        json!({"default": default, "tables": {"t": rule}, "keys": rule})
    };
    holds_under(private).await;
}

#[tokio::test]
async fn graphql_admits_whom_its_own_rule_names() {
    let pool = Pool::start().await;
    let owner = pool.stack().await.project().await;
    let callers = callers(&owner, &pool).await;
    for (rule, admitted) in RULES.into_iter().filter(|(rule, _)| !rule.starts_with("column:")).rev()
    {
        // The first is the default.
        if rule != "owner" {
            owner.ok("set_access", json!({"graphql": rule})).await;
        }
        for (name, caller) in &callers {
            let route = if caller.signer.is_some() { "graphql_iam" } else { "graphql" };
            let expected = match () {
                () if is_in(admitted, name) || is_in("owner viewer", name) => 200,
                () if is_in(UNKNOWN, name) => 401,
                () => 403,
            };
            assert_eq!(
                caller.call(route, json!({"query": "{ _sdl }"})).await.status,
                expected,
                "{name} under {rule}"
            );
        }
    }
}
