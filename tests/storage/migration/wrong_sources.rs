//! A wrong source destroys nothing, and the right one can follow it.

use super::sample::gzip;
use super::*;

/// One student's channel in a lesson that gives everyone the same table and key.
fn student(name: &str, time: u64) -> Value {
    let answers = Value::from_iter((0..5).map(|n| json!({"by": name, "n": n})));
    let mut node = channel(json!({"survey": answers}), json!({"owner": name}));
    node["serverTime"] = time.into();
    node
}

fn right() -> String {
    backup(json!({"a": student("Ada", 100)}))
}

fn another_database() -> String {
    let library = channel(json!({"Theirs": [{"n": 1}]}), json!({}));
    backup(json!({"shared": library, "z": student("Zed", 900)}))
}

async fn undo_newest(site: &Site) {
    let client = site.client("a");
    let newest = &client.ok("get_undo_points", json!({})).await[0];
    client.ok("undo", json!({"id": newest["id"]})).await;
}

#[tokio::test]
async fn a_source_that_knows_no_listed_project_is_refused_before_anything_is_written() {
    let site = Site::start().await;
    for export in ["null".to_owned(), "{}".to_owned(), backup(json!({})), another_database()] {
        let error = site.switch_one(&export, Confirmed::Nothing).await.error();
        assert!(error.contains("none of the channels"), "{export}: {error}");
    }
    assert!(site.switch("null").await.error().contains("no backup"));
    assert_eq!(site.assert_sound().await, 0);

    site.switch_one(another_database(), Confirmed::Empty).await.ok();
    assert_eq!(site.contents("a").await, json!({"tables": {}, "key_values": {}}));
    // An empty project has nothing to lose, so the wrong source's later time holds nothing back.
    site.switch(right()).await.ok();
    site.switch(backup(json!({"a": student("Ada L.", 101)}))).await.ok();
    assert_eq!(site.contents("a").await["key_values"]["owner"], "Ada L.");
}

#[tokio::test]
async fn a_shard_accepts_a_backup_whose_listed_projects_are_in_other_shards() {
    let (site, mut switched) = (Site::start().await, 0);
    for index in 0..8 {
        let mut sources = site.listing(right(), &["a", "b", "c", "d"]);
        sources.selection.shard = format!("{index}/8").parse().unwrap();
        switched += site.run(sources, site.switching()).await.ok().summary.switched;
    }
    assert_eq!(switched, 4);
}

#[tokio::test]
async fn a_project_is_neither_emptied_nor_mostly_replaced_until_that_is_confirmed() {
    let few = channel(json!({"survey": [{"by": "Ada", "n": 0}]}), json!({"owner": "Ada"}));
    for (export, refusal) in [
        ("null".to_owned(), "none in this source"),
        (another_database(), "none in this source"),
        (backup(json!({"a": {"serverTime": 900}})), "none in this source"),
        (student("Bob", 900).to_string(), "6 of the project's 7"),
        (backup_of(json!({"other": [{"n": 1}]}), json!({})), "7 of the project's 7"),
        (backup(json!({"a": few})), "4 of the project's 7"),
    ] {
        let site = Site::start().await;
        site.load(right()).await.ok();
        let sources = Sources { confirmed: Confirmed::Empty, ..site.listing(&export, &["a"]) };
        let run = site.run(sources, Job::VerifyAndSwitch(site.loader())).await;
        assert!(run.error().contains(refusal), "{}", run.error());
        assert_eq!((run.summary.refused, run.summary.verified, run.report.len()), (1, 0, 1));
        assert!(site.is_on_firebase("a").await);
        assert_eq!(site.switch(right()).await.ok().summary.unchanged, 1);

        let before = site.contents("a").await;
        assert_eq!(site.switch_one(&export, Confirmed::Loss).await.ok().summary.updated, 1);
        assert_ne!(site.contents("a").await, before);
        site.assert_sound().await;
        undo_newest(&site).await;
        assert_eq!(site.contents("a").await, before, "{export}");
        site.assert_sound().await;
    }
}

#[tokio::test]
async fn a_large_library_table_does_not_hide_the_loss_of_a_student_s_own() {
    let site = Site::start().await;
    let rows = Value::from_iter((0..50).map(|n| json!({"n": n})));
    let library = channel(json!({"Lakes": rows}), json!({}));
    let own = channel(json!({"Lakes": rows, "mine": [{"n": 7}]}), json!({}));
    site.load(backup(json!({"shared": library, "a": own}))).await.ok();
    let error = site.switch_one(library.to_string(), Confirmed::Nothing).await.error();
    assert!(error.contains("2 of the project's 3"), "{error}");
}

#[tokio::test]
async fn a_project_s_own_later_export_needs_no_confirmation_and_can_be_undone() {
    let site = Site::start().await;
    site.switch(right()).await.ok();
    assert_eq!(site.client("a").ok("get_undo_points", json!({})).await, json!([]));
    let (before, mut later) = (site.contents("a").await, student("Ada", 200));
    later["storage"]["tables"]["survey"]["records"]["1"] = r#"{"by": "Ada", "n": 9}"#.into();
    later["storage"]["keys"] = json!({"owner": "1", "added": "2"});
    site.switch_one(later.to_string(), Confirmed::Nothing).await.ok();
    let after = site.contents("a").await;
    assert_eq!(after["key_values"], json!({"owner": 1, "added": 2}));
    for expected in [before, after] {
        undo_newest(&site).await;
        assert_eq!(site.contents("a").await, expected);
        site.assert_sound().await;
    }
}

#[tokio::test]
async fn the_right_backup_loads_over_a_newer_wrong_one_until_the_project_is_written_to() {
    let site = Site::start().await;
    site.switch_one(student("Bob", 900).to_string(), Confirmed::Nothing).await.ok();
    assert!(site.switch(right()).await.error().contains("--confirm-loss"));
    site.switch_one(right(), Confirmed::Loss).await.ok();
    site.verify(right()).await.ok();
    site.switch(backup(json!({"a": student("Ada L.", 101)}))).await.ok();

    site.client("a").ok("set_key_value", json!({"key": "owner", "value": "mine"})).await;
    assert!(site.switch_one(right(), Confirmed::Loss).await.error().contains("written here"));
}

#[tokio::test]
async fn a_project_that_points_to_a_library_that_was_not_given_is_not_switched() {
    let site = Site::start().await;
    let export = backup(json!({"a": {"current_tables": {"Lakes": true}}, "b": student("Bob", 1)}));
    let with =
        |library: String| Sources { library: Some(site.file(library)), ..site.sources(&export) };
    // Some other dataset here does not make the pointer a dead one.
    site.stack.publish("Rivers", "name\nYukon\n").await;
    for sources in [site.sources(&export), with("null".to_owned())] {
        let run = site.run(sources, site.switching()).await;
        assert!(run.error().contains("--library"), "{}", run.error());
        assert_eq!((run.summary.failed, run.summary.switched), (1, 1));
        assert_eq!(
            site.client("a").refused("get_key_values", json!({})).await,
            "PROJECT_NOT_FOUND"
        );
    }
    let library = channel(json!({"Lakes": [{"name": "Erie"}]}), json!({}));
    site.run(with(library.to_string()), site.switching()).await.ok();
    assert_eq!(site.records("a", "Lakes").await, json!([{"id": 1, "name": "Erie"}]));
}

#[tokio::test]
async fn nothing_is_switched_from_a_gzipped_file_whose_checksum_is_wrong() {
    let (site, mut zipped) = (Site::start().await, gzip(SAMPLE.as_bytes()));
    let checksum = zipped.len() - 8;
    zipped[checksum] ^= 1;
    let error = site.try_run(site.sources(zipped), site.switching()).await.err().unwrap();
    assert!(format!("{error:#}").contains("checksum"), "{error:#}");
    assert_eq!(site.assert_sound().await, 0);
}
