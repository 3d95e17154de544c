//! The races that the design guards against, each staged call by call.

use std::collections::HashSet;

use datablock_model::limits::MAX_STAGED_BYTES;
use datablock_model::time::{DAY, HOUR, Millis, SECOND};
use datablock_model::{ColumnBuilder, Grid, Kind};
use serde_json::{Value, json};

use crate::simulation::{Call, Fault, Instance, Outcome, Simulation, pause, simulate};

const PETS: &str = "id,age\n1,3\n2,5\n";

fn with_pets(test: impl AsyncFnOnce(Simulation, Instance)) {
    simulate(0, async |sim| {
        let owner = sim.instance();
        owner.ok("import_csv", import(PETS)).await;
        test(sim.clone(), owner).await;
        sim.settle().await;
        sim.sweep_all_and_verify().await;
    });
}

fn import(csv: &str) -> Value {
    json!({"table_name": "pets", "table_data_csv": csv})
}

fn pet(id: u64, age: impl Into<Value>) -> Value {
    json!({"table_name": "pets", "record_id": id, "record_json": {"age": age.into()}})
}

fn rename() -> Value {
    json!({"table_name": "pets", "old_column_name": "age", "new_column_name": "years"})
}

async fn pets(sim: &Simulation) -> Value {
    sim.instance().ok("export_csv", json!({"table_name": "pets"})).await
}

async fn last_point(owner: &Instance) -> Value {
    json!({"id": owner.ok("get_undo_points", json!({})).await[0]["id"]})
}

fn is_switch(call: &Call) -> bool {
    call.is_transaction() && call.writes("project")
}

fn count(instance: &Instance, is_counted: impl Fn(&Call) -> bool) -> usize {
    instance.calls().iter().filter(|call| is_counted(call)).count()
}

/// A sweeper that deletes a generation, and dies before it deletes the spare.
async fn half_sweep(sim: Simulation, ahead: Millis) {
    let sweeper = sim.instance_ahead_by(ahead);
    sweeper.strike_once(Fault::DeathAfter, |call| call.is("BatchWriteItem"));
    assert!(sweeper.run(sweeper.store().sweep()).await.is_none());
    pause(100).await;
}

mod sweeping {
    use super::*;

    #[test]
    fn a_slow_import_cannot_switch_to_a_half_swept_generation() {
        with_pets(async |sim, owner| {
            owner.hold(is_switch, half_sweep(sim.clone(), 2 * HOUR));
            assert_eq!(owner.call("import_csv", import("a\n1\n")).await, Outcome::Busy);
            assert_eq!(pets(&sim).await, PETS);
        });
    }

    #[test]
    fn a_slow_undo_cannot_switch_to_a_half_swept_generation() {
        with_pets(async |sim, owner| {
            owner.ok("import_csv", import("a\n1\n")).await;
            let point = last_point(&owner).await;
            owner.hold(is_switch, half_sweep(sim.clone(), 8 * DAY));
            let refusal = Outcome::Refused("UNDO_POINT_NOT_FOUND".to_owned());
            assert_eq!(owner.call("undo", point).await, refusal);
            assert_eq!(pets(&sim).await, "id,a\n1,1\n");
        });
    }

    #[test]
    fn a_slow_sweeper_cannot_delete_what_an_undo_took_back() {
        with_pets(async |sim, owner| {
            owner.ok("delete_table", json!({"table_name": "pets"})).await;
            let (point, sweeper) = (last_point(&owner).await, sim.instance_ahead_by(8 * DAY));
            sweeper.hold(Call::is_write, async move { drop(owner.ok("undo", point).await) });
            sweeper.run(sweeper.store().sweep()).await.unwrap().unwrap();
            assert_eq!(pets(&sim).await, PETS);
        });
    }

    #[test]
    fn a_late_spare_cannot_hand_a_live_generation_to_the_sweeper() {
        for seed in 0..4 {
            simulate(seed, async |sim| {
                let owner = sim.instance();
                owner.strike_once(Fault::LateRequest, |call| call.writes("spare"));
                owner.ok("import_csv", import(PETS)).await;
                sim.sweep_all_and_verify().await;
                assert_eq!(pets(&sim).await, PETS);
            });
        }
    }

    #[test]
    fn an_import_under_way_leaves_nothing_in_an_erased_project() {
        with_pets(async |sim, owner| {
            let meanwhile = sim.clone();
            owner.hold(|call| call.is("BatchWriteItem"), async move {
                meanwhile.instance().ok("erase_project", json!({})).await;
                meanwhile.sweep().await;
            });
            let refusal = Outcome::Refused("PROJECT_NOT_FOUND".to_owned());
            assert_eq!(owner.call("import_csv", import("a\n1\n")).await, refusal);
            sim.sweep_all_and_verify().await;
            assert_eq!(sim.stats().await.total.items, 1);
        });
    }
}

mod staging {
    use super::*;

    #[test]
    fn records_written_during_a_column_change_are_carried_over() {
        with_pets(async |sim, owner| {
            let app = sim.instance();
            owner.hold(is_switch, async move {
                app.ok("create_record", pet(0, 7)).await;
                app.ok("update_record", pet(2, 6)).await;
                app.ok("delete_record", pet(1, 0)).await;
            });
            owner.ok("rename_column", rename()).await;
            assert_eq!(count(&owner, |call| call.is("BatchWriteItem")), 1, "it was staged anew");
            assert_eq!(pets(&sim).await, "id,years\n2,6\n3,7\n");
            assert_eq!(owner.ok("create_record", pet(0, 1)).await["id"], 4);
        });
    }

    #[test]
    fn columns_added_while_a_change_is_staged_keep_their_order() {
        with_pets(async |sim, owner| {
            let app = sim.instance();
            app.ok("update_record", pet(1, 4)).await;
            owner.hold(|call| call.is("Query"), async move {
                for column in ["first", "second"] {
                    let record = json!({"table_name": "pets", "record_json": {column: 1}});
                    app.ok("create_record", record).await;
                }
                app.ok("delete_record", pet(3, 0)).await;
            });
            owner.ok("rename_column", rename()).await;
            assert_eq!(pets(&sim).await, "id,years,first,second\n1,4,,\n2,5,,\n4,,,1\n");
        });
    }

    #[test]
    fn a_carried_record_is_validated_too() {
        with_pets(async |sim, owner| {
            let app = sim.instance();
            owner
                .hold(is_switch, async move { drop(app.ok("create_record", pet(0, "old")).await) });
            let coerce =
                json!({"table_name": "pets", "column_name": "age", "column_type": "number"});
            let refusal = Outcome::Refused("CANNOT_CONVERT_COLUMN_TYPE".to_owned());
            assert_eq!(owner.call("coerce_column", coerce).await, refusal);
            assert_eq!(pets(&sim).await, format!("{PETS}3,old\n"));
        });
    }

    #[test]
    fn after_three_lost_switches_record_writes_wait_out_a_lease() {
        with_pets(async |sim, owner| {
            for age in 6..=8 {
                let app = sim.instance();
                owner.hold(
                    is_switch,
                    async move { drop(app.ok("update_record", pet(2, age)).await) },
                );
            }
            let (app, (sender, waiting)) = (sim.instance(), tokio::sync::oneshot::channel());
            owner.hold(is_switch, async move {
                let write = tokio::spawn(async move { app.ok("create_record", pet(0, 9)).await });
                sender.send(write).unwrap();
                pause(SECOND).await;
            });
            owner.ok("rename_column", rename()).await;
            assert_eq!(count(&owner, is_switch), 4);
            waiting.await.unwrap().await.unwrap();
            assert_eq!(pets(&sim).await, "id,years,age\n1,3,\n2,8,\n3,,9\n");
        });
    }

    #[test]
    fn the_lease_of_a_dead_instance_runs_out() {
        with_pets(async |sim, owner| {
            owner.strike(Fault::Conflict, is_switch);
            owner.strike(Fault::DeathAfter, |call| call.is("UpdateItem"));
            assert_eq!(owner.call("rename_column", rename()).await, Outcome::Unknown);
            pause(10).await;
            let began = sim.now();
            sim.instance().ok("create_record", pet(0, 9)).await;
            assert!((SECOND..3 * SECOND).contains(&(sim.now() - began)));
        });
    }

    #[test]
    fn a_first_edit_pins_the_version_that_is_current_when_it_lands() {
        with_pets(async |sim, owner| {
            let publish = |csv: &str| json!({"name": "pets", "body": csv});
            owner.ok("delete_table", json!({"table_name": "pets"})).await;
            owner.ok("publish_dataset", publish("age\n1\n")).await;
            owner.ok("add_shared_table", json!({"table_name": "pets"})).await;
            let (librarian, second) = (sim.instance(), publish(PETS));
            owner.hold(Call::is_transaction, async move {
                librarian.ok("publish_dataset", second).await;
            });
            assert_eq!(owner.ok("create_record", pet(0, 9)).await["id"], 3);
            assert_eq!(pets(&sim).await, format!("{PETS}3,9\n"));
        });
    }

    #[test]
    fn each_block_has_a_partition_of_its_own_and_too_many_are_refused() {
        with_pets(async |sim, owner| {
            let mut rng = sim.rng();
            let mut noise = ColumnBuilder::default();
            for row in 0..1_000 {
                noise.set(
                    row,
                    &json!(String::from_iter((0..1_000).map(|_| rng.alphanumeric()))).to_string(),
                );
            }
            let noise = noise.finish();
            let grid = |columns: usize| Grid {
                ids: (1..=1_000).collect(),
                columns: (0..columns).map(|n| (n.to_string(), noise.clone())).collect(),
            };
            let project = owner.project();

            let too_large = grid(MAX_STAGED_BYTES / 700_000);
            let refusal =
                owner.run(project.table("pets").import(&too_large)).await.unwrap().unwrap_err();
            assert_eq!((refusal.kind, count(&owner, Call::is_write)), (Kind::TableTooLarge, 0));

            owner.run(project.table("pets").import(&grid(1))).await.unwrap().unwrap();
            let staging = owner.calls().into_iter().find(|call| call.is("BatchWriteItem")).unwrap();
            let items = staging.body["RequestItems"]["simulated"].as_array().unwrap();
            let partitions = items.iter().map(|put| &put["PutRequest"]["Item"]["pk"]);
            assert_eq!((HashSet::<&Value>::from_iter(partitions).len(), items.len()), (4, 4));
        });
    }
}

mod lost_replies {
    use super::*;

    #[test]
    fn a_transaction_is_resent_unchanged_and_applied_once() {
        for fault in [Fault::LostReply, Fault::LostRequest, Fault::LateRequest] {
            with_pets(async |sim, app| {
                app.strike_once(fault, Call::is_transaction);
                assert_eq!(app.ok("create_record", pet(0, 9)).await["id"], 3);
                let sent =
                    app.calls().into_iter().filter(Call::is_transaction).map(|call| call.body);
                let sent: Vec<_> = sent.collect();
                assert!(sent.len() > 1 && sent.iter().all(|body| *body == sent[0]));
                sim.settle().await;
                assert_eq!(pets(&sim).await, format!("{PETS}3,9\n"));
            });
        }
    }

    #[test]
    fn a_conflict_does_not_settle_a_transaction_that_is_in_doubt() {
        for seed in 0..8 {
            simulate(seed, async |sim| {
                let app = sim.instance();
                app.ok("create_record", pet(0, 1)).await;
                app.strike_once(Fault::LateRequest, Call::is_transaction);
                let mut conflicts = 0..3;
                app.strike(Fault::Conflict, move |call| {
                    call.is_transaction() && conflicts.next().is_some()
                });
                app.ok("create_record", pet(0, 2)).await;
                sim.settle().await;
                assert_eq!(pets(&sim).await, "id,age\n1,1\n2,2\n");
            });
        }
    }

    #[test]
    fn a_key_write_recognises_itself_and_counts_once() {
        with_pets(async |_, app| {
            let increment = async || app.ok("increment_key_value", json!({"key": "k"})).await;
            increment().await;
            app.strike_once(Fault::LostReply, Call::is_write);
            assert_eq!(increment().await["value"], 2);
            assert_eq!(count(&app, Call::is_write), 1);
            assert_eq!(increment().await["value"], 3);
        });
    }

    #[test]
    fn a_key_write_is_not_resent_over_a_later_one() {
        with_pets(async |sim, app| {
            let set = |value: u64| json!({"key": "k", "value": value});
            app.ok("set_key_value", set(1)).await;
            let (other, mut was_sent) = (sim.instance(), false);
            app.strike_once(Fault::LostReply, Call::is_write);
            app.hold(
                move |call| std::mem::replace(&mut was_sent, true) || call.is_write(),
                async move { drop(other.ok("set_key_value", set(3)).await) },
            );
            assert_eq!(app.call("set_key_value", set(2)).await, Outcome::Unknown);
            assert_eq!(app.ok("get_key_value", json!({"key": "k"})).await, 3);
        });
    }

    #[test]
    fn a_key_write_that_was_lost_is_not_acknowledged() {
        with_pets(async |_, app| {
            app.ok("set_key_value", json!({"key": "k", "value": 1})).await;
            app.strike_once(Fault::LostRequest, Call::is_write);
            let outcome = app.call("set_key_value", json!({"key": "k", "value": 2})).await;
            assert_eq!(outcome, Outcome::Unknown);
        });
    }
}

mod history {
    use super::*;

    fn since_ever() -> Value {
        json!({"table_name": "pets", "since": 0})
    }

    #[test]
    fn a_restore_takes_in_what_is_written_while_it_is_staged() {
        with_pets(async |sim, owner| {
            let app = sim.instance();
            app.ok("delete_record", pet(1, 0)).await;
            owner.hold(is_switch, async move {
                app.ok("delete_record", pet(2, 0)).await;
                app.ok("create_record", pet(0, 7)).await;
            });
            assert_eq!(owner.ok("restore_records", since_ever()).await["restored"], 2);
            assert_eq!(pets(&sim).await, format!("{PETS}3,7\n"));
        });
    }

    #[test]
    fn a_record_deleted_during_a_column_change_can_be_restored() {
        with_pets(async |sim, owner| {
            let app = sim.instance();
            owner.hold(is_switch, async move { drop(app.ok("delete_record", pet(1, 0)).await) });
            owner.ok("rename_column", rename()).await;
            owner.ok("restore_records", since_ever()).await;
            assert_eq!(pets(&sim).await, PETS.replace("age", "years"));
        });
    }

    #[test]
    fn a_delete_that_shows_before_its_history_is_restored() {
        for seed in 0..12 {
            simulate(seed, async |sim| {
                let (app, owner) = (sim.instance(), sim.instance());
                owner.ok("import_csv", import(PETS)).await;
                app.strike(Fault::StalledCommit, Call::is_transaction);
                let restore = async {
                    let is_deleted = async || {
                        let head = owner.run(owner.client.head("pets")).await.unwrap();
                        head.unwrap().rows == 1
                    };
                    while !is_deleted().await {
                        pause(100).await;
                    }
                    while owner.call("restore_records", since_ever()).await == Outcome::Busy {}
                };
                tokio::join!(app.call("delete_record", pet(1, 0)), restore);
                assert_eq!(pets(&sim).await, PETS);
            });
        }
    }

    #[test]
    fn an_undo_completes_under_a_steady_writer_and_loses_nothing() {
        with_pets(async |sim, owner| {
            owner.ok("rename_column", rename()).await;
            let point = last_point(&owner).await;
            let write = async |n: u64| {
                pause(20 * n).await;
                sim.instance().ok("create_record", pet(0, n)).await
            };
            let writes = futures::future::join_all((0..100).map(write));
            let (mut created, _) = tokio::join!(writes, owner.ok("undo", point));
            created.sort_by_key(|record| record["id"].as_u64());
            let lines = created.iter().map(|it| format!("{},{}\n", it["id"], it["age"]));
            assert_eq!(pets(&sim).await, PETS.to_owned() + &String::from_iter(lines));
        });
    }

    /// What they replace would not fit in one History item.
    #[test]
    fn a_burst_of_deletes_of_full_records_is_all_kept() {
        simulate(0, async |sim| {
            let (owner, table) = (sim.instance(), json!({"table_name": "pets"}));
            let create =
                async |n| sim.instance().ok("create_record", pet(0, format!("{n:04070}"))).await;
            futures::future::join_all((0..150).map(create)).await;
            let before = owner.ok("read_records", table.clone()).await;
            let delete = async |id| sim.instance().ok("delete_record", pet(id, 0)).await;
            futures::future::join_all((1..=150).map(delete)).await;
            assert_eq!(owner.ok("restore_records", since_ever()).await["restored"], 150);
            assert!(owner.ok("read_records", table).await == before);
        });
    }
}

/// The seed decides which items show first, so these try several.
mod partial_views {
    use super::*;

    #[test]
    fn a_cache_does_not_claim_a_revision_whose_record_has_not_shown() {
        for seed in 0..6 {
            simulate(seed, async |sim| {
                let (app, reader) = (sim.instance(), sim.instance());
                let read = async || reader.ok("read_records", json!({"table_name": "pets"})).await;
                app.ok("create_record", pet(0, 1)).await;
                app.strike(Fault::SlowCommit, Call::is_transaction);
                let keep_reading = async {
                    for _ in 0..20 {
                        read().await;
                    }
                };
                tokio::join!(app.ok("update_record", pet(1, 2)), keep_reading);
                assert_eq!(read().await, json!([{"id": 1, "age": 2}]));
            });
        }
    }

    #[test]
    fn a_record_that_was_read_can_be_updated_and_its_columns_are_listed() {
        for seed in 0..12 {
            simulate(seed, async |sim| {
                let (app, table) = (sim.instance(), json!({"table_name": "pets"}));
                app.ok("create_record", pet(0, 1)).await;
                app.strike(Fault::SlowCommit, Call::is_transaction);
                let named = json!({"table_name": "pets", "record_json": {"name": "Rex"}});
                let read_and_update = async {
                    let cold = async |route, params| sim.instance().ok(route, params).await;
                    while cold("read_records", table.clone()).await[1].is_null() {}
                    let columns = cold("get_columns_for_table", table.clone()).await;
                    assert_eq!(columns, json!(["id", "age", "name"]));
                    assert_eq!(cold("update_record", pet(2, 4)).await, json!({"id": 2, "age": 4}));
                };
                tokio::join!(app.ok("create_record", named), read_and_update);
            });
        }
    }

    #[test]
    fn the_change_feed_resets_when_a_table_came_and_went_between_two_polls() {
        simulate(0, async |sim| {
            let (owner, mut table) = (sim.instance(), json!({"table_name": "pets"}));
            table["cursor"] = owner.ok("get_changes", table.clone()).await["cursor"].clone();
            assert_eq!(owner.ok("get_changes", table.clone()).await["reset"], false);
            owner.ok("import_csv", import(PETS)).await;
            owner.ok("clear_all_data", json!({})).await;
            assert_eq!(owner.ok("get_changes", table).await["reset"], true);
        });
    }

    #[test]
    fn clearing_all_data_removes_a_key_that_shows_before_its_count() {
        for seed in 0..6 {
            simulate(seed, async |sim| {
                let (app, owner, key) = (sim.instance(), sim.instance(), json!({"key": "k"}));
                app.strike(Fault::SlowCommit, Call::is_transaction);
                let clear = async {
                    while owner.ok("get_key_value", key.clone()).await.is_null() {}
                    owner.ok("clear_all_data", json!({})).await;
                };
                tokio::join!(app.ok("increment_key_value", key.clone()), clear);
                assert_eq!(owner.ok("get_key_value", key).await, json!(null));
            });
        }
    }

    #[test]
    fn clearing_all_data_removes_a_table_or_key_that_outlasts_its_count() {
        let params = json!({"table_name": "t", "column_name": "id", "key": "k", "value": 1});
        let kinds = [
            ["create_table", "delete_table", "get_column"],
            ["set_key_value", "delete_key_value", "get_key_value"],
        ];
        for (seed, [make, remove, read]) in (0..12).zip(kinds.into_iter().cycle()) {
            simulate(seed, async |sim| {
                let (app, owner) = (sim.instance(), sim.instance());
                app.ok(make, params.clone()).await;
                app.strike_once(Fault::StalledCommit, Call::is_transaction);
                let clear = async {
                    while owner.ok("project_has_data", json!({})).await == true {
                        pause(100).await;
                    }
                    while owner.call("clear_all_data", json!({})).await == Outcome::Busy {}
                    assert_eq!(owner.ok(read, params.clone()).await, json!(null));
                };
                tokio::join!(app.call(remove, params.clone()), clear);
            });
        }
    }

    #[test]
    fn a_head_is_not_paired_with_a_dataset_that_was_read_much_later() {
        for seed in 0..12 {
            simulate(seed, async |sim| {
                let (reader, owner) = (sim.instance(), sim.instance());
                owner.ok("publish_dataset", json!({"name": "pets", "body": PETS})).await;
                owner.ok("add_shared_table", json!({"table_name": "pets"})).await;
                reader.strike_once(Fault::PartialBatch, |_| true);
                reader.hold(|_| true, pin_and_publish(owner));
                assert_eq!(reader.ok("get_column", ages()).await, json!([3, 5]));
            });
        }
    }

    #[test]
    fn nor_with_one_that_the_same_batch_read_later() {
        let reads_and_updates = (0..16).map(|seed| (seed, seed % 2 == 0));
        for (seed, is_read) in reads_and_updates {
            simulate(seed, async |sim| {
                let (app, owner) = (sim.instance(), sim.instance());
                owner.ok("publish_dataset", json!({"name": "pets", "body": PETS})).await;
                owner.ok("add_shared_table", json!({"table_name": "pets"})).await;
                app.strike_once(Fault::SlowBatch, |_| true);
                let (route, params, expected) = match is_read {
                    true => ("get_column", ages(), json!([3, 5])),
                    false => ("update_record", pet(2, 6), json!({"id": 2, "age": 6})),
                };
                let meanwhile = async {
                    pause(150).await;
                    pin_and_publish(owner).await;
                };
                assert_eq!(tokio::join!(app.ok(route, params), meanwhile).0, expected);
            });
        }
    }

    #[test]
    fn a_dataset_is_not_called_missing_if_its_table_was_there_all_that_time() {
        for seed in 0..16 {
            simulate(seed, async |sim| {
                let (app, owner, table) =
                    (sim.instance(), sim.instance(), json!({"table_name": "pets"}));
                owner.ok("create_table", table.clone()).await;
                app.strike_once(Fault::SlowBatch, |_| true);
                let meanwhile = async {
                    pause(100).await;
                    owner.ok("publish_dataset", json!({"name": "pets", "body": PETS})).await;
                    owner.ok("delete_table", table.clone()).await;
                };
                let (outcome, ()) =
                    tokio::join!(app.call("add_shared_table", table.clone()), meanwhile);
                assert_ne!(outcome, Outcome::Refused("DATASET_NOT_FOUND".to_owned()));
            });
        }
    }

    async fn pin_and_publish(owner: Instance) {
        owner.ok("add_column", json!({"table_name": "pets", "column_name": "b"})).await;
        owner.ok("publish_dataset", json!({"name": "pets", "body": "age\n0\n"})).await;
    }

    fn ages() -> Value {
        json!({"table_name": "pets", "column_name": "age"})
    }

    #[test]
    fn a_batch_read_that_is_left_partly_undone_backs_off() {
        with_pets(async |sim, reader| {
            let (sender, times) = std::sync::mpsc::channel();
            reader.strike(Fault::PartialBatch, move |call| {
                let keys = call.body["RequestItems"]["simulated"]["Keys"].as_array();
                sender.send((sim.now(), keys.unwrap().len())).is_ok()
            });
            let mut pauses = Vec::new();
            for _ in 0..20 {
                reader.ok("get_columns_for_table", json!({"table_name": "pets"})).await;
                let calls: Vec<_> = times.try_iter().collect();
                let after_progress = calls.windows(2).filter(|pair| pair[1].1 < pair[0].1);
                pauses.extend(after_progress.map(|pair| pair[1].0 - pair[0].0));
            }
            // A call takes 8 ms, and the first pause 50 on average.
            assert!(pauses.iter().sum::<Millis>() > 30 * pauses.len() as Millis, "{pauses:?}");
        });
    }
}

mod giving_up {
    use super::*;

    const GATEWAY_TIME_OUT: Millis = 29 * SECOND;

    #[test]
    fn endless_conflicts_back_off_twelve_times_read_again_and_end_as_busy() {
        with_pets(async |sim, owner| {
            owner.strike(Fault::Conflict, Call::is_transaction);
            let began = sim.now();
            assert_eq!(owner.call("create_table", json!({"table_name": "t"})).await, Outcome::Busy);
            assert!((2 * SECOND..11 * SECOND).contains(&(sim.now() - began)));
            assert_eq!(count(&owner, Call::is_transaction), 13);
            let calls = owner.calls();
            assert!(calls.windows(2).all(|pair| !(pair[0].is_write() && pair[1].is_write())));
        });
    }

    #[test]
    fn a_queued_write_that_never_commits_is_withdrawn_and_ends_as_busy() {
        with_pets(async |sim, app| {
            app.strike(Fault::Conflict, Call::is_transaction);
            let began = sim.now();
            assert_eq!(app.call("create_record", pet(0, 9)).await, Outcome::Busy);
            assert!(sim.now() - began < GATEWAY_TIME_OUT);
            assert_eq!(pets(&sim).await, PETS);
        });
    }

    #[test]
    fn endless_throttling_ends_as_busy() {
        with_pets(async |_, app| {
            app.strike(Fault::Throttle, Call::is_write);
            assert_eq!(app.call("create_record", pet(0, 9)).await, Outcome::Busy);
            assert_eq!(app.call("import_csv", import(PETS)).await, Outcome::Busy);
        });
    }

    #[test]
    fn silence_ends_as_unknown_before_the_gateway_gives_up() {
        with_pets(async |sim, app| {
            for _ in 0..13 {
                app.hold(Call::is_transaction, std::future::pending());
            }
            let began = sim.now();
            assert_eq!(app.call("create_record", pet(0, 9)).await, Outcome::Unknown);
            assert!(sim.now() - began < GATEWAY_TIME_OUT);
        });
    }
}
