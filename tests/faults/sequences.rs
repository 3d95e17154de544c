//! Random sequences of every action, one at a time, against the model.

use datablock_functions::api;
use datablock_model::time::DAY;
use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::model::{Action, Model, Tag, Workload, comparable};
use crate::simulation::{Fault, Instance, Outcome, Simulation, Weather, pause, simulate};

const INSTANCES: usize = 3;
/// The faults after which an answer is still certain.
const HARMLESS: [Fault; 7] = [
    Fault::Conflict,
    Fault::Throttle,
    Fault::SlowCommit,
    Fault::PartialBatch,
    Fault::SlowBatch,
    Fault::ShortPage,
    Fault::StaleIndex,
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each step is a seed, so a failure shrinks to the steps that matter.
    #[test]
    fn every_action_does_what_the_model_does(
        steps in prop::collection::vec(any::<u64>().no_shrink(), 0..100)
    ) {
        simulate(0, async |sim| follow(&sim, Workload::everything(), &steps).await);
    }
}

/// Long chains of column actions, restores and undos on one table, which the mix above rarely makes.
#[test]
fn reversals_do_what_the_model_does() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let steps = Vec::from_iter((0..60).map(|_| rng.u64(..)));
        simulate(0, async |sim| follow(&sim, Workload::of_reversals(), &steps).await);
    }
}

#[test]
fn the_workload_has_every_action_that_writes_to_a_project() {
    let writers = api::routes().filter(|route| route.is_for_project() && route.writes());
    let left_out = writers.filter(|route| Workload::route_names().all(|name| name != route.name));
    // The first three commit as a restore and a clear do, and `kills` and `bursts` have cleaning.
    // Rules and schemas are no table or key, a mutation is a batch, and the manifest belongs to no project.
    let left_out = Vec::from_iter(left_out.map(|route| route.name));
    assert_eq!(
        left_out,
        [
            "clean_table",
            "delete_records",
            "follow_dataset",
            "set_access",
            "graphql",
            "graphql_iam",
            "pin_schema",
            "unpin_schema",
            "set_library_manifest"
        ]
    );
}

async fn follow(sim: &Simulation, workload: Workload, steps: &[u64]) {
    let mut model = Model::default();
    let instance = || sim.instance().in_weather(&Weather::new(&HARMLESS, 0.03));
    let (instances, sweeper, folder) =
        ([(); INSTANCES].map(|()| instance()), instance(), instance());
    for (tag, &step) in steps.iter().enumerate() {
        let mut rng = Rng::with_seed(step);
        let instance = rng.choice(&instances).unwrap();
        let mut action = workload.action(tag, &mut rng);
        let days = if rng.u8(..10) == 0 { rng.u64(1..=5) } else { 0 };
        if action.route == "undo" {
            choose_point(instance, &model, &mut action, &mut rng).await;
        }
        pause(days * DAY).await;
        model.day += days;
        let sweep = async {
            if days > 0 {
                sweeper.run(sweeper.store().sweep()).await.unwrap().unwrap();
            }
        };
        let folded = rng.choice(&workload.tables).filter(|_| rng.u8(..3) == 0);
        let fold = async {
            if let Some(name) = folded {
                folder.run(folder.project().table(name).fold()).await.unwrap().unwrap();
            }
        };
        tokio::join!(compare(instance, &mut model, tag, &action), sweep, fold);
    }
    for instance in &instances {
        for name in &workload.tables {
            let read = Action::new("read_records", json!({"table_name": name}));
            compare(instance, &mut model, steps.len(), &read).await;
        }
    }
    sim.verify().await;
    sim.sweep_all_and_verify().await;
}

async fn choose_point(instance: &Instance, model: &Model, undo: &mut Action, rng: &mut Rng) {
    let listed = instance.ok("get_undo_points", json!({})).await;
    let listed = listed.as_array().unwrap();
    assert_eq!(listed.len(), model.undo_points().count(), "{listed:?}");
    let chosen = rng.choice(Vec::from_iter(listed.iter().zip(model.undo_points())));
    undo.params = json!({"id": chosen.map_or(&json!("none"), |(point, _)| &point["id"])});
    undo.undoes = chosen.map(|(_, point)| point.tag);
}

async fn compare(instance: &Instance, model: &mut Model, tag: Tag, action: &Action) {
    let expected = match model.apply(tag, action) {
        Ok(reply) => Outcome::Done(reply),
        Err(kind) => Outcome::Refused(kind.to_owned()),
    };
    let outcome = match instance.call(action.route, action.params.clone()).await {
        Outcome::Done(reply) => Outcome::Done(comparable(action, reply)),
        other => other,
    };
    assert_eq!(outcome, expected, "step {tag}: {} {}", action.route, action.params);
}
