use datablock_library::Library;

use super::*;

fn lakes(depth: u64) -> Value {
    json!([{"name": "Erie", "depth": depth}, {"name": "Tahoe", "depth": 501}])
}

fn library(depth: u64) -> Value {
    let mut node = channel(json!({"Lakes": lakes(depth)}), json!({}));
    node["metadata"]["manifest"] =
        json!({"tables": {"2": {"name": "Lakes", "lastUpdated": depth}}});
    node
}

async fn base(site: &Site, channel: &str, table: &str) -> Value {
    site.client(channel).head(table).await.unwrap().base
}

#[tokio::test]
async fn a_copy_is_pinned_whatever_its_field_order_and_a_pointer_follows() {
    let site = Site::start().await;
    let copy = |records: Value| channel(json!({"Lakes": records}), json!({}));
    let turned =
        json!([{"depth": 64.0, "name": "Erie", "id": 1}, {"name": "Tahoe", "depth": 5.01e2}]);
    let mut described = copy(turned.clone());
    described["metadata"]["tables"]["Lakes"]["columns"] =
        json!([{"columnName": "name"}, {"columnName": "depth"}]);
    described["counters"]["tables"]["Lakes"]["lastId"] = 9.into();
    let export = backup(json!({
        "described": described, "turned": copy(turned), "edited": copy(lakes(65)),
        "live": {"current_tables": {"Lakes": true}},
    }));
    let sources =
        Sources { library: Some(site.file(library(64).to_string())), ..site.sources(export) };
    assert_eq!(site.run(sources, site.switching()).await.ok().summary.deduplicated_tables, 2);

    let version = site.stack.store.datasets().get("Lakes").await.unwrap().unwrap().content;
    assert_eq!(base(&site, "described", "Lakes").await, json!({"pinned": version}));
    assert!(base(&site, "turned", "Lakes").await.get("pinned").is_some());
    assert!(base(&site, "edited", "Lakes").await.get("own").is_some());
    assert_eq!(
        site.contents("turned").await["tables"]["Lakes"]["columns"],
        json!(["id", "depth", "name"])
    );

    site.stack.publish("Lakes", "name\nHuron\n").await;
    assert_eq!(site.records("live", "Lakes").await, json!([{"id": 1, "name": "Huron"}]));
    for channel in ["described", "turned"] {
        assert_eq!(
            site.records(channel, "Lakes").await[0],
            json!({"id": 1, "name": "Erie", "depth": 64})
        );
    }
    let create = json!({"table_name": "Lakes", "record_json": {}});
    assert_eq!(site.client("described").ok("create_record", create).await["id"], 10);
    site.assert_sound().await;
}

#[tokio::test]
async fn a_named_starter_table_is_shared_and_an_edited_one_is_not() {
    let site = Site::start().await;
    let foods = |fruit: &str| channel(json!({"Foods": [{"fruit": fruit}]}), json!({}));
    let export = backup(
        json!({"a": foods("fig"), "b": foods("fig"), "c": foods("mine"), "d": foods("mine")}),
    );
    let starters = Some(site.file(r#"{"Foods": [{"fruit": "fig"}]}"#));
    site.run(Sources { starters, ..site.sources(&export) }, site.switching()).await.ok();
    assert!(base(&site, "a", "Foods").await.get("pinned").is_some());
    assert_eq!(base(&site, "a", "Foods").await, base(&site, "b", "Foods").await);
    assert!(base(&site, "d", "Foods").await.get("own").is_some());
    assert_eq!(site.stack.store.datasets().names().await.unwrap(), [""; 0]);
    site.verify(export).await.ok();
    site.assert_sound().await;
}

#[tokio::test]
async fn the_library_catches_up_but_never_goes_back_or_undoes_an_author() {
    let site = Site::start().await;
    let export =
        |depth| backup(json!({"shared": library(depth), "a": {"current_tables": {"Lakes": true}}}));
    let manifest = async || site.client("a").ok("get_library_manifest", json!({})).await;
    let depth = async || site.records("a", "Lakes").await[0]["depth"].clone();
    site.switch(export(1)).await.ok();
    assert!(site.verify(export(2)).await.error().contains("out of date"));
    site.switch(export(2)).await.ok();
    let newer = json!({"categories": [], "tables": [{"name": "Lakes", "lastUpdated": 2}]});
    assert_eq!((depth().await, manifest().await), (json!(2), newer.clone()));

    assert_eq!(site.switch(export(1)).await.ok().report.len(), 2);
    assert_eq!((depth().await, manifest().await), (json!(2), newer));

    site.stack.publish("Lakes", "depth\n7\n").await;
    let edited = json!({"categories": [{"name": "Water"}], "tables": []});
    Library::of(&site.stack.store).manifest().set(&edited).await.unwrap();
    assert_eq!(site.switch(export(3)).await.ok().report.len(), 2);
    assert_eq!((depth().await, manifest().await), (json!(7), edited));
}

#[tokio::test]
async fn the_sample_s_manifest_and_datasets_come_over() {
    let site = Site::start().await;
    site.switch(SAMPLE).await.ok();
    let source: Value = serde_json::from_str(&SAMPLE.replace(r"\U00", r"\u00")).unwrap();
    let client = site.client("_EmptyAAAAAAAAAAAAAAAA");
    let manifest = client.ok("get_library_manifest", json!({})).await;
    assert_eq!(manifest, source["v3"]["channels"]["shared"]["metadata"]["manifest"]);
    let names = site.stack.store.datasets().names().await.unwrap();
    assert_eq!(names, ["Daily Weather", "Planets", "U.S. Rivers"]);
    assert_eq!(
        site.client("shared").refused("get_key_values", json!({})).await,
        "PROJECT_NOT_FOUND"
    );
}
