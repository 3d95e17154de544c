//! What the pages are told, so that they need not guess.

use datablock_functions::http::Role;

use super::*;

#[tokio::test]
async fn a_caller_is_told_its_role() {
    let owner = Stack::start().await.project().await;
    assert_eq!(owner.ok("get_role", json!({})).await, json!({"role": "owner"}));
    let viewer = owner.acting_as(Role::Viewer);
    assert_eq!(viewer.ok("get_role", json!({})).await, json!({"role": "viewer"}));
    assert_eq!(owner.anonymous().call("get_role", json!({})).await.status, 401);
}

#[tokio::test]
async fn a_bulk_action_names_the_undo_point_that_it_left() {
    let client = Stack::start().await.project().await;
    let params = on_t(json!({
        "table_data_csv": "a,b\n1,2\n", "column_name": "b", "column_type": "string",
        "old_column_name": "a", "new_column_name": "c",
    }));
    let first = client.call("import_csv", params.clone()).await;
    assert_eq!((first.ok(), first.header("undo-point")), (json!(true), None));

    let before = client.ok("read_records", on_t(json!({}))).await;
    for route in [
        "import_csv",
        "rename_column",
        "coerce_column",
        "delete_column",
        "clear_table",
        "delete_table",
        "clear_all_data",
    ] {
        let done = client.call(route, params.clone()).await;
        let (id, newest) =
            (done.header("undo-point").unwrap(), client.ok("get_undo_points", json!({})).await);
        assert_eq!([&newest[0]["id"], &newest[0]["action"]], [id, route]);
        client.ok("undo", json!({"id": id})).await;
        assert_eq!(client.ok("read_records", on_t(json!({}))).await, before, "{route}");
    }
}
