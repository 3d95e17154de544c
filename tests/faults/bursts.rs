//! A class at work. App Lab's client never retries, so each of these calls must succeed at once.

use std::collections::BTreeMap;
use std::ops::Range;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::simulation::{Call, Fault, Simulation, Weather, pause, simulate};

const CLASS: u64 = 30;
const SEEDS: Range<u64> = 0..3;

/// Beside the conflicts between their own transactions, which take 15 ms.
fn conflicts() -> Weather {
    Weather::new(&[Fault::Conflict], 0.05)
}

/// One call from each student at the same instant, each on a cold instance of its own.
async fn all_at_once(sim: &Simulation, route: &str, params: impl Fn(u64) -> Value) -> Vec<Value> {
    let instances: Vec<_> = (0..CLASS).map(|_| sim.instance().in_weather(&conflicts())).collect();
    let calls = (1..).zip(&instances).map(|(student, it)| it.ok(route, params(student)));
    let replies = join_all(calls).await;
    let calls = instances.iter().flat_map(|instance| instance.calls());
    assert!(calls.filter(Call::is_write).count() > 40, "they did not collide");
    sim.verify().await;
    replies
}

async fn creates_get_the_next_ids(sim: &Simulation, table: &str, before: usize) {
    let create = |student| json!({"table_name": table, "record_json": {"student": student}});
    let mut created = all_at_once(sim, "create_record", create).await;
    created.sort_by_key(|record| record["id"].as_u64());
    let ids = created.iter().map(|record| record["id"].as_u64().unwrap());
    assert!(ids.eq((before as u64 + 1..).take(CLASS as usize)), "{created:?}");
    let stored = sim.instance().ok("read_records", json!({"table_name": table})).await;
    assert_eq!(stored.as_array().unwrap()[before..], created);
}

async fn add_dataset(sim: &Simulation) {
    let (owner, rows) = (sim.instance(), "0\n".repeat(CLASS as usize));
    owner.ok("publish_dataset", json!({"name": "seats", "body": format!("student\n{rows}")})).await;
    owner.ok("add_shared_table", json!({"table_name": "seats"})).await;
}

#[test]
fn thirty_creates_in_a_new_table_get_ids_1_to_30() {
    for seed in SEEDS {
        simulate(seed, async |sim| creates_get_the_next_ids(&sim, "scores", 0).await);
    }
}

#[test]
fn thirty_creates_in_an_added_dataset_get_the_next_ids() {
    for seed in SEEDS {
        simulate(seed, async |sim| {
            add_dataset(&sim).await;
            creates_get_the_next_ids(&sim, "seats", CLASS as usize).await;
        });
    }
}

#[test]
fn thirty_first_updates_of_an_added_dataset_all_hold() {
    for seed in SEEDS {
        simulate(seed, async |sim| {
            add_dataset(&sim).await;
            let update =
                |n| json!({"table_name": "seats", "record_id": n, "record_json": {"student": n}});
            all_at_once(&sim, "update_record", update).await;
            let column = json!({"table_name": "seats", "column_name": "student"});
            assert_eq!(sim.instance().ok("get_column", column).await, Value::from_iter(1..=CLASS));
        });
    }
}

#[test]
fn thirty_new_keys_all_hold() {
    for seed in SEEDS {
        simulate(seed, async |sim| {
            all_at_once(&sim, "set_key_value", |n| json!({"key": n, "value": n})).await;
            let expected = Value::from_iter((1..=CLASS).map(|n| (n.to_string(), n)));
            assert_eq!(sim.instance().ok("get_key_values", json!({})).await, expected);
        });
    }
}

#[test]
fn thirty_increments_each_count_once() {
    for seed in SEEDS {
        simulate(seed, async |sim| {
            let sums = all_at_once(&sim, "increment_key_value", |_| json!({"key": "votes"})).await;
            let mut sums: Vec<_> = sums.iter().map(|sum| sum["value"].as_u64().unwrap()).collect();
            sums.sort();
            assert_eq!(sums, Vec::from_iter(1..=CLASS));
        });
    }
}

#[test]
fn a_rename_completes_under_20_writes_a_second_and_loses_none() {
    const WRITES: u64 = 120;
    const ROWS: u64 = 500;
    for seed in SEEDS {
        simulate(seed, async |sim| {
            let owner = sim.instance().in_weather(&conflicts());
            let csv = format!("old\n{}", "0\n".repeat(ROWS as usize));
            owner.ok("import_csv", json!({"table_name": "t", "table_data_csv": csv})).await;
            // As long as a large table takes to stage.
            owner.hold(|call| call.is("BatchWriteItem"), async { pause(1_000).await });

            let write = async |n: u64| {
                pause(50 * n).await;
                let route = ["create_record", "update_record", "delete_record"][n as usize % 3];
                let params = json!({"table_name": "t", "record_id": n, "record_json": {"old": n}});
                let (began, app) = (sim.now(), sim.instance().in_weather(&conflicts()));
                let id = app.ok(route, params).await["id"].as_u64();
                (id.unwrap_or(n), id.map(|_| n), began..sim.now())
            };
            let rename = async {
                pause(500).await;
                let began = sim.now();
                let names =
                    json!({"table_name": "t", "old_column_name": "old", "new_column_name": "new"});
                owner.ok("rename_column", names).await;
                began..sim.now()
            };
            let (writes, renaming) = tokio::join!(join_all((1..=WRITES).map(write)), rename);
            assert!(writes.iter().any(|(.., time)| time.start > renaming.end), "it outlasted them");

            let stored = owner.ok("read_records", json!({"table_name": "t"})).await;
            let by_id = |record: &Value| (record["id"].as_u64().unwrap(), record.clone());
            let mut stored: BTreeMap<_, _> = stored.as_array().unwrap().iter().map(by_id).collect();
            for (id, cell, time) in writes {
                let is_under = |column: &str| {
                    stored.get(&id) == cell.map(|n| json!({"id": id, column: n})).as_ref()
                };
                let is_renamed = time.start <= renaming.end && is_under("new");
                assert!(
                    is_renamed || (time.end >= renaming.start && is_under("old")),
                    "record {id}"
                );
                stored.remove(&id);
            }
            assert_eq!(stored.len() as u64, ROWS - 2 * WRITES / 3);
            assert!(stored.iter().all(|(id, record)| *record == json!({"id": id, "new": 0})));
            sim.verify().await;
        });
    }
}

#[test]
fn a_cleaning_completes_under_20_writes_a_second_and_loses_none() {
    const WRITES: u64 = 100;
    for seed in SEEDS {
        simulate(seed, async |sim| {
            let owner = sim.instance().in_weather(&conflicts());
            let csv = format!("n\n{}", "0\n".repeat(500));
            owner.ok("import_csv", json!({"table_name": "t", "table_data_csv": csv})).await;
            let write = async |n: u64| {
                pause(50 * n).await;
                sim.instance()
                    .ok("create_record", json!({"table_name": "t", "record_json": {"n": n}}))
                    .await;
            };
            let clean = async {
                pause(500).await;
                owner
                    .ok("delete_records", json!({"table_name": "t", "where": [["n", "=", 0]]}))
                    .await;
                assert!(sim.now() < 50 * WRITES, "it outlasted them");
            };
            tokio::join!(join_all((1..=WRITES).map(write)), clean);
            let left = owner.ok("get_column", json!({"table_name": "t", "column_name": "n"})).await;
            let mut left =
                Vec::from_iter(left.as_array().unwrap().iter().map(|n| n.as_u64().unwrap()));
            left.sort();
            assert_eq!(left, Vec::from_iter(1..=WRITES));
            sim.verify().await;
        });
    }
}
