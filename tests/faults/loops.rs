//! A student's `for (…) createRecord(…)`: hundreds of writes at once, each on an instance of its
//! own, and none retried. Times are virtual, and units are the simulator's own count.

use std::cell::RefCell;
use std::collections::BTreeSet;

use datablock_model::time::{Millis, SECOND};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::simulation::{Fault, Simulation, Weather, pause, simulate};

const WRITES: u64 = 600;

type Request = (&'static str, Value);

/// Beside the conflicts between their own transactions.
fn conflicts() -> Weather {
    Weather::new(&[Fault::Conflict], 0.05)
}

struct Burst {
    replies: Vec<Value>,
    took: Millis,
    write_units_each: f64,
}

impl Burst {
    /// Every write must succeed, under the default rate limit.
    async fn send(sim: &Simulation, request: impl Fn(u64) -> Request) -> Self {
        let (began, (reads, writes)) = (sim.now(), sim.units());
        let send = async |n| {
            let (route, params) = request(n);
            sim.limited_instance().in_weather(&conflicts()).ok(route, params).await
        };
        let replies = join_all((1..=WRITES).map(send)).await;
        let (took, units) = (sim.now() - began, sim.units());
        let [reads, writes] = [units.0 - reads, units.1 - writes].map(|all| all / WRITES as f64);
        println!("{took} ms, {writes:.1} write units and {reads:.1} read units each");
        sim.verify().await;
        Self { replies, took, write_units_each: writes }
    }

    fn quick_and_cheap(self) -> Vec<Value> {
        assert!(self.took <= 6 * SECOND, "it took {} ms", self.took);
        assert!(self.write_units_each <= 12.0, "{} write units each", self.write_units_each);
        self.replies
    }
}

fn create(record: Value) -> Request {
    ("create_record", json!({"table_name": "t", "record_json": record}))
}

fn by_id(mut records: Vec<Value>) -> Vec<Value> {
    records.sort_by_key(|record| record["id"].as_u64());
    records
}

async fn stored(sim: &Simulation) -> Vec<Value> {
    let records = sim.instance().ok("read_records", json!({"table_name": "t"})).await;
    serde_json::from_value(records).unwrap()
}

async fn assert_all_stored(sim: &Simulation, created: Vec<Value>, before: usize) {
    let created = by_id(created);
    let ids = created.iter().map(|record| record["id"].as_u64().unwrap());
    assert!(ids.eq((before as u64 + 1..).take(created.len())), "ids repeat or skip");
    assert_eq!(stored(sim).await[before..], created);
}

#[test]
fn creates_in_a_new_table() {
    simulate(0, async |sim| {
        let created = Burst::send(&sim, |n| create(json!({"n": n}))).await.quick_and_cheap();
        assert_all_stored(&sim, created, 0).await;
    });
}

#[test]
fn creates_reach_a_follower_without_a_reset() {
    simulate(1, async |sim| {
        let (follower, mut feed) = (sim.instance(), json!({"table_name": "t"}));
        follower.ok("create_record", create(json!({"n": 0})).1).await;
        feed["cursor"] = follower.ok("get_changes", feed.clone()).await["cursor"].take();
        let created = Burst::send(&sim, |n| create(json!({"n": n}))).await.quick_and_cheap();
        assert_all_stored(&sim, created.clone(), 1).await;

        let news = follower.ok("get_changes", feed).await;
        assert_eq!(news["reset"], false);
        let changes = news["changes"].as_array().unwrap().iter();
        assert_eq!(Vec::from_iter(changes.map(|it| it["record"].clone())), by_id(created));
    });
}

#[test]
fn creates_updates_and_deletes_in_an_added_dataset() {
    simulate(2, async |sim| {
        let (owner, csv) = (sim.instance(), format!("n\n{}", "0\n".repeat(WRITES as usize)));
        owner.ok("publish_dataset", json!({"name": "t", "body": csv})).await;
        owner.ok("add_shared_table", json!({"table_name": "t"})).await;
        let write = |n: u64| {
            let route = ["create_record", "update_record", "delete_record"][n as usize % 3];
            (route, json!({"table_name": "t", "record_id": n, "record_json": {"n": n}}))
        };
        let mut expected = Burst::send(&sim, write).await.quick_and_cheap();
        expected.retain(|reply| !reply.is_null());
        expected.extend((3..=WRITES).step_by(3).map(|id| json!({"id": id, "n": 0})));
        assert_eq!((stored(&sim).await, expected.len()), (by_id(expected), WRITES as usize));
    });
}

#[test]
fn new_keys() {
    simulate(3, async |sim| {
        let set = |n| ("set_key_value", json!({"key": n, "value": n}));
        Burst::send(&sim, set).await.quick_and_cheap();
        let expected = Value::from_iter((1..=WRITES).map(|n| (n.to_string(), n)));
        assert_eq!(sim.instance().ok("get_key_values", json!({})).await, expected);
    });
}

#[test]
fn increments_of_one_key() {
    simulate(4, async |sim| {
        let increment = |_| ("increment_key_value", json!({"key": "votes"}));
        let sums = Burst::send(&sim, increment).await.quick_and_cheap();
        let sums = BTreeSet::from_iter(sums.iter().map(|sum| sum["value"].as_u64().unwrap()));
        assert_eq!(sums, BTreeSet::from_iter(1..=WRITES));
        assert_eq!(sim.instance().ok("get_key_value", json!({"key": "votes"})).await, WRITES);
    });
}

#[test]
fn records_of_4_kb() {
    simulate(5, async |sim| {
        let burst = Burst::send(&sim, |n| create(json!({"text": format!("{n:04080}")}))).await;
        assert!(burst.took < 25 * SECOND, "it took {} ms", burst.took);
        assert_all_stored(&sim, burst.replies, 0).await;
    });
}

/// Writes arrive at random, whether or not the earlier ones have been answered.
#[test]
fn one_table_sustains_250_writes_a_second() {
    const SECONDS: u64 = 8;
    simulate(6, async |sim| {
        let (mut rng, idle) = (sim.rng(), RefCell::new(Vec::new()));
        sim.instance().ok("create_table", json!({"table_name": "t"})).await;
        let (began, (_, units)) = (sim.now(), sim.units());
        let send = async |(n, at): (u64, Millis)| {
            pause(at).await;
            let warm = idle.borrow_mut().pop();
            let instance = warm.unwrap_or_else(|| sim.instance().in_weather(&conflicts()));
            let record = instance.ok("create_record", create(json!({"n": n})).1).await;
            idle.borrow_mut().push(instance);
            (record, (at, sim.now() - began - at))
        };
        let arrivals = (0..250 * SECONDS).map(|n| (n, rng.u64(..SECONDS * SECOND)));
        let (created, mut waits): (Vec<_>, Vec<_>) =
            join_all(arrivals.map(send)).await.into_iter().unzip();

        let each = (sim.units().1 - units) / created.len() as f64;
        let is_late = |(at, _): &&(Millis, Millis)| *at >= (SECONDS - 1) * SECOND;
        let last_wait = waits.iter().filter(is_late).map(|(_, wait)| *wait).max().unwrap();
        waits.sort_by_key(|(_, wait)| *wait);
        let (median, instances) = (waits[waits.len() / 2].1, idle.borrow().len());
        println!("{each:.1} write units each, a median of {median} ms, on {instances} instances");
        assert!(each <= 8.0, "{each} write units each");
        assert!(last_wait < SECOND, "a backlog grew: the last writes waited {last_wait} ms");
        assert_all_stored(&sim, created, 0).await;
    });
}
