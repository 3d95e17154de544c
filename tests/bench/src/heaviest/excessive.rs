//! A request far past each limit.

use anyhow::Result;
use datablock_functions::api;
use datablock_functions::http::{Caller, Input};
use datablock_model::{Record, json};
use datablock_store::project::Origin;
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

use super::data::{self, RECORD_BYTES};
use super::process::{Body, Runner, gzip};

const MEGABYTE: usize = 1_000_000;

pub(super) async fn send_all(run: &mut Runner<'_>, stack: &Stack, wide: &Client) -> Result<()> {
    let project = stack.project().await;
    bodies(run, &project).await?;
    contents(run, &project).await?;
    queries(run, stack).await?;
    large_tables(run, stack, wide).await
}

/// These go to every route that takes a body.
async fn bodies(run: &mut Runner<'_>, project: &Client) -> Result<()> {
    // Gzip members can be joined.
    let endless = gzip(&vec![b' '; 1 << 20])?.repeat(4_000);
    let packed = |bytes| {
        let lists = data::nested_lists(bytes);
        gzip(format!(r#"{{"key":{0},"table_name":{0}}}"#, lists).as_bytes())
    };
    let (small, large) = (packed(MEGABYTE / 2)?, packed(12 * MEGABYTE)?);
    for route in
        api::routes().filter(|route| route.input != Input::Query && route.caller != Caller::Iam)
    {
        let lists = if route.input.is_upload() { &large } else { &small };
        for (about, body) in [
            ("4 GB once inflated", endless.clone()),
            ("a body of 100 MB", vec![0; 100 * MEGABYTE]),
            ("a body full of nested lists", lists.clone()),
        ] {
            // A file of JSON rows has a case of its own.
            if about.ends_with("lists") && route.input == Input::File {
                continue;
            }
            run.send(
                project,
                (route.name, about, false),
                json!({"name": "d", "table_name": "t"}),
                Body::Gzip(body),
            )
            .await?;
        }
    }
    Ok(())
}

async fn contents(run: &mut Runner<'_>, project: &Client) -> Result<()> {
    let lists = data::nested_lists(MEGABYTE);
    let fields =
        |count: usize| Vec::from_iter((0..count).map(|n| format!(r#""{n}":[]"#))).join(",");
    let object = |count| format!("{{{}}}", fields(count));
    let csv = |text: String| json!({"table_name": "t", "table_data_csv": text}).to_string();
    let text = |params: Value| params.to_string();
    let bottomless = format!("{}1{}", r#"{"a":"#.repeat(3_000_000), "}".repeat(3_000_000));
    let rows = format!("[{}]", vec!["{}"; 7_000_000].join(","));
    for (route, about, body) in [
        ("set_key_value", "a value of 1 MB of lists", text(json!({"key": "k", "value": lists}))),
        (
            "set_key_value",
            "a key of 1 MB",
            text(json!({"key": "k".repeat(MEGABYTE), "value": "1"})),
        ),
        ("create_table", "a name of 1 MB", text(json!({"table_name": "t".repeat(MEGABYTE)}))),
        (
            "create_record",
            "70,000 cells",
            text(json!({"table_name": "t", "record_json": object(70_000)})),
        ),
        ("populate_tables", "1.5 million tables", text(json!({"tables_json": object(1_500_000)}))),
        (
            "populate_tables",
            "7 million records",
            text(json!({"tables_json": format!(r#"{{"t":{rows}}}"#)})),
        ),
        (
            "populate_key_values",
            "1.5 million keys",
            text(json!({"key_values_json": object(1_500_000)})),
        ),
        ("import_nested", "3 million levels", format!(r#"{{"tables":{{"t":[{bottomless}]}}}}"#)),
        ("import_nested", "7 million nested records", format!(r#"{{"tables":{{"t":{rows}}}}}"#)),
        ("import_csv", "8 million rows", csv("a\n".repeat(8_000_000))),
        ("import_csv", "12 million columns", csv("a,".repeat(12_000_000))),
        ("import_csv", "a cell of 24 MB", csv(format!("a\n{}", "x".repeat(24 * MEGABYTE)))),
        ("publish_dataset", "7 million rows of JSON", rows.clone()),
        (
            "set_library_manifest",
            "a manifest of 1 MB of lists",
            text(json!({"library_manifest": lists})),
        ),
    ] {
        run.send(project, (route, about, false), json!({"name": "d"}), Body::Text(body)).await?;
    }
    let cells = format!("{}\n", vec!["1"; 1_000].join(",")).repeat(20_000);
    for (about, file) in [
        ("a gzip of 200 MB", gzip(&vec![b'a'; 200 * MEGABYTE])?),
        ("20 million cells", gzip(cells.as_bytes())?),
    ] {
        let params = json!({"table_name": "t"});
        run.send(project, ("import_file", about, false), params, Body::File(file)).await?;
    }
    let urls = Vec::from_iter((0..20_000).map(|n| format!("https://example.org/{n}")));
    let source =
        json!({"name": "d", "action": "set_source", "source": {"urls": urls, "every": "1d"}});
    run.excessive(project, "change_dataset", "20,000 addresses", source).await
}

async fn queries(run: &mut Runner<'_>, stack: &Stack) -> Result<()> {
    let project = stack.project().await;
    let header = Vec::from_iter((0..1_000).map(|n| format!("c{n:063}"))).join(",");
    project.ok("import_csv", json!({"table_name": "t", "table_data_csv": header})).await;
    let conditions = json!({"table_name": "t", "where": vec![json!(["a", "<", 1]); 20_000]});
    run.excessive(&project, "query_records", "20,000 conditions", conditions).await?;
    let select = |fields: String| format!("{{ t {{ records {{ {fields} }} }} }}");
    for (about, query) in [
        ("an unknown field of 60,000 characters", select("x".repeat(60_000))),
        ("900 unknown fields", select(String::from_iter((0..900).map(|n| format!("x{n:063} "))))),
        ("a query of 1 MB", select("id ".repeat(MEGABYTE / 3))),
        ("30,000 levels", format!("{}{}", "{".repeat(30_000), "}".repeat(30_000))),
    ] {
        run.excessive(&project, "graphql", about, json!({"query": query})).await?;
    }
    let (long, search) = (data::long(stack, 16_000).await?, r#"t(search: "x") { total }"#);
    let searches =
        format!("{{ {} }}", String::from_iter((0..900).map(|n| format!("t{n}: {search} "))));
    run.excessive(&long, "graphql", "900 searches of 64 MB", json!({"query": searches})).await?;
    let all = json!({"query": "{ t(limit: 20000) { records { a } } }"});
    run.excessive(&long, "graphql", "a result of 64 MB", all).await
}

async fn large_tables(run: &mut Runner<'_>, stack: &Stack, wide: &Client) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || String::from_iter((0..RECORD_BYTES - 8).map(|_| random.alphanumeric()));
    let project =
        data::written(stack, || Record::from_iter([("a", json::string(&noise()))])).await?;
    let rename = json!({"table_name": "t", "old_column_name": "a", "new_column_name": "b"});
    run.excessive(&project, "rename_column", "60 MB once compressed", rename).await?;
    let query = json!({"query": "{ t { records { a } } }"});
    run.excessive(&project, "graphql", "a column of 80 MB", query).await?;

    // A migrated record may be too large already, which takes reading the table to find out.
    let state = wide.project().state().await?;
    stack
        .store
        .db
        .write(state.update("SET #origin = :origin").with(":origin", Origin::Firebase))
        .await?;
    let update =
        json!({"table_name": "t", "record_id": 20_000, "record_json": {"ab": "x".repeat(100_000)}});
    run.excessive(wide, "update_record", "100 KB, in a migrated wide table", update).await
}
