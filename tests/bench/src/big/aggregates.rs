//! A group-by over two columns, against DuckDB on the same data in Parquet, on one thread.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use datablock_functions::api::queries::AGGREGATE_RECORDS;
use datablock_tests::Client;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::context::Context;
use crate::report::{number, times};
use crate::results::Results;
use crate::server;

const RUNS: usize = 9;
const MOST_SLOWDOWN: f64 = 3.0;

/// Like ours, its first run only warms it.
const DUCKDB: &str = r#"
import duckdb, json, os, statistics, sys, time
csv, measures, runs = sys.argv[1:]
database = duckdb.connect()
if not os.path.exists(csv + ".parquet"):
    database.execute(f"COPY (FROM '{csv}') TO '{csv}.parquet'")
database.execute("SET threads = 1")
query = f"SELECT region, category, {measures} FROM '{csv}.parquet' GROUP BY ALL ORDER BY 1, 2"
seconds = []
for _ in range(1 + int(runs)):
    start = time.perf_counter()
    rows = database.execute(query).fetchall()
    seconds.append(time.perf_counter() - start)
print(json.dumps([statistics.median(seconds[1:]), rows]))"#;

pub(super) async fn compare(
    context: &Context,
    client: &Client,
    csv: &Path,
    results: &mut Results,
) -> Result<()> {
    let cases = [
        (
            "count, sum and mean",
            json!([["count"], ["sum", "amount"], ["mean", "amount"]]),
            "count(*), sum(amount), avg(amount)",
        ),
        (
            "min, max, median and distinct",
            json!([
                ["min", "amount"],
                ["max", "amount"],
                ["median", "amount"],
                ["distinct", "rating"]
            ]),
            "min(amount), max(amount), median(amount), count(DISTINCT rating)",
        ),
    ];
    let (server, url) = server::start(&context.binary, client).await?;
    let http = reqwest::Client::builder().no_proxy().build()?;
    let mut cold_seconds = 0.0_f64;
    for (what, measures, sql) in cases {
        let params =
            json!({"table_name": "t", "measures": measures, "group_by": ["region", "category"]});
        let (mut seconds, mut reply) = (Vec::new(), Value::Null);
        for run in 0..=RUNS {
            // The spaces make each a request of its own, whose reply is not cached.
            let (parts, mut body) = client.request("aggregate_records", &params).into_parts();
            body.extend(b" ".repeat(run));
            let (request, began) = (
                http.post(format!("{url}{}", parts.uri)).headers(parts.headers).body(body),
                Instant::now(),
            );
            let bytes = request.send().await?.error_for_status()?.bytes().await?;
            seconds.push(began.elapsed().as_secs_f64());
            reply = serde_json::from_slice(&bytes)?;
        }
        cold_seconds = cold_seconds.max(seconds.remove(0));
        seconds.sort_by(f64::total_cmp);
        let (ours, (theirs, rows)) = (seconds[RUNS / 2], ask_duckdb(csv, sql).await?);
        check_same(&reply, &rows)?;
        let measured = format!(
            "{} ({} ms against {})",
            times(ours, theirs),
            number(1e3 * ours),
            number(1e3 * theirs)
        );
        results.add(
            &format!("1,000 groups' {what}, warm"),
            measured,
            "DuckDB's answer, within 3× its time",
            ours <= MOST_SLOWDOWN * theirs,
        );
    }
    let (megabytes, given) =
        (server::usage(&server)?.0, f64::from(AGGREGATE_RECORDS.route.memory as u32));
    let measured = format!("{} MB, and {} s when cold", number(megabytes), number(cold_seconds));
    results.add(
        "The function that answered those",
        measured,
        &format!("Its {} MB", number(given)),
        megabytes < given,
    );
    Ok(())
}

async fn ask_duckdb(csv: &Path, measures: &str) -> Result<(f64, Vec<Vec<Value>>)> {
    let output = Command::new("python3")
        .args(["-c", DUCKDB])
        .arg(csv)
        .args([measures, &RUNS.to_string()])
        .output()
        .await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Sums of doubles may differ in their last digits, by the order in which they are added.
fn check_same(reply: &Value, rows: &[Vec<Value>]) -> Result<()> {
    let groups = reply["groups"].as_array().context("There are no groups")?;
    ensure!(groups.len() == rows.len(), "{} groups, and DuckDB has {}", groups.len(), rows.len());
    for (group, row) in groups.iter().zip(rows) {
        let ours = Vec::from_iter(
            ["key", "values"].iter().filter_map(|part| group[part].as_array()).flatten(),
        );
        let agrees = |(ours, theirs): (&&Value, &Value)| match ours.as_f64().zip(theirs.as_f64()) {
            Some((ours, theirs)) => (ours - theirs).abs() <= 1e-12 * theirs.abs(),
            None => *ours == theirs,
        };
        ensure!(
            ours.len() == row.len() && ours.iter().zip(row).all(agrees),
            "{group}, and DuckDB has {row:?}"
        );
    }
    Ok(())
}
