//! The history of overwritten and deleted records.

use std::ops::Range;

use datablock_model::{Kind, Result};
use datablock_store::history::{Run, Selection};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::Name;
use crate::http::{Call, Reply, routes};
use crate::permissions::{READ, STAGE};

routes! {
    /// Lists when a table's records were overwritten or deleted, newest first.
    GET_RECORD_HISTORY: GET get_record_history {
        effect: Read, caller: Owner, input: Query, memory: Table, uses: READ,
        example: r#"{"table_name": "pets"}"#,
    }
    /// Puts back each record that was overwritten or deleted since a time, under its id.
    RESTORE_RECORDS: POST restore_records {
        effect: Write, caller: Owner, input: Json, memory: Bulk, uses: STAGE,
        example: r#"{"table_name": "pets", "since": 0}"#,
    }
}

/// As seconds these are this century. Read as milliseconds, they would restore the whole week.
const LOOKS_LIKE_SECONDS: Range<u64> = 1_000_000_000..4_000_000_000;

#[derive(Deserialize, JsonSchema)]
pub struct GetRecordHistory {
    table_name: Name,
    /// Lists only earlier writes. A long history comes in parts, so give the last run's `from`.
    before: Option<u64>,
}

async fn get_record_history(call: &Call, params: GetRecordHistory) -> Result<Reply<Vec<Run>>> {
    Reply::json(&call.project()?.table(&params.table_name).history(params.before).await?)
}

#[derive(Deserialize, JsonSchema)]
pub struct RestoreRecords {
    table_name: Name,
    /// Takes back the writes from this time on, in milliseconds since 1970.
    since: Option<u64>,
    /// Leaves out the records that were first written to after this time.
    until: Option<u64>,
    /// Restores only this record. Without `since`, its last write is taken back.
    record_id: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    /// How many records were changed or brought back.
    restored: u64,
}

async fn restore_records(call: &Call, params: RestoreRecords) -> Result<Reply<Restored>> {
    let RestoreRecords { table_name, since, until, record_id: id } = params;
    if since.is_none() && id.is_none() {
        let message = "Give since, such as a run's from in get_record_history, or one record_id.";
        return Err(Kind::BadRequest.because(message));
    }
    if since.into_iter().chain(until).any(|time| LOOKS_LIKE_SECONDS.contains(&time)) {
        return Err(
            Kind::BadRequest.because("That time seems to be in seconds. Give milliseconds.")
        );
    }
    let restored =
        call.project()?.table(&table_name).restore(Selection { since, until, id }).await?;
    Reply::json(&Restored { restored })
}
