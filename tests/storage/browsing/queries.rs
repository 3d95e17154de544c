use datablock_functions::http::Role;

use super::*;

/// A table `t` of ten columns that do not compress.
async fn project_with_noise(rows: usize, cell_chars: usize) -> Client {
    let mut random = fastrand::Rng::with_seed(1);
    let mut cell = || (0..cell_chars).map(|_| random.alphabetic()).collect::<String>();
    let lines: Vec<_> = (0..rows).map(|_| [(); 10].map(|()| cell()).join(",")).collect();
    let client = Stack::start().await.project().await;
    import(&client, &format!("a,b,c,d,e,f,g,h,i,j\n{}", lines.join("\n"))).await;
    client
}

#[tokio::test]
async fn equality_is_strict_and_a_mixed_column_is_text_with_its_blanks_last() {
    let cells = json!([{"v": 10}, {"v": "10"}, {"v": null}, {}, {"v": 9}, {"v": "Éa \"B\""}, {"v": "a"}, {"v": true}, {"v": "B"}]);
    let client = project_with(cells).await.anonymous();
    for (condition, expected) in [
        (json!(["v", "=", 10.0]), vec![1]),
        (json!(["v", "=", "10"]), vec![2]),
        (json!(["v", "=", "b"]), vec![]),
        (json!(["v", "=", null]), vec![3]),
        (json!(["v", "!=", 10]), vec![2, 3, 4, 5, 6, 7, 8, 9]),
        (json!(["v", "<", "9"]), vec![1, 2]),
        (json!(["v", "in", [10, null, "b"]]), vec![1, 3]),
        (json!(["v", ">", "a"]), vec![6, 8, 9]),
        (json!(["id", ">=", 8]), vec![8, 9]),
        (json!(["v", "contains", "éA \""]), vec![6]),
        (json!(["v", "contains", 1]), vec![1, 2]),
    ] {
        assert_eq!(matching(&client, json!({"where": [condition]})).await, expected, "{condition}");
    }
    assert_eq!(matching(&client, json!({"order_by": "v"})).await, [1, 2, 5, 7, 9, 6, 8, 3, 4]);
    assert_eq!(
        matching(&client, json!({"order_by": "v", "descending": true})).await,
        [8, 6, 9, 7, 5, 1, 2, 3, 4]
    );
}

#[tokio::test]
async fn a_search_needs_every_word_in_the_chosen_columns() {
    let client = project_with(
        json!([{"a": "Red fox", "b": "den"}, {"a": "red", "b": "Fox"}, {"a": "red", "b": "den"}]),
    )
    .await;
    assert_eq!(matching(&client, json!({"search": " FOX red"})).await, [1, 2]);
    assert_eq!(matching(&client, json!({"search": "fox", "columns": ["a"]})).await, [1]);
    assert_eq!(matching(&client, json!({"distinct": true, "columns": ["a"]})).await, [1, 2]);
    assert_eq!(matching(&client, json!({"distinct": true})).await, [1, 2, 3]);

    let query = json!({"columns": ["b"], "where": [["a", "=", "red"]], "order_by": "b"});
    let records = json!([{"id": 3, "b": "den"}, {"id": 2, "b": "Fox"}]);
    let text = json!({"type": "text", "blank": 0, "left_out": 0});
    let page = json!({"records": records, "columns": ["id", "b"], "total": 2, "cursor": null, "readings": {"a": text, "b": text}});
    assert_eq!(client.ok("query_records", on_t(query)).await, page);
}

#[tokio::test]
async fn bad_questions_are_refused() {
    let client = project_with_column([1, 1000]).await;
    for (action, params) in [
        ("query_records", json!({"limit": 0})),
        ("query_records", json!({"limit": 20_001})),
        ("query_records", json!({"cursor": "nonsense"})),
        ("query_records", json!({"where": [["v", "like", 1]]})),
        ("query_records", json!({"where": vec![json!(["v", "=", 1]); 33]})),
        ("query_records", json!({"search": "a ".repeat(33)})),
        ("get_changes", json!({"cursor": "nonsense"})),
        ("draw_chart", json!({"kind": "pie", "x": "v"})),
        ("draw_chart", json!({"kind": "bar", "x": "absent"})),
        ("draw_chart", json!({"kind": "scatter", "x": "v"})),
        ("draw_chart", json!({"kind": "histogram", "x": "v", "bucket_size": 1})),
        ("draw_chart", json!({"kind": "histogram", "x": "v", "bucket_size": -5})),
    ] {
        assert_eq!(client.refused(action, on_t(params.clone())).await, "BAD_REQUEST", "{params}");
    }
    let bar = on_t(json!({"kind": "bar", "x": "v"}));
    assert_eq!(client.anonymous().refused("draw_chart", bar.clone()).await, "UNAUTHORIZED");
    client.acting_as(Role::Viewer).ok("draw_chart", bar).await;
}

#[tokio::test]
async fn paging_never_skips_or_repeats_an_unchanged_row() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let cells =
            [json!(1), json!(2.5), json!("a"), json!("A"), json!(""), json!(null), json!(true)];
        let client =
            project_with_column((0..60).map(|_| cells[random.usize(..cells.len())].clone())).await;
        let mut query = json!({"order_by": "v", "descending": seed % 2 == 0});
        let mut unchanged = matching(&client, query.clone()).await;
        let mut seen = Vec::new();
        query["limit"] = 7.into();
        loop {
            let page = client.ok("query_records", on_t(query.clone())).await;
            seen.extend(ids(&page));
            if page["cursor"].is_null() {
                break;
            }
            query["cursor"] = page["cursor"].clone();
            let action = ["create_record", "update_record", "delete_record"][random.usize(..3)];
            // The row that the cursor names is the likeliest to upset it.
            let last = unchanged.iter().position(|id| Some(id) == seen.last());
            let id = unchanged
                .remove(last.filter(|_| random.bool()).unwrap_or(random.usize(..unchanged.len())));
            write(&client, action, id, cells[random.usize(..cells.len())].clone()).await;
        }
        seen.retain(|id| unchanged.contains(id));
        assert_eq!(seen, unchanged, "seed {seed}");
    }
}

#[tokio::test]
async fn a_cursor_outlives_a_library_tables_first_write_but_not_an_import() {
    let stack = Stack::start().await;
    stack.publish("t", "v\n1\n2\n3").await;
    // The second project is answered from what the first left in the cache.
    for client in [stack.project().await, stack.project().await] {
        client.ok("add_shared_table", on_t(json!({}))).await;
        let first = client.ok("query_records", on_t(json!({"limit": 1}))).await;
        let next = json!({"cursor": first["cursor"]});
        write(&client, "update_record", 1, 0).await;
        assert_eq!(matching(&client, next.clone()).await, [2, 3]);
        import(&client, "v\n4\n5").await;
        assert_eq!(client.refused("query_records", on_t(next)).await, "STALE_CURSOR");
        assert_eq!(matching(&client, json!({"is_shared_table": true})).await, [1, 2, 3]);
    }
}

#[tokio::test]
async fn a_query_and_a_chart_spend_capacity_only_on_the_columns_that_they_need() {
    let client = project_with_noise(500, 100).await;
    let units =
        async |action, params| client.cold().call(action, on_t(params)).await.cost().read_units;
    let whole = units("query_records", json!({})).await;
    assert!(units("query_records", json!({"columns": ["a"], "order_by": "b"})).await < whole / 3.0);
    assert!(units("draw_chart", json!({"kind": "bar", "x": "a"})).await < whole / 5.0);
}

#[tokio::test]
async fn pages_of_large_records_are_cut_short_and_join_into_the_export() {
    let client = project_with_noise(600, 390).await;
    let mut query = on_t(json!({"limit": 20_000, "format": "csv"}));
    let first = client.ok("query_records", query.clone()).await;
    query["cursor"] = first["cursor"].clone();
    let second = client.ok("query_records", query).await;
    assert!(first["cursor"].is_string() && second["cursor"].is_null());
    let joined = [first, second].map(|page| page["csv"].as_str().unwrap().to_owned()).concat();
    assert!(joined == client.call("export_csv", on_t(json!({}))).await.text());
}
