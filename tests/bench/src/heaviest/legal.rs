//! Each route's heaviest legal request.

use anyhow::Result;
use datablock_files::File;
use datablock_library::{Library, OnLoss, Upload};
use datablock_model::limits::{MAX_KEYS, MAX_NAME_CHARS, MAX_ROWS};
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::data::{self, RECORD_BYTES};
use super::process::{Body, Runner, gzip};

const ROWS: usize = MAX_ROWS as usize;

/// Gives a project with a full, wide table, for further use.
pub(super) async fn send_all(run: &mut Runner<'_>, stack: &Stack) -> Result<Client> {
    small_requests(run, stack).await?;
    keys(run, stack).await?;
    long_cells(run, stack).await?;
    uploads(run, stack).await?;
    library(run, stack).await?;
    history(run, stack).await?;
    wide_table(run, stack).await
}

async fn small_requests(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let (project, name) = (stack.project().await, "😀".repeat(MAX_NAME_CHARS));
    let record = Value::from_iter((0..400).map(|n| (format!("c{n}"), 1)));
    let params = json!({
        "key": name, "value": 1, "table_name": name, "record_id": 1, "record_json": record,
        "column_name": name,
    });
    let routes = [
        "set_key_value",
        "increment_key_value",
        "get_key_value",
        "delete_key_value",
        "create_table",
        "create_record",
        "update_record",
        "delete_record",
        "add_column",
        "get_columns_for_table",
        "get_following",
        "get_table_names",
        "get_role",
        "project_has_data",
        "clear_table",
        "delete_table",
        "get_undo_points",
        "get_access",
        "get_socket_url",
        "browser_page",
        "datasets_page",
        "client_script",
        "asset",
        "get_openapi",
        "register_project",
        "assign_project",
        "get_project",
    ];
    for route in routes {
        run.legal(&project, route, "the longest names", params.clone()).await?;
    }
    let value = json!({"key": name, "value": data::nested_lists(4_000).parse::<Value>()?});
    run.legal(&project, "set_key_value", "4 KB of nested lists", value).await?;
    let parties = json!({"default": {"read": vec!["anyone"; 20_000]}});
    run.legal(&project, "set_access", "a long list", parties).await?;
    run.legal(&project, "erase_project", "any project", json!({})).await?;
    // Otherwise each server would sweep it while it is measured.
    stack.store.sweep().await?;
    Ok(())
}

async fn keys(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let pairs = |bytes| Value::from_iter((0..MAX_KEYS).map(|n| (n.to_string(), "x".repeat(bytes))));
    let params = json!({"key_values_json": pairs(1_200)});
    run.legal(&stack.project().await, "populate_key_values", "20,000 keys, 24 MB", params).await?;

    let (full, value) = (stack.project().await, json!("x".repeat(RECORD_BYTES)).to_string());
    let pairs = (0..MAX_KEYS).map(|n| (n.to_string(), value.as_str())).collect();
    full.project().keys().populate(&pairs).await?;
    run.legal(&full, "get_key_values", "20,000 keys of 4 KB", json!({})).await?;
    run.legal(&full, "clear_all_data", "20,000 keys of 4 KB", json!({})).await
}

async fn long_cells(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let project = data::long(stack, MAX_ROWS).await?;
    let last = data::long_cell(0).replace("00000", "99999");
    let ranges = vec![json!(["a", "<", last]); 32];
    let words = vec![format!("{}x", "é".repeat(500)); 32].join(" ");
    let everywhere = vec![json!(["a", "contains", "0"]); 32];
    for (route, about, mut params) in [
        (
            "query_records",
            "32 ranges and a sort, on 4 KB cells",
            json!({"where": ranges, "order_by": "a", "limit": ROWS}),
        ),
        (
            "query_records",
            "32 `contains` and 32 words, on 4 KB cells",
            json!({"where": everywhere, "search": words}),
        ),
        (
            "draw_chart",
            "a cross tab of 4 KB cells",
            json!({"where": ranges, "kind": "cross_tab", "x": "a", "y": "a"}),
        ),
        ("get_column", "4 KB cells", json!({"column_name": "a"})),
        ("list_values", "4 KB cells", json!({"column_name": "a"})),
        ("get_record", "4 KB cells", json!({"record_id": 1})),
        (
            "aggregate_records",
            "32 distinct counts of 4 KB cells",
            json!({"measures": vec![["distinct", "a"]; 32]}),
        ),
    ] {
        params["table_name"] = "t".into();
        run.legal(&project, route, about, params).await?;
    }
    let query = json!({"query": "{ t(order_by: a, limit: 20000) { records { id } } }"});
    let project = data::long(stack, 16_000).await?;
    run.legal(&project, "graphql", "a sort of 64 MB", query).await?;
    let sorts = String::from_iter((0..900).map(|n| format!("t{n}: t(order_by: a) {{ total }} ")));
    run.legal(&project, "graphql", "900 sorts of 64 MB", json!({"query": format!("{{ {sorts} }}")}))
        .await
}

async fn uploads(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let project = stack.project().await;
    let file = json!({"table_name": "t", "table_data_csv": data::dense_csv(ROWS, 1)});
    for route in ["preview_csv", "import_csv"] {
        run.legal(&project, route, "11.6 million cells", file.clone()).await?;
    }
    let long_cells = String::from_iter((0..MAX_ROWS).map(|n| data::long_cell(n) + "\n"));
    let packed = gzip(format!("a\n{long_cells}").as_bytes())?;
    for route in ["preview_file", "import_file"] {
        for (about, file) in [
            ("11.6 million cells", Body::Text(data::dense_csv(ROWS, 1))),
            ("a gzip of 80 MB", Body::File(packed.clone())),
        ] {
            run.send(&project, (route, about, true), json!({"table_name": "t"}), file).await?;
        }
    }
    let csv = format!("a,b\n{}\n{}", ",".repeat(5_000_000), "1,2\n".repeat(30));
    let file = json!({"table_name": "t", "table_data_csv": csv});
    run.legal(&project, "import_csv", "a row of 5 million commas", file).await?;

    let tables = data::ten_tables();
    for (route, parameter) in [("populate_tables", "tables_json"), ("import_nested", "tables")] {
        let params = json!({parameter: tables});
        run.legal(&stack.project().await, route, "10 full tables", params).await?;
    }
    let leaves = json!({"t": vec![json!({"a": "x".repeat(1_200)}); ROWS - 31]});
    let deep = (0..31).fold(leaves, |inner, _| json!({"t": [inner]}));
    run.legal(
        &stack.project().await,
        "import_nested",
        "24 MB, 32 levels down",
        json!({"tables": deep}),
    )
    .await
}

async fn library(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let (author, about) = (stack.project().await, "11.6 million cells");
    let first = data::dense_csv(ROWS, 1);
    Library::of(&stack.store)
        .dataset("d")
        .upload(
            Upload { file: File::of(first.as_bytes()), options: &Default::default() },
            &Default::default(),
            OnLoss::allow_if(true),
        )
        .await?;
    run.legal(&author, "add_shared_table", about, json!({"table_name": "d"})).await?;
    author.ok("delete_record", json!({"table_name": "d", "record_id": 1})).await;
    run.legal(&author, "follow_dataset", about, json!({"table_name": "d"})).await?;
    for (about, dry_run) in [("a dry run of 11.6 million cells", true), (about, false)] {
        let params = json!({"name": "d", "dry_run": dry_run, "allow_loss": true});
        let file = Body::Text(data::dense_csv(ROWS, 2));
        run.send(&author, ("publish_dataset", about, true), params, file).await?;
    }
    let params =
        json!({"name": "d", "search": "1", "distinct": true, "order_by": "aa", "limit": ROWS});
    for route in ["get_dataset", "diff_dataset", "query_dataset"] {
        run.legal(&author, route, about, params.clone()).await?;
    }
    let rollback = json!({"name": "d", "action": "rollback", "allow_loss": true});
    run.legal(&author, "change_dataset", about, rollback).await?;

    let (manifest, about) = (data::manifest(22_000), "a manifest of 380 KB");
    run.legal(&author, "set_library_manifest", about, json!({"library_manifest": manifest}))
        .await?;
    let listed = stack.librarian().ok("list_datasets", json!({})).await;
    let edit = json!({"manifest": manifest, "revision": listed["manifest_revision"]});
    run.legal(&author, "edit_manifest", about, edit).await?;
    for route in ["get_library_manifest", "list_datasets"] {
        run.legal(&author, route, about, json!({"with_ages": true})).await?;
    }

    // The first check leaves it not due, so that no server's own schedule checks it.
    let source = json!({"urls": [changing_source().await?], "every": "1d"});
    let live = json!({"name": "live", "action": "set_source", "source": source});
    stack.librarian().ok("change_dataset", live).await;
    stack.librarian().ok("refresh_dataset", json!({"name": "live"})).await;
    run.legal(&author, "refresh_dataset", "a source of 16 MB", json!({"name": "live"})).await
}

/// The address of a server that gives another file of the largest size each time.
async fn changing_source() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(async move {
        for file in (0..2).map(|seed| data::dense_csv(14_000, seed)) {
            let (mut stream, _) = listener.accept().await?;
            let _ = stream.read(&mut [0; 4_096]).await?;
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", file.len());
            stream.write_all((head + &file).as_bytes()).await?;
        }
        std::io::Result::Ok(())
    });
    Ok(url)
}

async fn history(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let (project, about) = (data::wide(stack).await?, "20,000 deleted wide records");
    data::delete_every_record(&project).await?;
    for route in ["get_record_history", "restore_records"] {
        run.legal(&project, route, about, json!({"table_name": "t", "since": 0})).await?;
    }
    undo(run, &project, "of that restore").await
}

async fn wide_table(run: &mut Runner<'_>, stack: &Stack) -> Result<Client> {
    let (project, about) = (data::wide(stack).await?, "a wide table");
    let params = json!({
        "table_name": "t", "column_name": "aa", "old_column_name": "aa", "new_column_name": "zz",
        "column_type": "string", "search": "7", "order_by": "aa", "distinct": true,
        "kind": "line", "x": "aa", "y": "id",
    });
    let reads = [
        "get_column",
        "read_records",
        "export_csv",
        "query_records",
        "draw_chart",
        "get_changes",
        "preview_conversion",
    ];
    for route in reads.into_iter().chain(["rename_column"]) {
        run.legal(&project, route, about, params.clone()).await?;
    }
    undo(run, &project, "of that rename").await?;
    let from = json!({"from": project.channel.as_str()});
    run.legal(&stack.project().await, "copy_project", about, from).await?;
    let patch =
        |n: u64| json!({"op": "patch", "table_name": "t", "id": 400 * n, "set": {"aa": "1"}});
    let writes = json!({"writes": Vec::from_iter((1..=50).map(patch))});
    run.legal(&project, "write_batch", "50 patches all over a wide snapshot", writes).await?;
    let every_cell =
        json!({"table_name": "t", "step": {"op": "replace", "find": "0", "with": "1"}});
    for route in ["preview_cleaning", "clean_table"] {
        run.legal(&project, route, "a replacement all over a wide snapshot", every_cell.clone())
            .await?;
    }
    run.legal(
        &project,
        "delete_records",
        "one record of a wide snapshot",
        json!({"table_name": "t", "where": [["id", "=", 1]]}),
    )
    .await?;
    for route in ["pin_schema", "get_schema", "unpin_schema"] {
        run.legal(&project, route, "a wide table's snapshot", json!({})).await?;
    }
    for route in ["coerce_column", "delete_column"] {
        run.legal(&project, route, "a wide table's snapshot", params.clone()).await?;
    }
    Ok(project)
}

async fn undo(run: &mut Runner<'_>, project: &Client, about: &'static str) -> Result<()> {
    let points = project.ok("get_undo_points", json!({})).await;
    run.legal(project, "undo", about, json!({"id": points[0]["id"]})).await
}
