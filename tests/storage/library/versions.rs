use datablock_library::Library;
use datablock_model::time::DAY;
use datablock_model::{GridBuilder, Record};
use datablock_tests::sample;

use super::*;

/// How many bytes of blocks the table holds.
async fn block_bytes(stack: &Stack) -> usize {
    let (mut bytes, mut after) = (0, None);
    loop {
        let (items, next) = stack.store.db.scan(after.as_ref()).await.unwrap();
        bytes += items
            .iter()
            .filter(|item| item.key.kind() == "block")
            .map(|item| item.bytes())
            .sum::<usize>();
        let Some(next) = next else { return bytes };
        after = Some(next);
    }
}

#[tokio::test]
async fn identical_content_makes_no_version_and_writes_nothing() {
    let author = Author::start().await;
    assert_eq!(author.stack.publish("Lakes", LAKES).await["outcome"], "updated");
    let resaved = format!("\u{FEFF}{}", LAKES.replace(',', ";").replace('\n', "\r\n"));
    let again = author.upload(json!({"name": "Lakes"}), &resaved).await;
    assert_eq!(again.ok(), json!({"outcome": "unchanged", "version": 1, "warnings": []}));
    assert_eq!(again.cost().write_units, 0.0);

    author.stack.publish("Lakes", "sea\nAral\n").await;
    let stored = block_bytes(&author.stack).await;
    assert_eq!(author.stack.publish("Lakes", LAKES).await["version"], 3);
    author.stack.publish("A copy", LAKES).await;
    assert_eq!(block_bytes(&author.stack).await, stored);
}

#[tokio::test]
async fn changing_one_column_takes_about_that_columns_capacity() {
    let author = Author::start().await;
    let file = |seeds: [u64; 10]| {
        let mut columns = seeds.map(fastrand::Rng::with_seed);
        let mut row =
            || columns.each_mut().map(|column| column.u32(..).to_string()).join(",") + "\n";
        "a,b,c,d,e,f,g,h,i,j\n".to_owned() + &(0..5_000).map(|_| row()).collect::<String>()
    };
    let whole = author.upload(json!({"name": "Big"}), &file([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])).await;
    let first = block_bytes(&author.stack).await;
    let part = author.upload(json!({"name": "Big"}), &file([0, 1, 2, 33, 4, 5, 6, 7, 8, 9])).await;
    assert_eq!(part.ok()["version"], 2);
    assert!(block_bytes(&author.stack).await - first < first / 9);
    assert!(part.cost().write_units < whole.cost().write_units / 6.0, "{:?}", part.cost());
}

#[tokio::test]
#[ignore = "needs the real datasets in DATABLOCK_SAMPLES"]
async fn a_real_dataset_with_one_cell_changed_shares_its_other_columns() {
    let author = Author::start().await;
    let file = std::fs::read_to_string(sample("marvel-characters.csv")).unwrap();
    author.stack.publish("Marvel", &file).await;
    let first = block_bytes(&author.stack).await;
    author.stack.publish("Marvel", &file.replacen("Hazel Eyes", "Green Eyes", 1)).await;
    assert!(block_bytes(&author.stack).await - first < first / 25);
    let diff = author.client.ok("diff_dataset", json!({"name": "Marvel", "key": "page_id"})).await;
    assert_eq!(json!([diff["changed"]["count"], diff["columns_changed"]]), json!([1, ["EYE"]]));
}

#[tokio::test]
async fn rollback_restores_ids_cells_and_column_order_exactly() {
    let author = Author::start().await;
    let mut rows = GridBuilder::new(["z", "unused"]);
    rows.push(2, &Record::parse(r#"{"a": "5", "z": null}"#).unwrap());
    rows.push(7, &Record::parse(r#"{"a": 5, "🌊": ""}"#).unwrap());
    Library::of(&author.stack.store).dataset("Odd").publish(&rows.finish()).await.unwrap();
    let student = author.follower("Odd").await;
    let read = async || {
        let columns = student.ok("get_columns_for_table", json!({"table_name": "Odd"})).await;
        json!([columns, records(&student, "Odd").await]).to_string()
    };
    let first = read().await;

    author.stack.clock.advance(DAY);
    author.stack.publish("Odd", LAKES).await;
    assert_ne!(read().await, first);
    assert_eq!(author.change("Odd", "rollback").await["version"], 3);
    assert_eq!(read().await, first);

    let versions = &author.dataset("Odd").await["versions"];
    assert_eq!(each(versions, "origin"), json!(["rollback", "upload", "upload"]));
    assert_eq!(versions[0]["as_of"], versions[2]["as_of"]);
    let second =
        author.client.ok("query_dataset", json!({"name": "Odd", "version": 2, "limit": 1})).await;
    assert_eq!(second["records"], json!([{"id": 1, "lake": "Baikal", "depth": 1642}]));
}

#[tokio::test]
async fn a_draft_and_its_description_reach_no_student_before_approval() {
    let author = Author::start().await;
    author.stack.publish("Lakes", LAKES).await;
    let student = author.follower("Lakes").await;
    let seen = async || {
        let manifest = student.ok("get_library_manifest", json!({})).await;
        json!([
            each(&records(&student, "Lakes").await, "lake"),
            each(&manifest["tables"], "description")
        ])
    };
    let params = json!({"name": "Lakes", "draft": true, "description": "One lake"});
    assert_eq!(author.upload(params, "lake\nChad\n").await.ok()["outcome"], "available");
    assert_eq!(seen().await, json!([["Baikal", "Como", "Erie"], []]));

    let diff = author.client.ok("diff_dataset", json!({"name": "Lakes"})).await;
    assert_eq!(diff["columns_removed"], json!(["depth"]));
    let draft =
        author.client.ok("query_dataset", json!({"name": "Lakes", "version": "draft"})).await;
    assert_eq!(draft["total"], 1);
    author.stack.assert_sound().await;

    assert_eq!(author.change("Lakes", "approve").await["draft"], Value::Null);
    assert_eq!(seen().await, json!([["Chad"], ["One lake"]]));
}

#[tokio::test]
async fn a_retired_dataset_leaves_the_library_and_stays_in_its_projects() {
    let author = Author::start().await;
    author.upload(json!({"name": "Lakes", "category": "Water"}), LAKES).await.ok();
    let (follower, newcomer) = (author.follower("Lakes").await, author.stack.project().await);
    let rows = records(&follower, "Lakes").await;
    let shown = async || {
        let names = newcomer.ok("get_table_names", json!({"is_shared_table": true})).await;
        json!([
            names,
            newcomer.ok("get_library_manifest", json!({})).await["tables"][0]["published"]
        ])
    };

    author.change("Lakes", "retire").await;
    assert_eq!(shown().await, json!([[], false]));
    let table = json!({"table_name": "Lakes"});
    assert_eq!(newcomer.refused("add_shared_table", table).await, "DATASET_NOT_FOUND");
    assert_eq!(records(&follower.cold(), "Lakes").await, rows);
    follower.ok("delete_record", json!({"table_name": "Lakes", "record_id": 1})).await;
    author.stack.assert_sound().await;

    assert_eq!(author.change("Lakes", "restore").await["version"], 1);
    assert_eq!(shown().await, json!([["Lakes"], true]));
}

#[tokio::test]
async fn a_dry_run_says_who_would_lose_a_column() {
    let author = Author::start().await;
    author.stack.publish("Lakes", LAKES).await;
    let mut students = Vec::new();
    for _ in 0..4 {
        students.push(author.follower("Lakes").await);
    }
    students[0].ok("delete_record", json!({"table_name": "Lakes", "record_id": 1})).await;
    students[1].ok("delete_table", json!({"table_name": "Lakes"})).await;

    let trial = author.upload(json!({"name": "Lakes", "dry_run": true}), "lake\nComo\n").await;
    assert_eq!(trial.cost().write_units, 0.0);
    let (trial, followers) = (trial.ok(), json!({"count": 2, "at_least": false}));
    assert_eq!(trial["preview"]["followers"], followers);
    assert_eq!(trial["preview"]["diff"]["columns_removed"], json!(["depth"]));
    assert_eq!(author.dataset("Lakes").await["followers"], followers);

    author.stack.publish("Lakes", "sea\nAral\n").await;
    let late = author
        .upload(json!({"name": "Lakes", "if_version": trial["version"]}), "lake\nComo\n")
        .await;
    assert_eq!(late.error_type(), "EDIT_CONFLICT");
}

#[tokio::test]
async fn publishes_at_once_each_get_a_version() {
    let author = Author::start().await;
    let files = [1, 2, 3, 3].map(|cell| format!("n\n{cell}\n"));
    let replies =
        futures::future::join_all(files.iter().map(|file| author.stack.publish("N", file))).await;
    let updates = replies.iter().filter(|reply| reply["outcome"] == "updated").count();
    assert!(updates >= 3);
    assert_eq!(author.dataset("N").await["version"], updates);
    let older = author.client.ok("get_dataset", json!({"name": "N", "before": 3})).await;
    assert_eq!(each(&older["versions"], "number"), json!([2, 1]));
    author.stack.assert_sound().await;
}

#[tokio::test]
async fn what_is_not_there_is_refused_by_name() {
    let author = Author::start().await;
    author.stack.publish("Lakes", LAKES).await;
    let before = author.client.ok("list_datasets", json!({})).await;
    for (route, params, error) in [
        ("get_dataset", json!({"name": "Seas"}), "DATASET_NOT_FOUND"),
        ("diff_dataset", json!({"name": "Seas"}), "DATASET_NOT_FOUND"),
        ("refresh_dataset", json!({"name": "Seas"}), "DATASET_NOT_FOUND"),
        ("change_dataset", json!({"name": "Seas", "action": "retire"}), "DATASET_NOT_FOUND"),
        ("change_dataset", json!({"name": "Seas", "action": "remove_source"}), "DATASET_NOT_FOUND"),
        ("change_dataset", json!({"name": "Lakes", "action": "rollback"}), "VERSION_NOT_FOUND"),
        (
            "change_dataset",
            json!({"name": "Lakes", "action": "rollback", "version": u64::MAX}),
            "VERSION_NOT_FOUND",
        ),
        ("change_dataset", json!({"name": "Lakes", "action": "approve"}), "VERSION_NOT_FOUND"),
        ("change_dataset", json!({"name": "Lakes", "action": "delete"}), "BAD_REQUEST"),
        ("diff_dataset", json!({"name": "Lakes", "from": 2}), "VERSION_NOT_FOUND"),
        ("diff_dataset", json!({"name": "Lakes", "to": "draft"}), "VERSION_NOT_FOUND"),
        ("diff_dataset", json!({"name": "Lakes", "to": "latest"}), "BAD_REQUEST"),
        ("diff_dataset", json!({"name": "Lakes", "key": "sea"}), "BAD_REQUEST"),
        ("refresh_dataset", json!({"name": "Lakes"}), "BAD_REQUEST"),
    ] {
        assert_eq!(author.client.refused(route, params.clone()).await, error, "{route} {params}");
    }
    assert_eq!(author.client.ok("list_datasets", json!({})).await, before);
}

#[tokio::test]
async fn an_upload_may_be_json_and_csv_may_start_with_a_bracket() {
    let author = Author::start().await;
    for (file, column) in
        [(r#" [{"a": 1}]"#, "a"), ("[kg],b\n1,2\n", "[kg]"), ("<5,b\n1,2\n", "<5")]
    {
        author.stack.publish("Sizes", file).await;
        assert_eq!(author.column("Sizes", column).await, json!([1]), "{file}");
    }
}
