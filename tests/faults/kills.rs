//! Every bulk action, killed at each of its database calls in turn.

use datablock_model::limits::Overrides;
use datablock_model::time::{DAY, MINUTE};
use serde_json::{Value, json};

use crate::simulation::{Call, Fault, Instance, Outcome, Simulation, pause, simulate};

/// One table of each kind, keys, and an undo point. Gives that point's id.
async fn furnish(owner: &Instance) -> Value {
    let import = |csv: &str| json!({"table_name": "pets", "table_data_csv": csv});
    for csv in ["name\nErie\n", "name,depth\nErie,64\n"] {
        owner.ok("publish_dataset", json!({"name": "lakes", "body": csv})).await;
    }
    owner.ok("add_shared_table", json!({"table_name": "lakes"})).await;
    owner.ok("import_csv", import("name\nOld\n")).await;
    owner.ok("import_csv", import("name,age\nRex,3\nTom,5\n")).await;
    owner.ok("create_record", json!({"table_name": "pets", "record_json": {"age": 1}})).await;
    owner.ok("delete_record", json!({"table_name": "pets", "record_id": 1})).await;
    owner.ok("set_key_value", json!({"key": "score", "value": 7})).await;
    owner.ok("get_undo_points", json!({})).await[0]["id"].clone()
}

/// Every table with its columns and records, and every key.
async fn contents(reader: &Instance) -> Value {
    let mut all = json!({"keys": reader.ok("get_key_values", json!({})).await});
    for name in reader.ok("get_table_names", json!({})).await.as_array().unwrap() {
        let csv = reader.ok("export_csv", json!({"table_name": name})).await;
        all["tables"][name.as_str().unwrap()] = csv;
    }
    all
}

/// The deaths that some calls allow. Only a write can tell dying before it from dying after it.
pub(crate) fn deaths(calls: &[Call]) -> Vec<(usize, Fault)> {
    let after = calls.iter().enumerate().filter(|(_, call)| call.is_write());
    let before = (0..calls.len()).map(|at| (at, Fault::DeathBefore));
    before.chain(after.map(|(at, _)| (at, Fault::DeathAfter))).collect()
}

pub(crate) fn doomed(sim: &Simulation, (at, death): (usize, Fault)) -> Instance {
    let (instance, mut calls) = (sim.instance(), 0..);
    instance.strike_once(death, move |_| calls.next() == Some(at));
    instance
}

fn is_all_or_nothing(route: &str, params: Value) {
    let with_point =
        |point: Value| if route == "undo" { json!({"id": point}) } else { params.clone() };
    let (old, new, calls) = simulate(0, async |sim| {
        let (owner, actor) = (sim.instance(), sim.instance());
        let params = with_point(furnish(&owner).await);
        let old = contents(&owner).await;
        actor.ok(route, params).await;
        (old, contents(&owner).await, actor.calls())
    });
    assert_ne!(old, new);

    let mut was_applied = Vec::new();
    for death in deaths(&calls) {
        simulate(0, async |sim| {
            let owner = sim.instance();
            let params = with_point(furnish(&owner).await);
            assert_eq!(doomed(&sim, death).call(route, params).await, Outcome::Unknown);
            sim.settle().await;
            let left = contents(&owner).await;
            assert!(left == old || left == new, "{death:?} left {left}");
            was_applied.push(left == new);

            sim.sweep_all_and_verify().await;
            assert_eq!(contents(&sim.instance()).await, left, "after {death:?} and a sweep");
        });
    }
    assert!(was_applied.contains(&true) && was_applied.contains(&false));
}

macro_rules! killed {
    ($($test:ident: $route:literal $params:tt)*) => {$(
        #[test]
        fn $test() {
            is_all_or_nothing($route, json!($params));
        }
    )*};
}

killed! {
    an_import_over_a_table: "import_csv" {"table_name": "pets", "table_data_csv": "a\n1\n"}
    an_import_of_several_batches: "import_csv" {"table_name": "wide", "table_data_csv": wide_csv()}
    clearing_a_table: "clear_table" {"table_name": "pets"}
    deleting_a_table: "delete_table" {"table_name": "pets"}
    renaming_a_column: "rename_column"
        {"table_name": "pets", "old_column_name": "age", "new_column_name": "years"}
    coercing_a_column: "coerce_column"
        {"table_name": "pets", "column_name": "age", "column_type": "string"}
    deleting_a_column: "delete_column" {"table_name": "pets", "column_name": "age"}
    deleting_a_column_of_a_dataset: "delete_column" {"table_name": "lakes", "column_name": "depth"}
    populating_tables: "populate_tables" {"tables_json": {"a": [{"x": 1}], "b": [{"y": 2}]}}
    populating_keys: "populate_key_values" {"key_values_json": {"score": 0, "a": 1, "b": 2}}
    a_nested_import: "import_nested" {"tables": {"pets": [{"name": "Bo", "toys": [{"a": 1}]}]}}
    a_batch: "write_batch" {"writes": [
        {"op": "patch", "table_name": "pets", "id": 2, "add": {"age": 1}},
        {"op": "delete", "table_name": "lakes", "id": 1},
        {"op": "create", "table_name": "toys", "record": {"name": "Ball"}},
        {"op": "increment", "key": "score"},
    ]}
    cleaning_a_table: "clean_table" {"table_name": "pets", "step": {"op": "change_case", "case": "upper"}}
    deleting_records_of_a_dataset: "delete_records" {"table_name": "lakes", "where": []}
    clearing_all_data: "clear_all_data" {}
    an_undo: "undo" {}
    restoring_records: "restore_records" {"table_name": "pets", "since": 0}
    rolling_a_dataset_back: "change_dataset" {"name": "lakes", "action": "rollback"}
    publishing_a_version: "publish_dataset" {"name": "lakes", "body": "name\nHuron\nErie\n"}
}

/// Each column is large enough for a block of its own, and one batch holds 25.
fn wide_csv() -> String {
    let line = |cell: &dyn Fn(u32) -> String| Vec::from_iter((0..27).map(cell)).join(",") + "\n";
    line(&|n| format!("c{n}")) + &line(&|n| format!("{n:w>140}")).repeat(60)
}

#[test]
fn populating_over_99_keys_is_completed_by_repeating_it() {
    let keys = Value::from_iter((0..120).map(|n| (format!("key {n}"), n)));
    let params = json!({"key_values_json": keys});
    let calls = simulate(0, async |sim| {
        let owner = sim.instance();
        owner.ok("populate_key_values", params.clone()).await;
        owner.calls()
    });
    for death in deaths(&calls) {
        simulate(0, async |sim| {
            doomed(&sim, death).call("populate_key_values", params.clone()).await;
            sim.settle().await;
            sim.verify().await;
            let owner = sim.instance();
            owner.ok("populate_key_values", params.clone()).await;
            assert_eq!(owner.ok("get_key_values", json!({})).await, keys);
        });
    }
}

/// The same instance, called for another project.
fn as_pupil(mut instance: Instance) -> Instance {
    instance.client = instance.client.stack.client(&"pupil".parse().unwrap());
    instance.visitor = instance.client.anonymous();
    instance
}

#[test]
fn a_copy_is_whole_or_absent_and_a_second_try_makes_it() {
    let attempt = |death: Option<(usize, Fault)>| {
        simulate(0, async |sim| {
            let (teacher, pupil) = (sim.instance(), as_pupil(sim.instance()));
            furnish(&teacher).await;
            let from = json!({"from": teacher.client.channel.as_str()});
            let actor = as_pupil(death.map_or_else(|| sim.instance(), |death| doomed(&sim, death)));
            actor.call("copy_project", from.clone()).await;
            sim.settle().await;
            sim.sweep_all_and_verify().await;
            let was_made = pupil.run(pupil.project().state()).await.unwrap().is_ok();
            if !was_made {
                pupil.ok("copy_project", from).await;
            }
            assert_eq!(contents(&pupil).await, contents(&teacher).await, "after {death:?}");
            (actor.calls(), was_made)
        })
    };
    let were_made =
        Vec::from_iter(deaths(&attempt(None).0).into_iter().map(|it| attempt(Some(it)).1));
    assert!(were_made.contains(&true) && were_made.contains(&false));
}

#[test]
fn half_a_copy_of_many_tables_is_not_served_and_a_second_try_completes_it() {
    let attempt = |death: Option<(usize, Fault)>| {
        simulate(0, async |sim| {
            let teacher = sim.instance();
            let limits = Overrides { tables: Some(40), ..Overrides::default() };
            teacher.run(teacher.project().set_limits(limits)).await.unwrap().unwrap();
            let tables = Value::from_iter((0..33).map(|n| (n.to_string(), json!([]))));
            teacher.ok("populate_tables", json!({"tables_json": tables})).await;
            let from = json!({"from": teacher.client.channel.as_str()});
            let actor = as_pupil(death.map_or_else(|| sim.instance(), |death| doomed(&sim, death)));
            actor.call("copy_project", from.clone()).await;
            if death.is_some() {
                sim.settle().await;
                let pupil = as_pupil(sim.instance());
                let refusal = pupil.run(pupil.client.refused("get_table_names", json!({}))).await;
                assert_eq!(refusal.unwrap(), "PROJECT_SUSPENDED");
                pupil.ok("copy_project", from).await;
                assert_eq!(contents(&pupil).await, contents(&teacher).await);
                sim.sweep_all_and_verify().await;
            }
            actor.calls()
        })
    };
    attempt(Some((attempt(None).len() - 1, Fault::DeathBefore)));
}

/// Kills a sweep at each of its writes, and checks the simulation after the next sweep.
fn sweep_is_resumed(prepare: impl AsyncFn(&Instance), check: impl AsyncFn(&Simulation)) {
    let attempt = |death: Option<(usize, Fault)>| {
        simulate(0, async |sim| {
            let owner = sim.instance();
            furnish(&owner).await;
            prepare(&owner).await;
            let sweeper = death.map_or_else(|| sim.instance(), |death| doomed(&sim, death));
            let swept = sweeper.run(sweeper.store().sweep()).await;
            assert_eq!(swept.is_none(), death.is_some());
            sim.settle().await;
            sim.verify().await;
            sim.sweep().await;
            sim.verify().await;
            check(&sim).await;
            sweeper.calls()
        })
    };
    let calls = attempt(None);
    for death in deaths(&calls).into_iter().filter(|(at, _)| calls[*at].is_write()) {
        attempt(Some(death));
    }
}

#[test]
fn sweeping_expired_undo_points() {
    sweep_is_resumed(
        async |_| pause(7 * DAY).await,
        async |sim| {
            assert_eq!(sim.stats().await.facets.get("spare"), None);
            let pets = sim.instance().ok("export_csv", json!({"table_name": "pets"})).await;
            assert_eq!(pets, "id,name,age\n2,Tom,5\n3,,1\n");
        },
    );
}

#[test]
fn sweeping_an_erased_project() {
    sweep_is_resumed(
        async |admin| {
            admin.ok("erase_project", json!({})).await;
            pause(2 * MINUTE).await;
        },
        async |sim| {
            let stats = sim.stats().await;
            let kinds = stats.facets.iter().filter(|(_, tally)| tally.items > 0);
            let left: Vec<_> = kinds.map(|(kind, tally)| (kind.as_str(), tally.items)).collect();
            let library =
                [("block", 2), ("dataset", 1), ("entry", 1), ("snapshot", 2), ("version", 2)];
            let of_project: Vec<_> = left.iter().filter(|kind| !library.contains(kind)).collect();
            assert_eq!(of_project, [&("project", 1)]);
        },
    );
}
