//! The way back: a project as SQL that replaces its rows in MySQL, in one transaction.

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Result, bail, ensure};
use datablock_model::{ID, quoted, unpadded};
use datablock_store::TableView;
use datablock_store::copy::Original;

use super::channels::Channels;

/// Well within the 4 MB that the oldest servers take in one statement.
const STATEMENT_BYTES: usize = 1024 * 1024;
/// Without strictness a server would cut what does not fit. This also has it read backslashes.
const SESSION: &str =
    "SET NAMES utf8mb4;\nSET SESSION sql_mode = 'STRICT_ALL_TABLES';\nSTART TRANSACTION;";

/// The project's number comes from the file, since a mistyped one would replace another student's rows.
pub async fn dump(out: &mut impl Write, original: &Original, channels: &Channels) -> Result<()> {
    let project = channels.number_of(&original.channel)?;
    check_distinct("tables", original.tables.iter().map(TableView::name))?;
    check_distinct("keys", original.keys.keys().map(String::as_str))?;
    writeln!(out, "{SESSION}")?;
    for table in ["tables", "records", "kvps"] {
        writeln!(out, "DELETE FROM datablock_storage_{table} WHERE project_id = {project};")?;
    }
    for table in &original.tables {
        dump_table(out, table, project).await?;
    }
    let mut insert = Insert::new("datablock_storage_kvps (project_id, `key`, `value`)");
    for (key, value) in &original.keys {
        insert.add(out, format!("({project}, {}, {})", literal(key), literal(value)))?;
    }
    insert.end(out)?;
    Ok(writeln!(out, "COMMIT;")?)
}

/// A pointer to a dataset that MySQL lacks would be dead, so there the table keeps its rows instead.
async fn dump_table(out: &mut impl Write, table: &TableView, project: i32) -> Result<()> {
    let (name, mut batches) = (literal(table.name()), table.batches().await?);
    let columns = literal(&serde_json::to_string(&Vec::from_iter(
        [ID].into_iter().chain(batches.columns()),
    ))?);
    let dataset = table.dataset_name().map_or_else(|| "NULL".to_owned(), literal);
    writeln!(
        out,
        "SET @dataset = (SELECT table_name FROM datablock_storage_tables WHERE project_id = 0 AND table_name = {dataset});\n\
         INSERT INTO datablock_storage_tables (project_id, table_name, `columns`, is_shared_table, created_at, updated_at) \
         VALUES ({project}, {name}, IF(@dataset IS NULL, {columns}, '[\"id\"]'), @dataset, UTC_TIMESTAMP(6), UTC_TIMESTAMP(6));"
    )?;
    let mut insert =
        Insert::new("datablock_storage_records (project_id, table_name, record_id, record_json)");
    while let Some(batch) = batches.next().await? {
        let last = batch.last_id();
        ensure!(
            i32::try_from(last).is_ok(),
            "The table {} has the id {last}, which MySQL cannot hold.",
            quoted(table.name())
        );
        for (id, record) in batch.records() {
            insert
                .add(out, format!("({project}, {name}, {id}, {})", literal(&record.to_json(id))))?;
        }
    }
    insert.end(out)?;
    if table.follows_dataset() {
        writeln!(
            out,
            "DELETE FROM datablock_storage_records WHERE project_id = {project} AND table_name = {name} AND @dataset IS NOT NULL;"
        )?;
    }
    Ok(())
}

fn check_distinct<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashMap::new();
    for name in names {
        if let Some(other) = seen.insert(unpadded(name), name) {
            bail!(
                "The {what} {} and {} differ only by trailing spaces, which MySQL ignores.",
                quoted(other),
                quoted(name)
            );
        }
    }
    Ok(())
}

fn literal(text: &str) -> String {
    mysql_async::Value::from(text).as_sql(false)
}

/// Many rows, in as few statements as will do.
struct Insert {
    into: &'static str,
    /// Of the statement that is under way.
    bytes: usize,
}

impl Insert {
    fn new(into: &'static str) -> Self {
        Self { into, bytes: 0 }
    }

    fn add(&mut self, out: &mut impl Write, row: String) -> Result<()> {
        match self.bytes {
            0 => write!(out, "INSERT INTO {} VALUES\n{row}", self.into)?,
            _ => write!(out, ",\n{row}")?,
        }
        self.bytes += row.len();
        if self.bytes >= STATEMENT_BYTES { self.end(out) } else { Ok(()) }
    }

    fn end(&mut self, out: &mut impl Write) -> Result<()> {
        if std::mem::take(&mut self.bytes) > 0 {
            writeln!(out, ";")?;
        }
        Ok(())
    }
}
