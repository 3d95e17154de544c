//! Shared commits, staged call by call: deaths, half-visible commits, refusals and giving up.

use datablock_dynamo::Write;
use datablock_model::limits::{MAX_KEYS, MAX_ROWS};
use datablock_model::time::{MINUTE, SECOND};
use datablock_store::schema::key;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::kills::deaths;
use crate::simulation::{Call, Fault, Instance, Outcome, Simulation, pause, simulate};

type Request = (&'static str, Value);

fn create(n: u64) -> Request {
    ("create_record", json!({"table_name": "t", "record_json": {"n": n}}))
}

fn change(route: &'static str, id: u64, n: u64) -> Request {
    (route, json!({"table_name": "t", "record_id": id, "record_json": {"n": n}}))
}

fn increment(by: u64) -> Request {
    ("increment_key_value", json!({"key": "k", "by": by}))
}

fn refused(kind: &str) -> Outcome {
    Outcome::Refused(kind.to_owned())
}

async fn column(sim: &Simulation) -> Vec<u64> {
    let cells =
        sim.instance().ok("get_column", json!({"table_name": "t", "column_name": "n"})).await;
    serde_json::from_value::<Option<_>>(cells).unwrap().unwrap_or_default()
}

/// An instance whose write loses its first try.
fn unlucky(sim: &Simulation) -> Instance {
    let instance = sim.instance();
    let is_alone = |call: &Call| call.writes("table") || call.writes("key#");
    instance.strike_once(Fault::Conflict, move |call| is_alone(call) && !call.is_shared_commit());
    instance
}

/// An instance that will lead, but only starts on its queue once some others have joined it.
fn slow_leader(sim: &Simulation) -> Instance {
    let leader = unlucky(sim);
    leader.delay_reply(600, |call| call.writes("queue"));
    leader
}

/// Sends the first request to the leader, and the others after it in order, for one commit.
async fn led_by(leader: &Instance, sim: &Simulation, requests: Vec<Request>) -> Vec<Outcome> {
    let send = async |(place, (route, params)): (u64, Request)| {
        pause(80 * place).await;
        let instance = if place == 0 { leader.clone() } else { unlucky(sim) };
        instance.call(route, params).await
    };
    join_all((0..).zip(requests).map(send)).await
}

async fn in_one_commit(sim: &Simulation, requests: Vec<Request>) -> Vec<Outcome> {
    let (count, earlier) = (requests.len(), sim.commit_sizes().len());
    let outcomes = led_by(&slow_leader(sim), sim, requests).await;
    assert_eq!(sim.commit_sizes()[earlier..], [count]);
    sim.verify().await;
    outcomes
}

/// Kills the leader, or a waiter, before and after each of its calls. Each write is a power of two,
/// so `applied` can say by their sum which took effect, and that none did twice.
fn survives_every_death(
    prepare: impl AsyncFn(&Instance),
    write: fn(u64) -> Request,
    applied: impl AsyncFn(&Simulation) -> u64,
) {
    const VALUES: [u64; 4] = [1, 1 << 4, 1 << 8, 1 << 12];
    let attempt = |victim: usize, death: Option<(usize, Fault)>| {
        simulate(0, async |sim| {
            prepare(&sim.instance()).await;
            let instances = [slow_leader(&sim), unlucky(&sim), unlucky(&sim), unlucky(&sim)];
            if let Some((at, death)) = death {
                let mut calls = 0..;
                instances[victim].strike_first(death, move |_| calls.next() == Some(at));
            }
            let send = async |place: usize| {
                pause(80 * place as u64).await;
                let (route, params) = write(VALUES[place]);
                instances[place].call(route, params).await
            };
            let outcomes = join_all((0..VALUES.len()).map(send)).await;
            for (place, outcome) in outcomes.iter().enumerate() {
                let is_done = matches!(outcome, Outcome::Done(_));
                assert!(is_done || place == victim, "{death:?} left {place} with {outcome:?}");
            }
            assert!(sim.now() < 6 * SECOND, "{death:?} kept the others for {} ms", sim.now());
            sim.settle().await;
            let (all, sum) = (VALUES.iter().sum::<u64>(), applied(&sim).await);
            let is_unknown = outcomes[victim] == Outcome::Unknown;
            assert!(
                sum == all || (is_unknown && sum == all - VALUES[victim]),
                "{death:?}: {sum:x}"
            );
            sim.verify().await;
            (instances[victim].calls(), sim.commit_sizes())
        })
    };
    for victim in [0, 2] {
        let (calls, commits) = attempt(victim, None);
        assert_eq!(commits, [VALUES.len()]);
        for death in deaths(&calls) {
            attempt(victim, Some(death));
        }
    }
}

#[test]
fn a_death_at_any_call_of_a_commit_to_a_table() {
    let table = async |owner: &Instance| drop(owner.ok("create_record", create(0).1).await);
    survives_every_death(table, create, async |sim| column(sim).await.iter().sum());
}

#[test]
fn a_death_at_any_call_of_a_commit_that_creates_its_table() {
    survives_every_death(async |_| {}, create, async |sim| column(sim).await.iter().sum());
}

#[test]
fn a_death_at_any_call_of_a_commit_of_increments() {
    survives_every_death(
        async |_| {},
        increment,
        async |sim| sim.instance().ok("get_key_value", json!({"key": "k"})).await.as_u64().unwrap(),
    );
}

#[test]
fn writes_to_one_record_take_effect_in_order_and_a_refusal_stops_no_other() {
    simulate(0, async |sim| {
        let owner = sim.instance();
        owner.ok("import_csv", json!({"table_name": "t", "table_data_csv": "n\n1\n2\n"})).await;
        let (update, delete) = ("update_record", "delete_record");
        let writes = vec![
            change(update, 1, 10),
            change(update, 1, 11),
            change(delete, 2, 0),
            change(delete, 2, 0),
            change(update, 2, 12),
            create(13),
        ];
        let expected = [
            Outcome::Done(json!({"id": 1, "n": 10})),
            Outcome::Done(json!({"id": 1, "n": 11})),
            Outcome::Done(json!(null)),
            refused("RECORD_NOT_FOUND"),
            Outcome::Done(json!(null)),
            Outcome::Done(json!({"id": 3, "n": 13})),
        ];
        assert_eq!(in_one_commit(&sim, writes).await, expected);
        assert_eq!(column(&sim).await, [11, 13]);
    });
}

#[test]
fn a_commit_stops_at_the_row_limit() {
    simulate(0, async |sim| {
        let csv = format!("n\n{}", "0\n".repeat(MAX_ROWS as usize - 1));
        sim.instance().ok("import_csv", json!({"table_name": "t", "table_data_csv": csv})).await;
        let writes = vec![create(1), create(2), change("delete_record", 1, 0), create(3)];
        let outcomes = in_one_commit(&sim, writes).await;
        assert_eq!(outcomes[1], refused("MAX_ROWS_EXCEEDED"));
        assert_eq!(outcomes[3], Outcome::Done(json!({"id": MAX_ROWS + 1, "n": 3})));
    });
}

#[test]
fn a_commit_stops_at_the_limit_on_tables() {
    simulate(0, async |sim| {
        let owner = sim.instance();
        let fill = async {
            pause(200).await;
            let tables = Value::from_iter((0..10).map(|n| (n.to_string(), json!([]))));
            owner.ok("populate_tables", json!({"tables_json": tables})).await;
        };
        let (outcomes, ()) = tokio::join!(in_one_commit(&sim, vec![create(1), create(2)]), fill);
        assert_eq!(outcomes, [refused("MAX_TABLES_EXCEEDED"), refused("MAX_TABLES_EXCEEDED")]);
    });
}

#[test]
fn a_commit_stops_at_the_limit_on_keys() {
    simulate(0, async |sim| {
        let owner = sim.instance();
        let project = owner.project();
        let nearly_full = Write::update(key::project(project.id), "SET #key_count = :count");
        let nearly_full = owner.store().db.write(nearly_full.with(":count", MAX_KEYS - 1));
        assert_eq!(owner.run(nearly_full).await, Some(Ok(true)));
        let (leader, add) = (slow_leader(&sim), ("increment_key_value", json!({"key": "a"})));
        let outcomes = led_by(&leader, &sim, vec![add.clone(), increment(1), add]).await;
        assert_eq!(sim.commit_sizes(), [3]);
        assert_eq!(outcomes[1], refused("MAX_KVPS_EXCEEDED"));
        assert_eq!(outcomes[2], Outcome::Done(json!({"key": "a", "value": 2})));
    });
}

/// The seed decides which items show first.
#[test]
fn a_waiter_answers_only_once_its_write_can_be_read() {
    for (seed, outlives_its_leader) in (0..12).map(|seed| (seed, seed % 2 == 0)) {
        simulate(seed, async |sim| {
            sim.instance().ok("create_record", create(0).1).await;
            let leader = slow_leader(&sim);
            let fault = if outlives_its_leader { Fault::StalledCommit } else { Fault::SlowCommit };
            leader.strike_once(fault, Call::is_shared_commit);
            let wait_and_read = async |n: u64| {
                pause(80 * n).await;
                unlucky(&sim).ok("create_record", create(n).1).await;
                assert!(column(&sim).await.contains(&n), "seed {seed}: {n} does not show");
            };
            tokio::join!(
                leader.ok("create_record", create(9).1),
                join_all((1..5).map(wait_and_read))
            );
        });
    }
}

#[test]
fn a_leader_that_outlasts_its_lease_applies_nothing_twice() {
    simulate(0, async |sim| {
        let leader = slow_leader(&sim);
        let mut has_queued = false;
        // It has read its batch, and reads the key only after its successor's commit.
        leader.hold(
            move |call| {
                has_queued |= call.is("Query");
                has_queued && call.is("BatchGetItem")
            },
            async { pause(5 * SECOND).await },
        );
        let outcomes = led_by(&leader, &sim, vec![increment(1), increment(10)]).await;
        let sum = |value: u64| Outcome::Done(json!({"key": "k", "value": value}));
        assert_eq!(outcomes, [sum(1), sum(11)]);
        assert_eq!(leader.calls().iter().filter(|call| call.is_shared_commit()).count(), 1);
        assert_eq!(sim.instance().ok("get_key_value", json!({"key": "k"})).await, 11);
    });
}

#[test]
fn a_write_that_arrives_after_the_leader_has_passed_joins_again() {
    simulate(0, async |sim| {
        let (late, other) = (unlucky(&sim), unlucky(&sim));
        late.hold(|call| call.writes("pending"), async move {
            other.ok("create_record", create(1).1).await;
        });
        late.ok("create_record", create(2).1).await;
        assert_eq!(late.calls().iter().filter(|call| call.writes("pending")).count(), 2);
        assert_eq!(column(&sim).await, [1, 2]);
    });
}

#[test]
fn a_write_that_was_answered_busy_is_not_applied_by_a_stalled_leader() {
    simulate(0, async |sim| {
        sim.instance().ok("create_record", create(0).1).await;
        let (leader, waiter) = (slow_leader(&sim), unlucky(&sim));
        waiter.strike(Fault::Conflict, Call::is_shared_commit);
        leader.hold(Call::is_shared_commit, async { pause(23 * SECOND).await });
        // Its commit is still on its way when the waiter gives up, and it sends no other.
        leader.strike(Fault::Throttle, Call::is_shared_commit);
        let (waiting, leading) = (
            async {
                pause(80).await;
                waiter.call("create_record", create(2).1).await
            },
            leader.call("create_record", create(1).1),
        );
        assert_eq!(tokio::join!(waiting, leading).0, Outcome::Busy);
        sim.settle().await;
        assert!(!column(&sim).await.contains(&2));
    });
}

#[test]
fn a_suspension_refuses_the_whole_queue_for_good() {
    simulate(0, async |sim| {
        let operator = sim.instance();
        let suspend = async |is_suspended| {
            let projects = operator.store().projects();
            let change = projects.set_suspended(operator.project().id, is_suspended);
            operator.run(change).await.unwrap().unwrap();
        };
        let meanwhile = async {
            pause(300).await;
            suspend(true).await;
        };
        let leader = slow_leader(&sim);
        let (outcomes, ()) =
            tokio::join!(led_by(&leader, &sim, vec![create(1), create(2)]), meanwhile);
        assert_eq!(outcomes, [refused("PROJECT_SUSPENDED"), refused("PROJECT_SUSPENDED")]);
        suspend(false).await;
        unlucky(&sim).ok("create_record", create(3).1).await;
        assert_eq!(column(&sim).await, [3]);
    });
}

#[test]
fn the_write_of_a_dead_instance_is_not_applied_much_later() {
    simulate(0, async |sim| {
        let doomed = unlucky(&sim);
        doomed.strike(Fault::DeathAfter, |call| call.writes("pending"));
        assert_eq!(doomed.call("create_record", create(1).1).await, Outcome::Unknown);
        pause(20 * SECOND).await;
        unlucky(&sim).ok("create_record", create(2).1).await;
        assert_eq!(column(&sim).await, [2]);
    });
}

#[test]
fn a_steady_writer_goes_back_to_writing_alone() {
    simulate(0, async |sim| {
        in_one_commit(&sim, vec![create(1), create(2)]).await;
        let writer = sim.instance();
        for n in 0..20 {
            writer.ok("create_record", create(n).1).await;
        }
        let operations = Vec::from_iter(writer.calls().into_iter().map(|call| call.operation));
        assert_eq!(operations, ["BatchGetItem", "TransactWriteItems"]);
    });
}

#[test]
fn erasing_a_project_covers_its_queues() {
    simulate(0, async |sim| {
        in_one_commit(&sim, vec![create(1), create(2)]).await;
        in_one_commit(&sim, vec![increment(1), increment(2)]).await;
        assert_eq!(sim.stats().await.facets["pending"].items, 4);
        sim.instance().ok("erase_project", json!({})).await;
        pause(2 * MINUTE).await;
        sim.sweep().await;
        assert_eq!(sim.stats().await.total.items, 1);
    });
}
