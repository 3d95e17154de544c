//! The change feed.

use datablock_model::{Result, json};
use datablock_store::changes::{Event, EventKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::params::Name;
use crate::http::{Call, Reply, routes};
use crate::permissions::GET;

routes! {
    /// Gives the records that changed after a cursor.
    GET_CHANGES: GET get_changes {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: GET,
        example: r#"{"table_name": "pets"}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetChanges {
    table_name: Name,
    /// From the last reply. Without it, the feed starts from now.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    changes: Vec<Change>,
    cursor: String,
    /// Whether the caller must read the table again.
    reset: bool,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    r#type: EventKind,
    /// As it is now. A deleted record has only its id.
    #[schemars(with = "Map<String, Value>")]
    record: Box<RawValue>,
}

async fn get_changes(call: &Call, params: GetChanges) -> Result<Reply<Changes>> {
    let since = params.cursor.as_deref().map(str::parse).transpose()?;
    let found = call.project()?.table(&params.table_name).changes(since).await?;
    let change = |Event { kind, id, record }: Event| {
        Ok(Change { r#type: kind, record: json::parse_stored(&record.to_json(id))? })
    };
    let changes = found.events.into_iter().map(change).collect::<Result<_>>()?;
    Reply::json(&Changes { changes, cursor: found.cursor.to_string(), reset: found.reset })
}
