//! What requests ask of the database, each on an instance that has served nothing.

use anyhow::{Result, ensure};
use datablock_dynamo::Cost;
use datablock_tests::Client;
use serde_json::{Value, json};

use super::data::time_of;
use crate::report::number;
use crate::results::Results;
use crate::series::Dataset;
use crate::side::{Design, Rig};

const RECORDS: usize = 100;
const WRITTEN_ROWS: usize = 20_000;

async fn cold(client: &Client, route: &str, mut params: Value) -> Result<(Value, Cost)> {
    params["table_name"] = "t".into();
    let answer = client.cold().call(route, params).await;
    ensure!(answer.status == 200, "{route}: {}", answer.text());
    Ok((answer.json(), answer.cost()))
}

pub(super) async fn of_a_page(
    rig: &Rig,
    client: &Client,
    rows: u64,
    results: &mut Results,
) -> Result<()> {
    let blocks = rig.stack.store.audit().stats().await?.facets["block"].items as f64;
    let (from, to) = (time_of(rows / 2), time_of(rows / 2 + 5_760));
    let pages = [
        ("A page of one day's `time`", json!([["time", ">=", from], ["time", "<", to]]), 5_760),
        ("A page of the later half, with its total", json!([["time", ">=", from]]), rows / 2),
    ];
    for (what, conditions, total) in pages {
        let before = rig.wire.blocks_named();
        let (page, cost) = cold(client, "query_records", json!({"where": conditions})).await?;
        ensure!(
            page["total"] == total && page["records"][0]["id"] == rows / 2 + 1,
            "{what} is wrong"
        );
        let read = (rig.wire.blocks_named() - before) as f64;
        let measured = format!(
            "{}% ({read} of {}), {} read units",
            number(100.0 * read / blocks),
            number(blocks),
            number(cost.read_units)
        );
        results.add(what, measured, "Under 2% of the blocks", read < 0.02 * blocks);
    }
    Ok(())
}

pub(super) async fn of_a_record(
    rig: &Rig,
    client: &Client,
    rows: u64,
    results: &mut Results,
) -> Result<()> {
    let (mut random, mut most) = (fastrand::Rng::with_seed(1), 0.0_f64);
    let (mut record, _) = cold(client, "get_record", json!({"record_id": 1})).await?;
    record.as_object_mut().map(|cells| cells.shift_remove("id"));
    let small = rig.stack.project().await;
    small.ok("populate_tables", json!({"tables_json": {"t": vec![&record; 10]}})).await;
    let mut writes = Vec::new();
    for (client, rows) in [(client, rows), (&small, 10)] {
        let mut units = Vec::new();
        for (route, id) in
            [("create_record", 0), ("update_record", rows / 2), ("delete_record", rows / 3)]
        {
            let (_, cost) =
                cold(client, route, json!({"record_id": id, "record_json": record})).await?;
            units.push([cost.read_units, cost.write_units]);
        }
        writes.push(units);
    }
    for id in std::iter::repeat_with(|| random.u64(1..=rows)).take(RECORDS) {
        let (record, cost) = cold(client, "get_record", json!({"record_id": id})).await?;
        ensure!(record["id"] == id, "Record {id} is wrong");
        most = most.max(cost.read_units);
    }
    results.add(
        "`get_record`, the dearest of 100",
        format!("{most} read units"),
        "At most 50",
        most <= 50.0,
    );
    let shown = |units: &[[f64; 2]]| {
        Vec::from_iter(units.iter().map(|[read, write]| format!("{read}+{write}"))).join(", ")
    };
    let target = format!("As on 10 rows: {}", shown(&writes[1]));
    results.add(
        "Create, update and delete, in read+write units",
        shown(&writes[0]),
        &target,
        writes[0] == writes[1],
    );
    Ok(())
}

pub(super) async fn after_a_fold(rig: &Rig, results: &mut Results) -> Result<()> {
    let dataset = Dataset::made_up(rig, WRITTEN_ROWS).await?;
    let (ours, baseline) = (rig.project(Design::Cold).await?, rig.project(Design::Baseline).await?);
    dataset.import(&baseline).await?;
    ours.call("create_table", json!({"table_name": dataset.name})).await?;
    let records = Vec::from_iter(dataset.grid.records().map(|(_, record)| record));
    for records in records.chunks(90) {
        ours.client.create_records(&dataset.name, records).await;
    }
    ensure!(rig.stack.store.fold().await?.tables == 1, "The table was not due for a fold");
    let mut dearest = (0.0, 0.0);
    for column in dataset.grid.columns.keys() {
        let params = json!({"table_name": dataset.name, "column_name": column});
        let (ours, theirs) = (
            ours.call("get_column", params.clone()).await?,
            baseline.call("get_column", params).await?,
        );
        ensure!(ours.reply == theirs.reply, "The columns differ");
        if ours.cost.read_units > dearest.0 {
            dearest = (ours.cost.read_units, theirs.cost.read_units);
        }
    }
    let (ours, theirs) = dearest;
    let measured = format!("{} ({ours} read units against {theirs})", number(ours / theirs));
    results.add(
        "The dearest column of 20,000 written records, once folded",
        measured,
        "At most 0.1 of an item a row",
        10.0 * ours <= theirs,
    );
    Ok(())
}
