//! What a batch promises across tables and keys, which the histories check one at a time.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::simulation::{Fault, Instance, Outcome, Simulation, Weather, pause, simulate};

const COINS: u64 = 12;

fn conflicts() -> Weather {
    Weather::new(&[Fault::Conflict], 0.05)
}

fn add(table: &str, id: u64, coins: i64) -> Value {
    json!({"op": "patch", "table_name": table, "id": id, "add": {"coins": coins}})
}

async fn fill(sim: &Simulation, table: &str, coins: &[u64]) {
    let records = Vec::from_iter(coins.iter().map(|coins| json!({"coins": coins})));
    sim.instance().ok("populate_tables", json!({"tables_json": {table: records}})).await;
}

async fn total(reader: &Instance, table: &str) -> Option<u64> {
    let Outcome::Done(records) = reader.call("read_records", json!({"table_name": table})).await
    else {
        return None;
    };
    Some(records.as_array().unwrap().iter().map(|it| it["coins"].as_u64().unwrap()).sum())
}

#[test]
fn a_hundred_simultaneous_patches_of_one_cell_all_count() {
    for seed in 0..3 {
        simulate(seed, async |sim| {
            fill(&sim, "posts", &[0]).await;
            let instances =
                Vec::from_iter((0..100).map(|_| sim.instance().in_weather(&conflicts())));
            let like = json!({"writes": [add("posts", 1, 1)]});
            let replies =
                join_all(instances.iter().map(|it| it.ok("write_batch", like.clone()))).await;
            let mut counts = Vec::from_iter(
                replies.iter().map(|it| it["results"][0]["coins"].as_u64().unwrap()),
            );
            counts.sort();
            assert_eq!(counts, Vec::from_iter(1..=100));
            assert_eq!(total(&sim.instance(), "posts").await, Some(100));
            sim.verify().await;
        });
    }
}

#[test]
fn batches_and_single_writes_at_one_instant_all_hold() {
    for seed in 0..3 {
        simulate(seed, async |sim| {
            let write = async |n: u64| {
                let create = json!({"op": "create", "table_name": "t", "record": {"coins": 1}});
                let (route, params) = match n % 3 {
                    0 => ("create_record", json!({"table_name": "t", "record_json": {"coins": 1}})),
                    1 => ("increment_key_value", json!({"key": "k"})),
                    _ => (
                        "write_batch",
                        json!({"writes": [create, {"op": "increment", "key": "k"}]}),
                    ),
                };
                sim.instance().in_weather(&conflicts()).ok(route, params).await
            };
            join_all((0..45).map(write)).await;
            assert_eq!(total(&sim.instance(), "t").await, Some(30));
            assert_eq!(sim.instance().ok("get_key_value", json!({"key": "k"})).await, 30);
            sim.verify().await;
        });
    }
}

#[test]
fn of_thirty_who_claim_a_seat_one_gets_it() {
    simulate(0, async |sim| {
        let claim = async |n: u64| {
            let seat =
                json!({"op": "set_key", "key": "seat", "value": n, "if": [["value", "=", null]]});
            let ticket = json!({"op": "create", "table_name": "tickets", "record": {"holder": n}});
            sim.instance()
                .in_weather(&conflicts())
                .call("write_batch", json!({"writes": [ticket, seat]}))
                .await
        };
        let outcomes = join_all((0..30).map(claim)).await;
        let refused =
            outcomes.iter().filter(|it| **it == Outcome::Refused("CONDITION_FAILED".into()));
        assert_eq!(refused.count(), 29);
        let seat = sim.instance().ok("get_key_value", json!({"key": "seat"})).await;
        let tickets = sim.instance().ok("read_records", json!({"table_name": "tickets"})).await;
        assert_eq!(tickets, json!([{"id": 1, "holder": seat}]));
    });
}

/// Players pay each other, and the bank counts each payment in a table and in a key.
#[test]
fn under_every_fault_no_coin_is_lost_and_no_reader_sees_half_a_payment() {
    let (mut paid, mut reads) = (0, 0);
    for seed in 0..12 {
        simulate(seed, async |sim| {
            let weather = Weather::random(&mut sim.rng());
            fill(&sim, "players", &[COINS - 2, 2, 0]).await;
            fill(&sim, "bank", &[0]).await;
            let player = async || {
                let (mut rng, mut outcomes) = (sim.rng(), Vec::new());
                for _ in 0..5 {
                    pause(rng.u64(..150)).await;
                    let mut pay = add("players", rng.u64(1..=3), -1);
                    pay["if"] = json!([["coins", ">", 0]]);
                    let count = json!({"op": "increment", "key": "payments"});
                    let writes = [add("bank", 1, 1), count, pay, add("players", rng.u64(1..=3), 1)];
                    let instance = sim.instance().in_weather(&weather);
                    outcomes.push(instance.call("write_batch", json!({"writes": writes})).await);
                }
                outcomes
            };
            let reader = async {
                let mut instance = sim.instance().in_weather(&weather);
                for turn in 0..30 {
                    if instance.is_dead() || turn % 3 == 0 {
                        instance = sim.instance().in_weather(&weather);
                    }
                    let seen = total(&instance, "players").await;
                    assert!(seen.is_none_or(|coins| coins == COINS), "seed {seed} showed {seen:?}");
                    reads += u64::from(seen.is_some());
                }
            };
            let (outcomes, ()) = tokio::join!(join_all((0..4).map(|_| player())), reader);
            sim.settle().await;

            let count = |is: fn(&Outcome) -> bool| {
                outcomes.iter().flatten().filter(|it| is(it)).count() as u64
            };
            let (done, unknown) =
                (count(|it| matches!(it, Outcome::Done(_))), count(|it| *it == Outcome::Unknown));
            let calm = sim.instance();
            let counted = total(&calm, "bank").await.unwrap();
            assert!((done..=done + unknown).contains(&counted), "seed {seed}");
            assert_eq!(calm.ok("get_key_value", json!({"key": "payments"})).await, counted);
            assert_eq!(total(&calm, "players").await, Some(COINS));
            sim.verify().await;
            paid += done;
        });
    }
    assert!(paid > 100 && reads > 200, "{paid} payments and {reads} reads prove little");
}
