//! `verify`, where it takes time or concurrency to see what it does.

use std::cell::Cell;

use datablock_library::audit;
use datablock_store::schema::key;
use futures::future::join_all;
use serde_json::json;

use crate::model::Workload;
use crate::simulation::{pause, simulate};

#[test]
fn verify_raises_no_false_alarm_on_a_table_in_use() {
    let was_unsure = (0..3).map(|seed| {
        simulate(seed, async |sim| {
            let (workload, is_done) = (Workload::everything(), Cell::new(false));
            let caller = async |_| {
                let (instance, mut rng) = (sim.instance(), sim.rng());
                while !is_done.get() {
                    let action = workload.action(rng.usize(..1_000), &mut rng);
                    instance.call(action.route, action.params).await;
                }
            };
            let verify = async {
                let (operator, mut was_unsure) = (sim.instance(), false);
                for _ in 0..5 {
                    pause(50).await;
                    let verdict =
                        operator.run(audit::verify(operator.store())).await.unwrap().unwrap();
                    assert!(verdict.problems.is_empty(), "{verdict:#?}");
                    was_unsure |= !verdict.changing.is_empty();
                }
                is_done.set(true);
                was_unsure
            };
            tokio::join!(join_all((0..3).map(caller)), verify).1
        })
    });
    assert!(Vec::from_iter(was_unsure).contains(&true), "it never met a change");
}

#[test]
fn labels_that_never_show_are_damage_and_not_a_delay() {
    simulate(0, async |sim| {
        let (owner, name) = (sim.instance(), "long".repeat(90));
        owner.ok("create_table", json!({"table_name": name})).await;
        let damage = async {
            let head = owner.client.head(&name).await.unwrap();
            owner.store().db.delete_all(vec![key::table_metadata(head.generation)]).await.unwrap();
            audit::verify(owner.store()).await.unwrap().problems
        };
        let problems = Vec::from_iter(owner.run(damage).await.unwrap());
        assert!(matches!(&problems[..], [it] if it.cause.contains("labels is missing")));
    });
}
