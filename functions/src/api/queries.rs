//! Questions about a table's records: pages of those that match, and aggregates.

use datablock_files::csv;

use datablock_model::query::{
    self, Aggregate, Aggregated, Origin, Query, Readings, ValueQuery, Values,
};
use datablock_model::{Error, ID, Result, json};
use datablock_store::TableView;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::params::{Name, TableOrDataset};
use crate::http::{Call, Reply, routes};
use crate::permissions::READ;

routes! {
    /// Gives a page of the records that match, in any order, reading only the columns needed.
    QUERY_RECORDS: POST query_records {
        effect: Read, caller: Anyone, input: Json, memory: Table, uses: READ,
        shown_as: BadRequest for [ColumnNotFound],
        example: r#"{"table_name": "pets", "where": [["age", ">", 3]]}"#,
    }
    /// Gives a column's values, each spelling by itself, with how many records have it.
    LIST_VALUES: POST list_values {
        effect: Read, caller: Owner, input: Json, memory: Table, uses: READ,
        example: r#"{"table_name": "pets", "column_name": "age"}"#,
    }
    /// Counts, sums up or otherwise measures the records that match, in groups.
    AGGREGATE_RECORDS: POST aggregate_records {
        effect: Read, caller: Anyone, input: Json, memory: Bulk, uses: READ,
        shown_as: BadRequest for [ColumnNotFound],
        example: r#"{"table_name": "pets", "measures": [["count"], ["mean", "age"]]}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct QueryRecords {
    #[serde(flatten)]
    table: TableOrDataset,
    #[serde(flatten)]
    query: Query,
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    /// The page comes in `csv`, and the pages join into what `export_csv` would give.
    Csv,
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    #[serde(flatten)]
    rows: PageRows,
    /// The records' columns, in order.
    columns: Vec<String>,
    /// How many records match, over all pages.
    total: usize,
    /// For the next page. It is `null` on the last.
    cursor: Option<String>,
    /// How each column that is returned, sorted by or tested was read.
    readings: Readings,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PageRows {
    Records(#[schemars(with = "Vec<Map<String, Value>>")] Box<RawValue>),
    Csv(String),
}

async fn query_records(call: &Call, params: QueryRecords) -> Result<Reply<Page>> {
    let QueryRecords { table, query, format } = params;
    query.needs()?;
    let table = table.open(call).await?;
    reply_with_page(call, &table, &table.origin(), &query, format).await
}

pub(super) async fn reply_with_page(
    call: &Call,
    table: &TableView,
    origin: &Origin,
    query: &Query,
    format: Format,
) -> Result<Reply<Page>> {
    let render = |query::Page { records, total, cursor, readings }| {
        let rows = match format {
            Format::Json => PageRows::Records(json::parse_stored(&records.to_json())?),
            Format::Csv => {
                let write = if query.cursor.is_none() { csv::write } else { csv::write_records };
                PageRows::Csv(
                    String::from_utf8(write(&records, table.limits, call.deadline())?)
                        .map_err(Error::internal)?,
                )
            }
        };
        let columns = [ID.to_owned()].into_iter().chain(records.columns.into_keys()).collect();
        Reply::json(&Page { rows, columns, total, cursor, readings })
    };
    call.reply_at(origin.version(), table.page(query, origin), render).await
}

#[derive(Deserialize, JsonSchema)]
pub struct AggregateRecords {
    #[serde(flatten)]
    table: TableOrDataset,
    #[serde(flatten)]
    aggregate: Aggregate,
}

async fn aggregate_records(call: &Call, params: AggregateRecords) -> Result<Reply<Aggregated>> {
    params.aggregate.needs()?;
    let table = params.table.open(call).await?;
    call.reply_at(table.version(), table.aggregate(&params.aggregate), |groups| {
        Reply::json(&groups)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct ListValues {
    table_name: Name,
    #[serde(flatten)]
    query: ValueQuery,
}

async fn list_values(
    call: &Call,
    ListValues { table_name, query }: ListValues,
) -> Result<Reply<Values>> {
    query.needs()?;
    let table = call.project()?.table(&table_name).open().await?;
    call.reply_at(table.version(), table.values(&query), |values| Reply::json(&values)).await
}
