//! Cleaning a table through its routes. The steps themselves are tested beside their code.

use super::*;

async fn survey() -> Client {
    project_with(json!([
        {"pet": "dog", "age": 3}, {"pet": "Dog ", "age": 5, "junk": null}, {"pet": "cat", "age": 5}, {"pet": "cat", "age": 5},
    ]))
    .await
}

async fn contents(client: &Client) -> [Value; 2] {
    let table = || on_t(json!({}));
    [client.ok("get_columns_for_table", table()).await, client.ok("read_records", table()).await]
}

/// Gives the point that it left.
async fn undo(client: &Client, point: &str) -> String {
    client.call("undo", json!({"id": point})).await.header("undo-point").unwrap().to_owned()
}

#[tokio::test]
async fn each_step_does_what_its_preview_said_and_is_undone_and_redone_as_one() {
    let client = survey().await;
    let before = contents(&client).await;
    for step in [
        json!({"op": "delete_rows"}),
        json!({"op": "remove_duplicates"}),
        json!({"op": "remove_empty_columns"}),
        json!({"op": "replace", "find": "DOG", "with": "wolf"}),
        json!({"op": "trim"}),
        json!({"op": "change_case", "column": "pet", "case": "upper"}),
        json!({"op": "merge", "column": "pet", "groups": [{"values": ["Dog "], "into": "dog"}]}),
        json!({"op": "calculate", "name": "months", "formula": "age * 12"}),
    ] {
        let params = on_t(json!({"step": step}));
        let preview = client.ok("preview_cleaning", params.clone()).await;
        assert_eq!(contents(&client).await, before, "{step}");
        let answer = client.call("clean_table", params).await;
        let after = contents(&client.cold()).await;
        assert!(answer.ok() == preview && after != before, "{step}");

        let undone = undo(&client, answer.header("undo-point").unwrap()).await;
        assert_eq!(contents(&client).await, before, "{step}");
        let redone = undo(&client, &undone).await;
        assert_eq!(contents(&client).await, after, "{step}");
        undo(&client, &redone).await;
    }
    client.stack.assert_sound().await;
}

#[tokio::test]
async fn undoing_a_deletion_keeps_what_was_written_since() {
    let client = survey().await;
    assert_eq!(client.refused("delete_records", on_t(json!({}))).await, "BAD_REQUEST");
    let nothing = client.call("delete_records", on_t(json!({"where": [["age", ">", 9]]}))).await;
    assert_eq!((nothing.ok(), nothing.header("undo-point")), (json!({"deleted": 0}), None));
    let answer = client
        .call("delete_records", on_t(json!({"where": [["age", "=", 5]], "search": "cat"})))
        .await;
    assert_eq!(answer.ok(), json!({"deleted": 2}));
    assert_eq!(
        client.ok("create_record", on_t(json!({"record_json": {"pet": "fish"}}))).await["id"],
        5
    );
    undo(&client, answer.header("undo-point").unwrap()).await;
    let pets = client.ok("get_column", on_t(json!({"column_name": "pet"}))).await;
    assert_eq!(pets, json!(["dog", "Dog ", "cat", "cat", "fish"]));
}

#[tokio::test]
async fn is_finds_the_rows_that_a_person_means() {
    for (cells, value, ids) in [
        (json!(["K", "10", "9", 10]), json!("10"), vec![2, 4]),
        (json!(["MALE", "FEMALE", " Male", null]), json!("male"), vec![1, 3]),
        (json!(["São  Paulo", "Rio"]), json!("sao paulo"), vec![1]),
        (json!([1000, "1,000", 1000.5, "1000.0"]), json!("1,000"), vec![1, 2, 4]),
        (json!(["2024-05-08", "5/8/2024", "2024-05-09"]), json!("May 8, 2024"), vec![1, 2]),
    ] {
        let client = project_with_column(cells.as_array().unwrap().clone()).await;
        assert_eq!(matching(&client, json!({"where": [["v", "is", value]]})).await, ids, "{value}");
        let others = matching(&client, json!({"where": [["v", "is not", value]]})).await;
        assert_eq!(others.len() + ids.len(), cells.as_array().unwrap().len());
    }
}

#[tokio::test]
async fn values_are_listed_by_their_spelling_with_their_counts() {
    let client = project_with_column(
        json!(["Tue", "Mon", "mon", "", "Tue", null, "Fri"]).as_array().unwrap().clone(),
    )
    .await;
    let counted = [("mon", 1), ("Mon", 1), ("Tue", 2), ("Fri", 1)]
        .map(|(value, count)| json!({"value": value, "count": count}));
    assert_eq!(
        client.ok("list_values", on_t(json!({"column_name": "v"}))).await,
        json!({"values": counted, "total": 4})
    );
}

#[tokio::test]
async fn a_patch_takes_a_cell_away() {
    let client = survey().await;
    let patch = json!({"op": "patch", "table_name": "t", "id": 1, "unset": ["age"]});
    assert_eq!(
        client.ok("write_batch", json!({"writes": [patch]})).await["results"][0],
        json!({"id": 1, "pet": "dog"})
    );
}

#[tokio::test]
async fn an_edited_library_table_says_so_and_can_follow_again() {
    let client = Stack::start().await.project().await;
    let table = || on_t(json!({}));
    client.ok("create_table", table()).await;
    assert_eq!(client.ok("get_following", table()).await, json!(null));
    assert_eq!(client.refused("follow_dataset", table()).await, "DATASET_NOT_FOUND");
    client.stack.publish("t", "v\n1\n").await;
    client.ok("follow_dataset", table()).await;
    assert_eq!(client.ok("get_following", table()).await, true);

    client.ok("update_record", on_t(json!({"record_id": 1, "record_json": {"v": 7}}))).await;
    assert_eq!(client.ok("get_following", table()).await, false);
    let answer = client.call("follow_dataset", table()).await;
    client.stack.publish("t", "v\n2\n").await;
    assert_eq!(contents(&client).await[1], json!([{"id": 1, "v": 2}]));
    undo(&client, answer.header("undo-point").unwrap()).await;
    assert_eq!(contents(&client).await[1], json!([{"id": 1, "v": 7}]));
    client.stack.assert_sound().await;
}
