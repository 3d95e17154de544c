//! App Lab's data browser shows only a few types of failure for each action.

use datablock_model::limits::{MAX_COLUMNS, MAX_RECORD_BYTES, MAX_ROWS};
use datablock_tests::{Answer, Stack};
use serde_json::json;

use super::send_body;

#[track_caller]
fn assert_shown(answer: &Answer, status: u16, kind: &str, reason: &str) {
    assert_eq!((answer.status, &*answer.error_type(), &*answer.reason()), (status, kind, reason));
}

#[tokio::test]
async fn a_refused_import_is_shown_and_keeps_its_reason() {
    let owner = Stack::start().await.project().await;
    let header = |columns| (0..columns).map(|n| format!("c{n}")).collect::<Vec<_>>().join(",");
    for (csv, status, reason) in [
        (header(MAX_COLUMNS + 1), 400, "MAX_COLUMNS_EXCEEDED"),
        (header(20_000), 400, "MAX_COLUMNS_EXCEEDED"),
        ("x".repeat(7 << 20), 413, "BODY_TOO_LARGE"),
        ("a\n".repeat(MAX_ROWS as usize + 2), 400, "MAX_ROWS_EXCEEDED"),
        (format!("a\n{}", "x".repeat(MAX_RECORD_BYTES)), 400, "MAX_RECORD_LENGTH_EXCEEDED"),
        ("a\n\"open".to_owned(), 400, "IMPORT_FAILED"),
    ] {
        let import = json!({"table_name": "t", "table_data_csv": csv});
        assert_shown(&owner.call("import_csv", import).await, status, "IMPORT_FAILED", reason);
    }
    let halved = send_body(&owner, "import_csv", r#"{"table_name":"t","table_data_csv":"\ud83d"}"#);
    assert_shown(&halved.await, 400, "IMPORT_FAILED", "BAD_REQUEST");
    assert_eq!(owner.ok("project_has_data", json!({})).await, false);
}

#[tokio::test]
async fn a_refused_conversion_is_shown() {
    let owner = Stack::start().await.project().await;
    let full =
        json!({"n": 1, "text": "x".repeat(MAX_RECORD_BYTES - r#"{"id":1,"n":1,"text":""}"#.len())});
    owner.ok("create_record", json!({"table_name": "t", "record_json": full})).await;
    for (column, reason) in [("id", "BAD_REQUEST"), ("n", "MAX_RECORD_LENGTH_EXCEEDED")] {
        let params = json!({"table_name": "t", "column_name": column, "column_type": "string"});
        let answer = owner.call("coerce_column", params).await;
        assert_shown(&answer, 400, "CANNOT_CONVERT_COLUMN_TYPE", reason);
    }
}

#[tokio::test]
async fn a_refused_table_name_is_shown() {
    let owner = Stack::start().await.project().await;
    let halved = send_body(&owner, "create_table", r#"{"table_name": "\ud83d"}"#).await;
    assert_shown(&halved, 400, "TABLE_NAME_INVALID", "BAD_REQUEST");
    let endless = owner.call("create_table", json!({"table_name": "t".repeat(2 << 20)})).await;
    assert_shown(&endless, 413, "TABLE_NAME_INVALID", "BODY_TOO_LARGE");
}

#[tokio::test]
async fn a_refusal_that_is_not_about_the_file_keeps_its_type() {
    let visitor = Stack::start().await.project().await.anonymous();
    assert_shown(&visitor.call("import_csv", json!({})).await, 401, "UNAUTHORIZED", "UNAUTHORIZED");
}
