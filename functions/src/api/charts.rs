//! Charts of a table.

use datablock_model::Result;
use datablock_model::query::Chart;

use schemars::JsonSchema;
use serde::Deserialize;

use super::params::Name;
use crate::charts;
use crate::charts::{Drawing, Look};
use crate::http::{Call, Reply, routes};
use crate::permissions::READ;

routes! {
    /// Summarises up to three columns, and draws them as SVG.
    DRAW_CHART: POST draw_chart {
        effect: Read, caller: Owner, input: Json, memory: Table, uses: READ,
        shown_as: BadRequest for [ColumnNotFound],
        example: r#"{"table_name": "pets", "kind": "bar", "x": "name"}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DrawChart {
    table_name: Name,
    #[serde(flatten)]
    chart: Chart,
    #[serde(flatten)]
    look: Look,
}

async fn draw_chart(
    call: &Call,
    DrawChart { table_name, chart, look }: DrawChart,
) -> Result<Reply<Drawing>> {
    chart.needs()?;
    let table = call.project()?.table(&table_name).open().await?;
    let render = |summary| Reply::json(&charts::draw(&chart, &look, summary)?);
    call.reply_at(table.version(), table.chart(&chart), render).await
}
