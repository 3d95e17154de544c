use datablock_tests::StoredHead;

use super::*;

fn first() -> String {
    backup_of(json!({"pets": [{"name": "Rex"}], "log": [{"n": 1}]}), json!({"k": 1, "gone": 2}))
}

fn second() -> String {
    backup_of(json!({"pets": [{"name": "Rex"}], "new": [{"n": 2}]}), json!({"k": 3, "more": 4}))
}

fn at(time: u64, keys: Value) -> Value {
    let mut node = channel(json!({}), keys);
    node["serverTime"] = time.into();
    node
}

async fn head(site: &Site, table: &str) -> StoredHead {
    site.client("a").head(table).await.unwrap()
}

#[tokio::test]
async fn load_catch_up_verify_and_switch() {
    let site = Site::start().await;
    assert_eq!(site.load(first()).await.ok().summary.created, 1);
    assert!(site.is_on_firebase("a").await);
    let pets = head(&site, "pets").await;

    let again = site.load(first()).await.ok().summary;
    assert_eq!((again.unchanged, again.write_units), (1, 0.0));

    // Firebase is frozen here, and has moved on since the first backup.
    let behind = site.verify(second()).await;
    let named = |entry: &Value| entry.get("table").unwrap_or(&entry["key"]).clone();
    assert_eq!(
        behind.report.iter().map(named).collect::<Value>(),
        json!(["new", "log", "gone", "k", "more"])
    );
    assert_eq!((behind.summary.failed, behind.summary.write_units), (1, 0.0));
    assert!(behind.error().contains("a: The table is missing here"));

    assert_eq!(site.load(second()).await.ok().summary.updated, 1);
    assert_eq!(head(&site, "pets").await, pets);
    assert_eq!(site.verify(second()).await.ok().summary.verified, 1);
    assert!(site.is_on_firebase("a").await);

    let switched = site.run(site.listing(second(), &["a", "idle"]), site.switching()).await.ok();
    assert_eq!((switched.summary.unchanged, switched.summary.switched), (1, 2));
    assert_eq!(site.contents("idle").await, json!({"tables": {}, "key_values": {}}));
    let contents = site.contents("a").await;
    assert_eq!(contents["key_values"], json!({"k": 3, "more": 4}));
    assert_eq!(contents["tables"]["new"]["records"], json!([{"id": 1, "n": 2}]));
    assert_eq!(contents["tables"].as_object().unwrap().len(), 2);
    site.assert_sound().await;
}

#[tokio::test]
async fn verify_sees_a_cell_a_column_order_a_next_id_and_a_missing_project() {
    let site = Site::start().await;
    let table = |record: Value| channel(json!({"t": [record]}), json!({}));
    let mut later_id = table(json!({"x": 1, "y": 2}));
    site.load(backup(json!({"a": later_id}))).await.ok();
    later_id["counters"]["tables"]["t"]["lastId"] = 5.into();
    for (channels, problem) in [
        (json!({"a": table(json!({"x": 1, "y": "2"}))}), "records or columns differ"),
        (json!({"a": table(json!({"y": 2, "x": 1}))}), "records or columns differ"),
        (json!({"a": later_id}), "next id is 2 here, and 6"),
        (json!({"b": later_id}), "not been loaded"),
    ] {
        let error = site.verify(backup(channels)).await.error();
        assert!(error.contains(problem), "{error}");
    }
}

#[tokio::test]
async fn one_channel_s_export_catches_up_against_the_stored_library() {
    let site = Site::start().await;
    site.load(SAMPLE).await.ok();
    let planets = json!([
        {"Planet": "Mercury", "Moons": 0}, {"Planet": "Earth", "Moons": 1}, {"Planet": "Mars", "Moons": 2},
    ]);
    let mut node = channel(json!({"Planets": planets}), json!({"k": 1}));
    node["current_tables"] = json!({"Daily Weather": true});
    let job = || Job::VerifyAndSwitch(site.loader());
    let summary = site.run(site.listing(node.to_string(), &["a"]), job()).await.ok().summary;
    assert_eq!((summary.deduplicated_tables, summary.verified, summary.switched), (1, 1, 1));
    assert_eq!(site.records("a", "Daily Weather").await[1]["City"], "Tampa");

    node["storage"]["keys"]["k"] = "2".into();
    let again = site.run(site.listing(node.to_string(), &["a"]), job()).await.ok().summary;
    assert_eq!((again.updated, again.verified), (1, 1));

    let empty = Sources { confirmed: Confirmed::Empty, ..site.listing("null", &["b"]) };
    site.run(empty, job()).await.ok();
    assert_eq!(site.contents("b").await["tables"], json!({}));
    for sources in [site.sources(node.to_string()), site.listing(node.to_string(), &["c", "d"])] {
        assert!(site.run(sources, job()).await.error().contains("say whose with --channel"));
    }
}

#[tokio::test]
async fn nothing_written_here_is_written_over() {
    let site = Site::start().await;
    let writes = [
        ("create_record", json!({"table_name": "log", "record_json": {"n": 5}})),
        ("delete_record", json!({"table_name": "pets", "record_id": 1})),
        ("add_column", json!({"table_name": "log", "column_name": "c"})),
        ("delete_table", json!({"table_name": "log"})),
        ("set_key_value", json!({"key": "k", "value": "mine"})),
        ("delete_key_value", json!({"key": "gone"})),
        ("clear_all_data", json!({})),
    ];
    for (route, params) in writes {
        let named = |text: String| text.replace(r#""a":"#, &format!(r#""{route}":"#));
        site.switch(named(first())).await.ok();
        site.client(route).ok(route, params).await;
        let written = site.contents(route).await;
        for export in [first(), second()] {
            let run = site.switch(named(export)).await;
            assert!(run.error().contains("data that was written here"), "{route}");
            assert_eq!((run.summary.refused, &run.report[0]["channel"]), (1, &json!(route)));
        }
        assert_eq!(site.contents(route).await, written, "{route}");
    }
}

#[tokio::test]
async fn a_project_that_began_here_is_loaded_only_while_it_is_empty() {
    let site = Site::start().await;
    for id in ["empty", "used"] {
        site.stack.store.projects().register(&id.parse().unwrap()).await.unwrap();
    }
    site.client("used").ok("set_key_value", json!({"key": "k", "value": "mine"})).await;
    let node = channel(json!({}), json!({"k": "theirs"}));
    let summary = site.switch(backup(json!({"empty": node, "used": node}))).await.summary;
    assert_eq!((summary.created, summary.refused), (1, 1));
    assert_eq!(site.contents("empty").await["key_values"]["k"], "theirs");
    assert_eq!(site.contents("used").await["key_values"]["k"], "mine");
}

#[tokio::test]
async fn an_erased_project_stays_erased_and_a_suspended_one_suspended() {
    let site = Site::start().await;
    let (store, node) = (&site.stack.store, channel(json!({"t": [{"n": 1}]}), json!({"k": 1})));
    site.load(backup(json!({"loaded": node, "held": {}}))).await.ok();
    for id in ["loaded", "unknown"] {
        store.projects().erase(&id.parse().unwrap()).await.unwrap();
    }
    store.projects().set_suspended(site.client("held").channel.digest(), true).await.unwrap();
    let run = site.switch(backup(json!({"loaded": node, "unknown": node, "held": node}))).await;
    assert!(run.error().contains("erased") && run.summary.refused == 2);
    for (id, refusal) in [
        ("loaded", "PROJECT_NOT_FOUND"),
        ("unknown", "PROJECT_NOT_FOUND"),
        ("held", "PROJECT_SUSPENDED"),
    ] {
        assert_eq!(site.client(id).refused("get_key_values", json!({})).await, refusal);
    }
    site.assert_sound().await;
}

#[tokio::test]
async fn an_old_backup_never_rolls_a_project_back() {
    let site = Site::start().await;
    site.switch(backup(json!({"a": at(200, json!({"k": "new"}))}))).await.ok();
    let older = backup(json!({"a": at(100, json!({"k": "old"}))}));
    assert!(site.switch(older).await.error().contains("newer data"));
    let undated = backup_of(json!({}), json!({"k": "old"}));
    assert!(site.load(undated).await.error().contains("has been switched"));
    let without = |time| backup(json!({"b": at(time, json!({}))}));
    let run = site.run(site.listing(without(100), &["a", "b"]), site.switching()).await;
    assert!(run.error().contains("none in this source"));
    assert_eq!(site.contents("a").await["key_values"], json!({"k": "new"}));

    // Clearing a project's data removes its channel from later backups.
    let run = site.switch_one(without(300), Confirmed::Loss).await.ok();
    assert!(run.report[0]["problem"].as_str().unwrap().contains("emptied"));
    assert_eq!(site.contents("a").await["key_values"], json!({}));
}

#[tokio::test]
async fn more_than_one_transaction_s_worth_loads_while_the_project_is_out_of_use() {
    let site = Site::start().await;
    let many = |value: Value| (0..120).map(|n| (format!("n{n}"), value.clone())).collect::<Value>();
    site.load(backup_of(json!({"old": [{"n": 1}]}), many(json!(1)))).await.ok();
    let large = backup_of(many(json!([])), many(json!(2)));
    site.switch(&large).await.ok();
    let client = site.client("a");
    assert_eq!(client.ok("get_table_names", json!({})).await.as_array().unwrap().len(), 120);
    assert_eq!(client.ok("get_key_values", json!({})).await, many(json!(2)));

    let run = site.switch(backup_of(many(json!([])), many(json!(3)))).await;
    assert!(run.error().contains("more has changed than one transaction"));
    assert_eq!(client.ok("get_key_values", json!({})).await, many(json!(2)));

    site.switch_one(backup_of(json!({}), many(json!(3))), Confirmed::Loss).await.ok();
    assert_eq!(site.contents("a").await, json!({"tables": {}, "key_values": many(json!(3))}));
    site.assert_sound().await;
}
