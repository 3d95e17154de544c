//! Cleaning a table. Each action is one undo point.

use datablock_model::Result;
use datablock_model::cleaning::{Cleaning, Effect, Step};
use datablock_model::query::{Condition, Filter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::Name;
use super::undo::with_undo_point;
use crate::http::{Call, Reply, routes};
use crate::permissions::{READ, STAGE};

routes! {
    /// Replaces, trims, merges, calculates or removes, in the records that match.
    CLEAN_TABLE: POST clean_table {
        effect: Write, caller: Owner, input: Json, memory: Bulk, uses: STAGE,
        example: r#"{"table_name": "pets", "step": {"op": "change_case", "case": "upper"}}"#,
    }
    /// Says what `clean_table` would change, and changes nothing.
    PREVIEW_CLEANING: POST preview_cleaning {
        effect: Read, caller: Owner, input: Json, memory: Bulk, uses: READ,
        example: r#"{"table_name": "pets", "step": {"op": "change_case", "case": "upper"}}"#,
    }
    /// Deletes the records that match. Their ids are not used again.
    DELETE_RECORDS: POST delete_records {
        effect: Write, caller: Owner, input: Json, memory: Bulk, uses: STAGE,
        example: r#"{"table_name": "pets", "where": [["age", "<", 4]]}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CleanTable {
    table_name: Name,
    #[serde(flatten)]
    cleaning: Cleaning,
}

async fn clean_table(call: &Call, params: CleanTable) -> Result<Reply<Effect>> {
    let (effect, point) = call.project()?.table(&params.table_name).clean(&params.cleaning).await?;
    Ok(with_undo_point(Reply::json(&effect)?, point))
}

async fn preview_cleaning(call: &Call, params: CleanTable) -> Result<Reply<Effect>> {
    Reply::json(
        &call.project()?.table(&params.table_name).preview_cleaning(&params.cleaning).await?,
    )
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteRecords {
    table_name: Name,
    /// It must be given, so that no slip deletes every record. `[]` does.
    #[serde(rename = "where")]
    conditions: Vec<Condition>,
    #[serde(default)]
    search: String,
    #[serde(default)]
    day_first: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    deleted: usize,
}

async fn delete_records(call: &Call, params: DeleteRecords) -> Result<Reply<Deleted>> {
    let DeleteRecords { table_name, conditions, search, day_first } = params;
    let filter = Filter { conditions, search, day_first, ..Filter::default() };
    let cleaning = Cleaning { step: Step::DeleteRows {}, filter };
    let (effect, point) = call.project()?.table(&table_name).clean(&cleaning).await?;
    Ok(with_undo_point(Reply::json(&Deleted { deleted: effect.rows })?, point))
}
