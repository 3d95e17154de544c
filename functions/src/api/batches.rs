//! Several writes, applied together or not at all.

use datablock_model::Result;
use datablock_model::batch::{self, Write};
use datablock_model::limits::MAX_BATCH_WRITES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::http::{Call, Reply, routes};
use crate::permissions::COMMIT;

routes! {
    /// Applies up to 50 writes to records and keys, all or none.
    WRITE_BATCH: POST write_batch {
        effect: Write, caller: Anyone, input: Json, memory: Table, uses: COMMIT,
        example: r#"{"writes": [{"op": "patch", "table_name": "pets", "id": 1, "add": {"age": 1}}, {"op": "increment", "key": "score"}]}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct WriteBatch {
    /// In order. Each sees what the earlier ones did.
    #[schemars(with = "Vec<Write>", length(max = MAX_BATCH_WRITES))]
    writes: Vec<Box<RawValue>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// For each write, what its single action would reply. A patch's is the whole record.
    #[schemars(with = "Vec<Value>")]
    results: Vec<Box<RawValue>>,
}

async fn write_batch(call: &Call, params: WriteBatch) -> Result<Reply<Results>> {
    let parse = |(position, text): (usize, &RawValue)| batch::parse(text.get(), position);
    let writes: Vec<Write> =
        params.writes.iter().map(AsRef::as_ref).enumerate().map(parse).collect::<Result<_>>()?;
    call.counts_as(writes.len().min(MAX_BATCH_WRITES));
    Reply::json(&Results { results: call.project()?.write_batch(writes, false).await? })
}
