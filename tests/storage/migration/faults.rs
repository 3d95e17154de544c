//! The migration through a proxy that throttles, loses replies, and cuts it off.

use std::num::NonZeroU32;
use std::sync::Mutex;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use datablock_migrate::loader::Loader;
use datablock_tests::Options;
use fastrand::Rng;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::*;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Throttled,
    /// Of a batch of writes, only the first is applied.
    Partial,
    ReplyLost,
    /// The call is applied or not, and its caller dies.
    Kill {
        is_applied: bool,
    },
    /// The call waits until the test lets it go on.
    Pause,
}

/// Chooses the fault for a call, from its operation.
type Script = Box<dyn FnMut(&str) -> Fault + Send>;

struct Proxy {
    endpoint: String,
    client: reqwest::Client,
    script: Mutex<Script>,
    reached: Notify,
    resumed: Notify,
}

impl Site {
    async fn through(
        &self,
        script: impl FnMut(&str) -> Fault + Send + 'static,
    ) -> (Loader, Arc<Proxy>) {
        let Stack { endpoint, table, clock, .. } = self.stack.clone();
        let proxy = Arc::new(Proxy {
            endpoint,
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            script: Mutex::new(Box::new(script)),
            reached: Notify::new(),
            resumed: Notify::new(),
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(answer).with_state(proxy.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        let store = Stack::connect(address, table, clock, Options::default()).store;
        (Loader::new(&store, None), proxy)
    }
}

async fn answer(
    State(proxy): State<Arc<Proxy>>,
    mut headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let operation =
        headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap().to_owned();
    let fault = proxy.script.lock().unwrap()(&operation);
    let (mut request, mut left) = (serde_json::from_str::<Value>(&body).unwrap(), None);
    match fault {
        Fault::Throttled => {
            let kind = "com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException";
            return (StatusCode::BAD_REQUEST, json!({"__type": kind}).to_string());
        }
        Fault::Partial if operation == "BatchWriteItem" => {
            let (table, writes) =
                request["RequestItems"].as_object_mut().unwrap().iter_mut().next().unwrap();
            left = Some(json!({table: writes.as_array_mut().unwrap().split_off(1)}));
        }
        Fault::Kill { is_applied: false } | Fault::Pause => {
            proxy.reached.notify_one();
            proxy.resumed.notified().await;
        }
        _ => {}
    }
    headers.remove("content-length");
    let forwarded = proxy.client.post(&proxy.endpoint).headers(headers).body(request.to_string());
    let reply = forwarded.send().await.unwrap();
    let (status, mut reply) = (reply.status(), reply.json::<Value>().await.unwrap());
    if let Some(left) = left {
        reply["UnprocessedItems"] = left;
    }
    match fault {
        Fault::ReplyLost => (StatusCode::INTERNAL_SERVER_ERROR, "{}".to_owned()),
        Fault::Kill { is_applied: true } => {
            proxy.reached.notify_one();
            std::future::pending().await
        }
        _ => (status, reply.to_string()),
    }
}

/// A script that has this fault at the call after `calls`, and no other.
fn after(mut calls: i32, fault: Fault) -> impl FnMut(&str) -> Fault {
    move |_| {
        calls -= 1;
        if calls == -1 { fault } else { Fault::None }
    }
}

/// Runs a switch, and says whether it was killed before it ended.
async fn is_killed(site: &Site, export: &str, calls: i32, is_applied: bool) -> bool {
    let (loader, proxy) = site.through(after(calls, Fault::Kill { is_applied })).await;
    tokio::select! {
        run = site.run(site.sources(export), Job::Load(loader, Then::Switch)) => {
            run.ok();
            false
        }
        () = proxy.reached.notified() => true,
    }
}

#[tokio::test]
async fn the_sample_survives_being_killed_at_random_points() {
    let clean = Site::start().await;
    clean.switch(SAMPLE).await.ok();
    let items = clean.assert_sound().await;
    for seed in 0..3 {
        let (site, mut random, mut kills) = (Site::start().await, Rng::with_seed(seed), 0);
        while is_killed(&site, SAMPLE, random.i32(0..12) + 9 * kills, random.bool()).await {
            kills += 1;
            // A project is whole or absent.
            let report = site.verify(SAMPLE).await.report;
            let is_part = |entry: &&Value| entry["problem"].as_str().unwrap().contains("here");
            let partial = report.iter().filter(is_part).find(|entry| entry["channel"] != "shared");
            assert_eq!(partial, None, "seed {seed}");
        }
        assert!(kills >= 3, "seed {seed}");
        site.assert_holds_the_sample().await;
        assert_eq!(site.assert_sound().await, items, "seed {seed}");
    }
}

#[tokio::test]
async fn a_catch_up_killed_at_each_call_leaves_the_old_project_or_the_new() {
    let export =
        |n: u64| backup_of(json!({"t": [{"n": n}], format!("t{n}"): [{"n": n}]}), json!({"k": n}));
    for calls in 0.. {
        let site = Site::start().await;
        site.load(export(1)).await.ok();
        let was_killed = is_killed(&site, &export(2), calls, true).await;
        let shown = if site.is_on_firebase("a").await { 1 } else { 2 };
        site.verify(export(shown)).await.ok();
        site.assert_sound().await;
        if !was_killed {
            return assert!(calls > 4 && shown == 2);
        }
    }
}

#[tokio::test]
async fn the_sample_survives_throttling_partial_batches_and_lost_replies() {
    let (site, mut random) = (Site::start().await, Rng::with_seed(1));
    let faults =
        [Fault::Throttled, Fault::Throttled, Fault::Partial, Fault::Partial, Fault::ReplyLost];
    let (loader, _) =
        site.through(move |_| *faults.get(random.usize(..10)).unwrap_or(&Fault::None)).await;
    let width = loader.pacer.width();
    site.run(site.sources(SAMPLE), Job::Load(loader.clone(), Then::Switch)).await.ok();
    assert!(loader.pacer.width() < width, "it did not slow down");
    site.assert_holds_the_sample().await;
    site.assert_sound().await;

    let narrowed = loader.pacer.width();
    for _ in 0..width {
        loader.pacer.paced(0, |_| async { Ok(()) }).await.unwrap();
    }
    assert!(loader.pacer.width() > narrowed, "it did not speed up again");
}

#[tokio::test]
async fn a_write_that_lands_just_before_the_commit_is_not_written_over() {
    let export = |n: u64| backup_of(json!({"t": [{"n": n}]}), json!({"k": n}));
    for (route, params) in [
        ("set_key_value", json!({"key": "k", "value": "mine"})),
        ("set_key_value", json!({"key": "other", "value": "mine"})),
        ("create_record", json!({"table_name": "t", "record_json": {"n": "mine"}})),
        ("create_table", json!({"table_name": "mine"})),
    ] {
        let site = Site::start().await;
        site.switch(export(1)).await.ok();
        let at_commit =
            |call: &str| if call == "TransactWriteItems" { Fault::Pause } else { Fault::None };
        let (loader, proxy) = site.through(at_commit).await;
        let write = async {
            proxy.reached.notified().await;
            site.client("a").ok(route, params).await;
            let written = site.contents("a").await;
            proxy.resumed.notify_one();
            written
        };
        let (run, written) =
            tokio::join!(site.run(site.sources(export(2)), Job::Load(loader, Then::Switch)), write);
        assert!(run.error().contains("written here"), "{route}");
        assert_eq!(site.contents("a").await, written);
        site.assert_sound().await;
    }
}

#[tokio::test]
async fn the_cap_spaces_writes_out_by_their_units() {
    let site = Site::start().await;
    let loader = Loader::new(&site.stack.store, NonZeroU32::new(10));
    // From here the clock moves only when everything is waiting on it.
    tokio::time::pause();
    let start = Instant::now();
    let write = |_| loader.pacer.paced(50, |_| async { Ok(start.elapsed().as_secs()) });
    let seconds = futures::future::try_join_all((0..4).map(write)).await.unwrap();
    assert_eq!(seconds, [0, 5, 10, 15]);
}
