//! The largest tables and files that the limits allow.

use anyhow::{Result, ensure};
use datablock_model::limits::{MAX_RECORD_BYTES, MAX_ROWS};
use datablock_model::{GridBuilder, Record, json};
use datablock_store::MAX_HISTORY_BYTES;
use datablock_store::loading::{Pacer, RecordChange};
use datablock_tests::{Client, Stack};
use fastrand::Rng;
use serde_json::{Value, json};

/// Leaves room for a record's id.
pub(super) const RECORD_BYTES: usize = MAX_RECORD_BYTES - 16;
const RECORDS_A_TRANSACTION: usize = 96;
const WIDE_COLUMNS: usize = 450;
/// As many cells of one digit as a record holds. A full table of them is just under 24 MB of CSV.
const DENSE_COLUMNS: usize = 580;

/// `aa`, `ab` and so on.
fn column(n: usize) -> String {
    String::from_iter([n / 26, n % 26].map(|n| char::from(b'a' + n as u8)))
}

/// A project whose table `t` is full of full records, as `create_record` would leave it.
pub(super) async fn written(stack: &Stack, mut record: impl FnMut() -> Record) -> Result<Client> {
    let client = stack.project().await;
    let project = client.project();
    project.table("t").create().await?;
    for rows in (0..MAX_ROWS).step_by(RECORDS_A_TRANSACTION) {
        let records = (rows..MAX_ROWS).take(RECORDS_A_TRANSACTION).map(|_| record());
        client.create_records("t", &Vec::from_iter(records)).await;
    }
    Ok(client)
}

/// The same, with short strings of digits in many columns.
pub(super) async fn wide(stack: &Stack) -> Result<Client> {
    let (mut random, digits) =
        (Rng::with_seed(1), RECORD_BYTES / WIDE_COLUMNS - r#""aa":"","#.len());
    let mut cell =
        move || format!("\"{}\"", String::from_iter((0..digits).map(|_| random.digit(8))));
    written(stack, || (0..WIDE_COLUMNS).map(|n| (column(n), cell())).collect()).await
}

pub(super) async fn delete_every_record(client: &Client) -> Result<()> {
    let (project, ids) = (client.project(), Vec::from_iter(1..=MAX_ROWS));
    for ids in ids.chunks(MAX_HISTORY_BYTES / MAX_RECORD_BYTES) {
        let table = project.table("t").open().await?;
        let deletes = Vec::from_iter(ids.iter().copied().map(RecordChange::Delete));
        let pacer = Pacer::new(&project.store, None);
        ensure!(pacer.edit(&table, &deletes, &[]).await?, "The table changed meanwhile");
    }
    Ok(())
}

/// Text that is slow to compare: its case varies, it is not ASCII, and it differs only at the end.
pub(super) fn long_cell(n: u64) -> String {
    let case = if n.is_multiple_of(2) { "éÉ" } else { "Éé" };
    format!("{}{:05}", case.repeat(1_015), n * 7_919 % MAX_ROWS)
}

/// A project whose table `t` has this many such cells, in the column `a`.
pub(super) async fn long(stack: &Stack, rows: u64) -> Result<Client> {
    let (client, mut grid) = (stack.project().await, GridBuilder::default());
    for id in 1..=rows {
        grid.push(id, &Record::from_iter([("a", json::string(&long_cell(id)))]));
    }
    client.project().table("t").import(&grid.finish()).await?;
    Ok(client)
}

/// The most cells that a file can hold. It must still compress to what Lambda takes.
pub(super) fn dense_csv(rows: usize, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut line = || {
        let cells = (0..DENSE_COLUMNS).map(|_| if random.u8(..8) == 0 { "1" } else { "0" });
        Vec::from_iter(cells).join(",") + "\n"
    };
    let header = Vec::from_iter((0..DENSE_COLUMNS).map(column)).join(",") + "\n";
    header + &String::from_iter((0..rows).map(|_| line()))
}

/// Ten full tables, with as many cells as an upload holds.
pub(super) fn ten_tables() -> Value {
    let record = Value::from_iter((0..12).map(|n| (column(n), n % 10)));
    Value::from_iter((0..10).map(|n| (format!("t{n}"), vec![record.clone(); MAX_ROWS as usize])))
}

/// About this many bytes of the JSON whose tree takes the most memory.
pub(super) fn nested_lists(bytes: usize) -> String {
    let one = format!("{}{}", "[".repeat(100), "]".repeat(100));
    format!("[{}]", vec![one; bytes / 201].join(","))
}

pub(super) fn manifest(entries: usize) -> Value {
    let tables = Value::from_iter((0..entries).map(|n| json!({"name": format!("{n:05}")})));
    json!({"categories": [], "tables": tables})
}
