//! Pages of the records that match a query.

use std::sync::Arc;

use datablock_files::csv;
use datablock_model::query::{Origin, Query, Readings, Selection};
use datablock_model::typed::TypedGrid;
use datablock_model::{Deadline, Error, Grid, ID, Result, json};
use datablock_store::Select;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::params::TableOrDataset;
use crate::http::{Call, Reply, routes};
use crate::permissions::READ;

routes! {
    /// Gives a page of the records that match, in any order, reading only the columns needed.
    QUERY_RECORDS: POST query_records {
        effect: Read, caller: Anyone, input: Json, memory: Table, uses: READ,
        shown_as: BadRequest for [ColumnNotFound],
        example: r#"{"table_name": "pets", "where": [["age", ">", 3]]}"#,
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
    let needs = query.needs()?;
    let table = table.open(call).await?;
    let origin = table.origin();
    let render = |grid: &Arc<TypedGrid>| {
        Reply::json(&Page::of(grid, &origin, &query, format, call.deadline())?)
    };
    let select = needs.as_deref().map_or(Select::All, Select::Only);
    call.reply_at(origin.version(), table.read_typed(select), render).await
}

impl Page {
    pub fn of(
        grid: &TypedGrid,
        origin: &Origin,
        query: &Query,
        format: Format,
        deadline: Deadline,
    ) -> Result<Self> {
        let Selection { rows, total, cursor } =
            query.select(grid, (0..grid.ids.len()).collect(), origin, deadline)?;
        let (readings, grid) = (query.readings(grid)?, query.records(grid, &rows)?);
        let rows = match format {
            Format::Json => PageRows::Records(json::parse_stored(&grid.to_json())?),
            Format::Csv => PageRows::Csv(csv_page(&grid, query.cursor.is_none(), deadline)?),
        };
        let columns = [ID.to_owned()].into_iter().chain(grid.columns.into_keys()).collect();
        Ok(Self { rows, columns, total, cursor, readings })
    }
}

fn csv_page(grid: &Grid, with_header: bool, deadline: Deadline) -> Result<String> {
    let header = csv::write(&Grid::empty(grid.columns.keys()), deadline)?;
    let lines = csv::write(grid, deadline)?.split_off(if with_header { 0 } else { header.len() });
    String::from_utf8(lines).map_err(Error::internal)
}
