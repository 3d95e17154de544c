use std::io::Write;

use anyhow::Result;
use datablock_model::{ID, json};
use datablock_store::copy::{Original, Settings};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;

/// All that follows the records.
#[derive(Serialize)]
struct Rest<'a> {
    /// The records alone would lose the columns' order, and those that are empty.
    columns: IndexMap<&'a str, Vec<String>>,
    next_ids: IndexMap<&'a str, u64>,
    pointers: IndexMap<&'a str, &'a str>,
    key_values: IndexMap<&'a str, &'a RawValue>,
    #[serde(flatten)]
    settings: &'a Settings,
}

pub async fn write(out: &mut impl Write, original: &Original) -> Result<()> {
    let Original { channel, settings, tables, keys } = original;
    write!(out, r#"{{"channel":{},"tables":{{"#, json::string(channel.as_str()))?;
    let (mut columns, mut next_ids) = (IndexMap::new(), IndexMap::new());
    for table in tables {
        write!(out, "{}{}:[", comma_unless(columns.is_empty()), json::string(table.name()))?;
        let (mut batches, mut last) = (table.batches().await?, None);
        columns.insert(
            table.name(),
            [ID].into_iter().chain(batches.columns()).map(str::to_owned).collect(),
        );
        while let Some(batch) = batches.next().await? {
            for (id, record) in batch.records() {
                write!(out, "{}{}", comma_unless(last.replace(id).is_none()), record.to_json(id))?;
            }
        }
        next_ids.insert(table.name(), table.last_id().max(last.unwrap_or(0)) + 1);
        write!(out, "]")?;
    }
    let pointers = tables.iter().filter_map(|it| Some((it.name(), it.dataset_name()?))).collect();
    let key_values =
        keys.iter().map(|(key, value)| Ok((key.as_str(), serde_json::from_str(value)?)));
    let rest = Rest {
        columns,
        next_ids,
        pointers,
        key_values: key_values.collect::<Result<_>>()?,
        settings,
    };
    Ok(writeln!(out, "}},{}", &serde_json::to_string(&rest)?[1..])?)
}

fn comma_unless(is_first: bool) -> &'static str {
    if is_first { "" } else { "," }
}
