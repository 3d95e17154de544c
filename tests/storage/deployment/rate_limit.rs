//! The rate limit, over instances that share nothing but the table.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use datablock_functions::http::Role;
use datablock_model::Record;
use datablock_model::time::{HOUR, MINUTE, SECOND};
use datablock_store::Clock;
use datablock_store::project::{Identity, Intent, Metering, RateLimits, Site, Usage};
use datablock_tests::{Answer, Client, Options, PROXY_KEY, Stack};
use futures::future::join_all;
use serde_json::{Value, json};

/// Seeded instances whose clock stands still, ten seconds into a window, until a test moves it.
struct Fleet {
    instances: Vec<Stack>,
    now: Arc<AtomicU64>,
}

impl Fleet {
    fn new(stack: &Stack, size: u64, rate_limits: RateLimits) -> Self {
        let now = Arc::new(AtomicU64::new(stack.store.now().next_multiple_of(HOUR) + 10 * SECOND));
        let instance = |seed| {
            let now = now.clone();
            let clock = Some(Clock::new(move || now.load(Ordering::Relaxed)));
            stack.instances(Options { rate_limits, seed: Some(seed), clock, ..Options::default() })
        };
        Self { instances: (0..size).map(instance).collect(), now }
    }

    async fn call(&self, turn: usize, client: &Client, route: &str, params: &Value) -> Answer {
        let instance = &self.instances[turn % self.instances.len()];
        client.through(instance).call(route, params.clone()).await
    }

    /// How many calls succeed before the first refusal, and that refusal.
    async fn run_away(&self, client: &Client, route: &str, params: &Value) -> (usize, Answer) {
        for turn in 0..1_000 {
            let answer = self.call(turn, client, route, params).await;
            if answer.status != 200 {
                return (turn, answer);
            }
        }
        panic!("{route} was never refused");
    }
}

#[tokio::test]
async fn a_classroom_is_never_refused() {
    let stack = Stack::start().await;
    let fleet = &Fleet::new(&stack, 30, RateLimits::default());
    let visitor = &stack.project().await.anonymous();
    visitor.ok("create_record", json!({"table_name": "t", "record_json": {"a": 1}})).await;
    let students = (0..30).map(|student| async move {
        for _ in 0..5 {
            fleet.call(student, visitor, "read_records", &json!({"table_name": "t"})).await.ok();
        }
    });
    join_all(students).await;
    for turn in 0..300 {
        fleet.call(turn, visitor, "set_key_value", &json!({"key": "k", "value": turn})).await.ok();
        fleet.now.fetch_add(15 * SECOND / 300, Ordering::Relaxed);
    }
}

#[tokio::test]
async fn a_classroom_may_read_the_largest_table_but_not_all_hour() {
    let stack = Stack::start().await;
    let fleet = Fleet::new(&stack, 1, RateLimits::default());
    let channel = stack.project().await.channel;
    let site = Site::new(channel.digest(), [10, 0, 0, 1].into());
    let metering = Metering { limits: RateLimits::default(), site, is_write: false };
    let project = || {
        fleet.instances[0]
            .store
            .project(&channel)
            .used_by(Identity::default(), Intent::Read)
            .metered(metering)
    };
    let processor_time = Duration::from_secs(5);
    let largest = Usage { bytes_sent: 60 << 20, read_units: 21_000.0, processor_time, writes: 0 };
    for minute in 0..4 {
        let admitted = project();
        _ = admitted.state().await;
        for _ in 0..150 {
            admitted.count_request(largest).await;
        }
        assert!(minute > 0 || project().state().await.is_ok());
        fleet.now.fetch_add(MINUTE, Ordering::Relaxed);
    }
    let refusal = project().state().await.unwrap_err();
    assert_eq!(refusal.retry_after, Some((HOUR - 4 * MINUTE) / SECOND - 10));
}

#[tokio::test]
async fn a_runaway_loop_is_refused_while_its_owner_and_other_projects_carry_on() {
    let stack = Stack::start().await;
    // No instance sees a tenth of the limit, and one request in three is counted.
    let fleet = Fleet::new(&stack, 30, RateLimits { reads: 180, writes: 180 });
    let (owner, neighbour) = (stack.project().await, stack.project().await.anonymous());
    let (visitor, write) = (owner.anonymous(), json!({"key": "k", "value": 1}));

    let (admitted, refusal) = fleet.run_away(&visitor, "set_key_value", &write).await;
    assert!((120..=250).contains(&admitted), "{admitted} writes were admitted");
    assert_eq!((refusal.status, refusal.error_type().as_str()), (429, "RATE_LIMITED"));
    assert_eq!(refusal.header("retry-after"), Some("50"));

    let newcomer = Fleet::new(&stack, 1, RateLimits { reads: 180, writes: 180 });
    newcomer.now.store(fleet.now.load(Ordering::Relaxed), Ordering::Relaxed);
    let record = json!({"table_name": "t", "record_json": {}});
    let refusal = newcomer.call(0, &visitor, "create_record", &record).await;
    assert_eq!((refusal.status, refusal.cost().write_units), (429, 0.0));

    fleet.call(0, &owner, "set_key_value", &write).await.ok();
    fleet.call(0, &neighbour, "set_key_value", &write).await.ok();
    fleet.call(0, &visitor, "get_key_value", &json!({"key": "k"})).await.ok();
    fleet.now.fetch_add(50 * SECOND, Ordering::Relaxed);
    fleet.call(0, &visitor, "set_key_value", &write).await.ok();
}

#[tokio::test]
async fn a_large_reply_counts_as_several_reads() {
    let stack = Stack::start().await;
    let fleet = Fleet::new(&stack, 3, RateLimits { reads: 60, writes: 60 });
    let (small, large) = (stack.project().await, stack.project().await);
    let cells: Vec<_> = (0..5_000).map(|_| stack.store.new_id().to_string()).collect();
    for (project, rows) in [(&small, &cells[..1]), (&large, &cells[..])] {
        let csv = format!("a\n{}", rows.join("\n"));
        project.ok("import_csv", json!({"table_name": "t", "table_data_csv": csv})).await;
    }
    let read = json!({"table_name": "t"});
    assert_eq!(fleet.run_away(&small, "read_records", &read).await.0, 61);
    let (admitted, refusal) = fleet.run_away(&large, "read_records", &read).await;
    assert!(refusal.status == 429 && admitted <= 21, "{admitted} reads were admitted");
}

/// A read that the gateway received from this address.
async fn read_from(
    fleet: &Fleet,
    client: &Client,
    peer: &str,
    headers: &[(&'static str, &str)],
) -> u16 {
    let mut request = client.request("get_key_value", &json!({"key": "k"}));
    request.extensions_mut().insert(peer.parse::<IpAddr>().unwrap());
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    fleet.instances[0].send(request).await.status
}

#[tokio::test]
async fn one_address_shuts_out_neither_another_nor_the_teacher() {
    let stack = Stack::start().await;
    let fleet = &Fleet::new(&stack, 1, RateLimits { reads: 3, writes: 3 });
    let owner = stack.project().await;
    let (visitor, teacher) = (&owner.anonymous(), &owner.acting_as(Role::Viewer));
    for (runaway, same_site, other) in [
        ("198.51.100.1", "::ffff:198.51.100.1", "198.51.100.2"),
        ("2001:db8:1::1", "2001:db8:1:ff::2", "2001:db8:2::1"),
    ] {
        for status in [200, 200, 200, 200, 429] {
            assert_eq!(read_from(fleet, visitor, runaway, &[]).await, status);
        }
        assert_eq!(read_from(fleet, visitor, same_site, &[]).await, 429);
        assert_eq!(read_from(fleet, visitor, other, &[]).await, 200);
        assert_eq!(read_from(fleet, teacher, runaway, &[]).await, 200);
    }
    let write = json!({"key": "k", "value": 1});
    fleet.run_away(visitor, "set_key_value", &write).await;
    fleet.call(0, teacher, "set_key_value", &write).await.ok();
}

#[tokio::test]
async fn only_a_proxy_that_knows_the_key_may_name_the_visitor() {
    let stack = Stack::start().await;
    let fleet = &Fleet::new(&stack, 1, RateLimits { reads: 1, writes: 1 });
    let visitor = &stack.project().await.anonymous();
    let read = async |peer, key, viewer| {
        let headers = [("x-datablock-proxy-key", key), ("cloudfront-viewer-address", viewer)];
        read_from(fleet, visitor, peer, &headers).await
    };
    for (viewer, status) in [("10.0.0.1:1", 200), ("10.0.0.2:1", 200), ("10.0.0.3:1", 429)] {
        assert_eq!(read("198.51.100.1", "a guess", viewer).await, status);
    }
    for (edge, status) in [("192.0.2.1", 200), ("192.0.2.2", 200), ("192.0.2.3", 429)] {
        assert_eq!(read(edge, PROXY_KEY, "2001:db8:0:1:2:3:4:5:46532").await, status);
    }
    assert_eq!(read("192.0.2.3", PROXY_KEY, "10.0.0.1:46532").await, 200);
}

#[tokio::test]
async fn a_crowd_of_runaways_shuts_out_all_visitors_and_its_marks_go() {
    let stack = Stack::start().await;
    let fleet = &Fleet::new(&stack, 1, RateLimits { reads: 1, writes: 1 });
    let owner = stack.project().await;
    let run_away = async |n: u8| {
        for _ in 0..2 {
            assert_eq!(
                read_from(fleet, &owner.anonymous(), &format!("10.0.0.{n}"), &[]).await,
                200
            );
        }
    };
    for n in 0..16 {
        run_away(n).await;
    }
    assert_eq!(read_from(fleet, &owner.anonymous(), "10.0.1.1", &[]).await, 429);
    fleet.now.fetch_add(MINUTE, Ordering::Relaxed);
    run_away(0).await;
    assert_eq!(owner.project().state().await.unwrap().throttled.len(), 1);
}

#[tokio::test]
async fn capacity_counts_however_small_the_reply() {
    let stack = Stack::start().await;
    let fleet = Fleet::new(&stack, 3, RateLimits { reads: 10, writes: 10 });
    let owner = stack.project().await;
    let (project, record) = (owner.project(), json!({"a": "x".repeat(4_000)}).to_string());
    project.table("t").create().await.unwrap();
    owner.create_records("t", &vec![Record::parse(&record).unwrap(); 96]).await;
    // Each instance is cold, and reads some 100 units for a reply of two bytes.
    let absent = json!({"table_name": "t", "column_name": "absent"});
    assert_eq!(fleet.run_away(&owner, "get_column", &absent).await.0, 2);
}

#[tokio::test]
async fn processor_time_counts() {
    static SECONDS: AtomicU64 = AtomicU64::new(0);
    let owner = Stack::start().await.project().await;
    let now = owner.stack.store.now();
    let slow = Clock::new(move || now)
        .with_thread_time(|| Duration::from_secs(SECONDS.fetch_add(1, Ordering::Relaxed)));
    let rate_limits = RateLimits { reads: 10, writes: 10 };
    let options = Options { rate_limits, clock: Some(slow), ..Options::default() };
    let owner = owner.through(&owner.stack.instances(options));
    for status in [200, 429] {
        assert_eq!(owner.call("get_key_value", json!({"key": "k"})).await.status, status);
    }
}
