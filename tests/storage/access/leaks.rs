//! Under a column rule, a user's every reply, count and event is of their own records, and of all of them.
//!
//! Another user asks the same just before, on the same instances, so a cache that mixed them up would show.

use std::collections::BTreeMap;

use datablock_tests::{Client, Stack};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::socket::Socket;

const SEEDS: u64 = 6;
const STEPS: u64 = 25;
/// Only the records that Ann may not read have it.
const HIDDEN: &str = "hidden";

type Records = BTreeMap<u64, Value>;

fn is_anns(record: &Value) -> bool {
    record["by"] == "ann" || record["by"] == json!(["cy", "ann"])
}

fn record(rng: &mut Rng, step: u64) -> Value {
    let authors = [
        json!("ann"),
        json!("ann"),
        json!(["cy", "ann"]),
        json!("bob"),
        json!("Ann"),
        json!(["annie"]),
        json!(null),
    ];
    let mut record = json!({"by": rng.choice(authors), "n": step, "posts_id": rng.u64(1..=4)});
    record["text"] = format!("{} {step}", if is_anns(&record) { "shown" } else { HIDDEN }).into();
    record
}

async fn change(owner: &Client, rng: &mut Rng, step: u64) {
    let (table, id) = (rng.choice(["posts", "posts", "notes"]).unwrap(), rng.u64(1..=4));
    let (one, two) = (record(rng, step), record(rng, step));
    let (route, params) = match rng.u8(..12) {
        0..3 => ("create_record", json!({"table_name": table, "record_json": one})),
        3..7 => {
            ("update_record", json!({"table_name": table, "record_id": id, "record_json": one}))
        }
        7 => ("delete_record", json!({"table_name": table, "record_id": id})),
        8 => ("restore_records", json!({"table_name": table, "since": 0})),
        9 => return owner.project().table(table).fold().await.map(drop).unwrap(),
        _ => {
            let patch = json!({"op": "patch", "table_name": table, "id": id, "set": one});
            (
                "write_batch",
                json!({"writes": [patch, {"op": "create", "table_name": "posts", "record": two}]}),
            )
        }
    };
    assert!(owner.call(route, params).await.status < 500);
}

fn by_id(list: &Value) -> Records {
    list.as_array().unwrap().iter().map(|it| (it["id"].as_u64().unwrap(), it.clone())).collect()
}

/// Ann's reply, whether or not it is a refusal.
async fn ask(ann: &Client, route: &str, params: Value) -> Value {
    if !route.starts_with("write") {
        ann.user("bob", &[]).call(route, params.clone()).await;
    }
    let answer = ann.call(route, params.clone()).await;
    assert!(
        answer.status < 500 && !answer.text().contains(HIDDEN),
        "{route} {params}: {}",
        answer.text()
    );
    answer.json()
}

async fn check_replies(ann: &Client, posts: &Records, notes: &Records, id: u64) {
    let (all, table) = (Value::from_iter(posts.values().cloned()), json!({"table_name": "posts"}));
    let with = |name: &str, value: Value| json!({"table_name": "posts", name: value});
    assert_eq!(ask(ann, "read_records", table.clone()).await, all);
    let page = ask(ann, "query_records", table).await;
    assert_eq!((&page["records"], &page["total"]), (&all, &json!(posts.len())));
    assert_eq!(ask(ann, "query_records", with("search", json!("idde"))).await["total"], 0);
    assert_eq!(ask(ann, "get_record", with("record_id", json!(id))).await, json!(posts.get(&id)));
    let texts = Value::from_iter(posts.values().map(|it| it["text"].clone()));
    assert_eq!(ask(ann, "get_column", with("column_name", json!("text"))).await, texts);
    let count = ask(ann, "aggregate_records", with("measures", json!([["count"]]))).await;
    assert_eq!(count["groups"][0]["values"][0], posts.len());

    // Refusals quote cells, and a condition's outcome tells of one.
    ask(ann, "aggregate_records", with("measures", json!([["mean", "text"]]))).await;
    ask(ann, "query_records", with("where", json!([["text", ">", 1]]))).await;
    let probe = async |id: u64| {
        let write = json!({"op": "patch", "table_name": "posts", "id": id, "add": {"text": 1}, "if": [["n", ">=", 0]]});
        ask(ann, "write_batch", json!({"writes": [write]})).await["reason"].take()
    };
    assert_eq!(probe(id).await == probe(999).await, !posts.contains_key(&id));

    let query =
        "{ posts { total records { id notes { id } } } notes { records { id posts { id } } } }";
    let with_notes = |id: &u64| {
        let under = notes.values().filter(|note| note["posts_id"] == *id);
        json!({"id": id, "notes": Vec::from_iter(under.map(|note| json!({"id": note["id"]})))})
    };
    let with_post = |note: &Value| {
        let post = posts.get(&note["posts_id"].as_u64().unwrap());
        json!({"id": note["id"], "posts": post.map(|post| json!({"id": post["id"]}))})
    };
    let expected = json!({"data": {
        "posts": {"total": posts.len(), "records": Vec::from_iter(posts.keys().map(with_notes))},
        "notes": {"records": Vec::from_iter(notes.values().map(with_post))},
    }});
    assert_eq!(ask(ann, "graphql", json!({"query": query})).await, expected);
}

/// Events must lead from what Ann could see to what she can, and be about no other record.
fn check_events(events: &[Value], before: &Records, after: &Records) {
    let mut records = before.clone();
    for event in events {
        let id = event["record"]["id"].as_u64().unwrap();
        match event["type"].as_str().unwrap() {
            "delete" => assert!(records.remove(&id).is_some(), "{event}"),
            kind => assert_eq!(
                records.insert(id, event["record"].clone()).is_none(),
                kind == "create",
                "{event}"
            ),
        }
    }
    assert_eq!(records, *after);
}

#[tokio::test]
async fn no_reply_count_or_event_holds_a_record_that_its_caller_may_not_read() {
    let (stack, mut events) = (Stack::start().await, 0);
    for seed in 0..SEEDS {
        let (owner, mut rng) = (stack.documents().await, Rng::with_seed(seed));
        let mut rows = || Vec::from_iter((0..4).map(|_| record(&mut rng, 0)));
        owner
            .ok("populate_tables", json!({"tables_json": {"posts": rows(), "notes": rows()}}))
            .await;
        owner
            .ok("pin_schema", json!({"types": {"posts": {"by": "JSON"}, "notes": {"by": "JSON"}}}))
            .await;
        owner
            .ok(
                "set_access",
                json!({"default": {"read": "column:by", "update": "column:by"}, "graphql": "user"}),
            )
            .await;
        let own = async |table: &str| {
            let mut all = by_id(&owner.ok("read_records", json!({"table_name": table})).await);
            all.retain(|_, record| is_anns(record));
            all
        };

        let ann = owner.user("ann", &[]);
        let socket = Socket::open(&ann).await;
        socket.subscribe("table", json!({"table_name": "posts"})).await;
        let query = "subscription { posts_changes { type record { id by n posts_id text notes { text } } } }";
        socket.subscribe("graphql", json!({"query": query})).await;
        let (mut before, mut feed) =
            (own("posts").await, ann.ok("get_changes", json!({"table_name": "posts"})).await);
        for step in 1..=STEPS {
            change(&owner, &mut rng, step).await;
            let (posts, notes) = (own("posts").await, own("notes").await);
            check_replies(&ann, &posts, &notes, rng.u64(1..=4)).await;

            feed =
                ask(&ann, "get_changes", json!({"table_name": "posts", "cursor": feed["cursor"]}))
                    .await;
            let pushed = socket.news().await;
            assert!(!json!(pushed).to_string().contains(HIDDEN), "{pushed:?}");
            let payloads = |id: &str| {
                Vec::from_iter(pushed.iter().filter(|it| it["id"] == id).map(|it| &it["payload"]))
            };
            if feed["reset"] == false {
                let changes = feed["changes"].as_array().unwrap();
                check_events(changes, &before, &posts);
                let told = Vec::from_iter(payloads("table").into_iter().map(|it| &it["changes"]));
                assert_eq!(told, Vec::from_iter((!changes.is_empty()).then_some(&feed["changes"])));
                let ids = payloads("graphql")
                    .into_iter()
                    .map(|it| &it["data"]["posts_changes"]["record"]["id"]);
                assert!(ids.eq(changes.iter().map(|it| &it["record"]["id"])), "{pushed:?}");
                events += changes.len();
            }
            before = posts;
        }
    }
    assert!(events as u64 > SEEDS * STEPS / 5, "{events} events prove little");
}
