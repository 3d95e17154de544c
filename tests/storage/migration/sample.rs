use std::io::Write;

use datablock_migrate::app_lab::Shard;
use datablock_store::schema::index::Source;
use flate2::write::GzEncoder;

use super::*;

const SHAPES: &str = "-ShapesAAAAAAAAAAAAAAA";
const NAMES: &str = "0NamesAAAAAAAAAAAAAAAA";
const OVER_LIMITS: &str = "OverLimitsAAAAAAAAAAAA";
const VALUES: &str = "valuesAAAAAAAAAAAAAAAA";

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

async fn migrated() -> Site {
    let site = Site::start().await;
    site.switch(SAMPLE).await.ok();
    site
}

#[tokio::test]
async fn reads_back_exactly_and_reports_what_it_skipped_or_mended() {
    let site = Site::start().await;
    let Run { summary, report } = site.switch(SAMPLE).await.ok();
    site.assert_holds_the_sample().await;
    assert_eq!((summary.datasets, summary.created, summary.deduplicated_tables), (3, 9, 1));

    let of_values = report.iter().filter(|entry| entry["channel"] == VALUES);
    let of_values: Vec<_> =
        of_values.map(|it| json!([it["table"], it["key"], it["text"]])).collect();
    let half = r#"{"v":"half \ud83d","id":8}"#;
    let expected =
        json!([["odd", "4", r#"{"v":"cut off"#], ["odd", "5", "[1,2]"], ["odd", "8", half]]);
    assert_eq!(json!(of_values), expected);
    assert_eq!(report.iter().filter(|entry| entry["table"] == "Top 200 USA").count(), 1);
    let is_clash =
        |entry: &&Value| entry["problem"].as_str().unwrap().contains("records of its own");
    assert_eq!(
        Vec::from_iter(report.iter().filter(is_clash).map(|it| &it["channel"])),
        ["LibraryEditedAAAAAAAAA"]
    );
    assert_eq!(report.len(), 5);

    assert_eq!(site.verify(SAMPLE).await.ok().summary.verified, 9);
    assert_eq!(Source::Firebase.count(&site.stack.store.db).await, Ok((9, false)));
    site.assert_sound().await;
}

#[tokio::test]
async fn reads_back_exactly_when_gzipped_in_several_members() {
    let (site, (start, end)) = (Site::start().await, SAMPLE.as_bytes().split_at(5_000));
    site.switch([gzip(start), gzip(end)].concat()).await.ok();
    site.assert_holds_the_sample().await;
}

#[tokio::test]
async fn shards_at_once_take_each_channel_once() {
    let site = Site::start().await;
    let shard = |index| {
        let selection = Selection { listed: None, shard: Shard { index, count: 3 } };
        site.run(Sources { selection, ..site.sources(SAMPLE) }, site.switching())
    };
    let runs = futures::future::join_all((0..3).map(shard)).await;
    let counts: Vec<u64> = runs.into_iter().map(|run| run.ok().summary.channels).collect();
    assert!(counts.iter().sum::<u64>() == 9 && !counts.contains(&9), "{counts:?}");
    site.assert_holds_the_sample().await;
    assert_eq!(site.stack.store.datasets().get("Planets").await.unwrap().unwrap().version, 1);
}

#[tokio::test]
async fn next_ids_go_on_from_the_counter_or_the_highest_id() {
    let site = migrated().await;
    for (channel, table, next) in [
        (SHAPES, "cleared", 8),
        (SHAPES, "pets", 7),
        (SHAPES, "half imported", 2),
        (SHAPES, "new", 1),
        ("LibraryAAAAAAAAAAAAAAA", "Planets", 4),
        ("LibraryAAAAAAAAAAAAAAA", "Daily Weather", 3),
        (VALUES, "odd", 10),
    ] {
        let create = json!({"table_name": table, "record_json": {}});
        assert_eq!(site.client(channel).ok("create_record", create).await["id"], next, "{table}");
    }
}

#[tokio::test]
async fn a_key_is_found_by_its_exact_name_and_then_by_firebase_s_spelling() {
    let client = migrated().await.client(NAMES);
    let get = async |key: &str| client.ok("get_key_value", json!({"key": key})).await;
    for key in ["a-b", "a/b", "a$b", "a#b", "a[b", "a]b", "a.b"] {
        assert_eq!(get(key).await, "was a/b", "{key}");
    }
    assert_eq!([get("high.score").await, get("high%2Escore").await], [42, 42]);

    client.cold().ok("set_key_value", json!({"key": "a/b", "value": 1})).await;
    client.ok("increment_key_value", json!({"key": "a/b"})).await;
    client.ok("populate_key_values", json!({"key_values_json": {"a/b": 9}})).await;
    assert_eq!(get("a-b").await, 2);
    client.ok("delete_key_value", json!({"key": "a/b"})).await;
    assert_eq!(get("a-b").await, Value::Null);

    client.ok("set_key_value", json!({"key": "a/b", "value": "exact"})).await;
    client.ok("set_key_value", json!({"key": "a-b", "value": "other"})).await;
    assert_eq!([get("a/b").await, get("a-b").await], ["exact", "other"]);

    let native = client.stack.project().await;
    native.ok("set_key_value", json!({"key": "a-b", "value": 1})).await;
    assert_eq!(native.ok("get_key_value", json!({"key": "a/b"})).await, Value::Null);
}

#[tokio::test]
async fn a_table_is_read_written_and_deleted_by_firebase_s_spelling() {
    let site = Site::start().await;
    site.switch(backup_of(json!({"in-out": [{"n": 1}]}), json!({}))).await.ok();
    let (client, name) = (site.client("a"), json!({"table_name": "in/out"}));
    client.ok("create_table", name.clone()).await;
    client.ok("create_record", json!({"table_name": "in/out", "record_json": {"n": 2}})).await;
    let rename = json!({"table_name": "in.out", "old_column_name": "n", "new_column_name": "m"});
    client.ok("rename_column", rename).await;
    assert_eq!(site.records("a", "in/out").await, json!([{"id": 1, "m": 1}, {"id": 2, "m": 2}]));
    assert_eq!(client.ok("get_table_names", json!({})).await, json!(["in-out"]));
    client.ok("delete_table", name).await;
    assert_eq!(client.ok("get_table_names", json!({})).await, json!([]));
}

#[tokio::test]
async fn data_over_the_limits_can_shrink_and_cannot_grow() {
    let site = migrated().await;
    let client = site.client(OVER_LIMITS);
    let update = |length| json!({"table_name": "wide", "record_id": 1, "record_json": {"text": "語".repeat(length)}});
    let length =
        site.records(OVER_LIMITS, "wide").await[0]["text"].as_str().unwrap().chars().count();
    assert_eq!(
        client.refused("update_record", update(length + 1)).await,
        "MAX_RECORD_LENGTH_EXCEEDED"
    );
    client.ok("update_record", update(length - 1)).await;
    assert_eq!(
        client.refused("create_table", json!({"table_name": "x"})).await,
        "MAX_TABLES_EXCEEDED"
    );
    client.ok("clear_table", json!({"table_name": "t2"})).await;
    client.ok("delete_table", json!({"table_name": "t1"})).await;
    client.ok("clear_all_data", json!({})).await;

    let (names, key) = (site.client(NAMES), "k".repeat(730));
    names.ok("set_key_value", json!({"key": key, "value": 7})).await;
    assert_eq!(names.ok("get_key_value", json!({"key": key})).await, 7);
    names.ok("delete_key_value", json!({"key": key})).await;
    site.assert_sound().await;
}
