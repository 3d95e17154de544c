//! The KeyValue item, and the conditional writes that add or remove one.

use datablock_dynamo::{Item, Write};
use datablock_model::limits::MAX_KEYS;
use datablock_model::time::Millis;
use datablock_model::{Digest, Generation, Result};
use serde::{Deserialize, Serialize};

use crate::project::ProjectState;
use crate::schema::{index, key};
use crate::store::Store;
use crate::table::folds::is_zero;

/// The KeyValue item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct KeyValue {
    pub key: String,
    /// The value, as canonical JSON.
    pub json: String,
    /// Lets a writer whose reply was lost recognise its own write.
    pub(crate) write_id: Digest,
    /// False for a migrated key, which can also be found by the name that it had before Firebase
    /// escaped it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) made_here: bool,
    /// 0 unless it was written here.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) written_at: Millis,
}

impl KeyValue {
    pub(crate) fn new(store: &Store, key: &str, json: &str) -> Self {
        Self {
            key: key.to_owned(),
            json: json.to_owned(),
            write_id: store.new_id(),
            made_here: true,
            written_at: store.now(),
        }
    }

    pub(crate) fn migrated(key: &str, json: &str, write_id: Digest) -> Self {
        Self {
            key: key.to_owned(),
            json: json.to_owned(),
            write_id,
            made_here: false,
            written_at: 0,
        }
    }

    pub(crate) fn to_item(&self, generation: Generation) -> Result<Item> {
        index::item(key::key_value(generation, &self.key), self)
    }
}

/// Makes a write depend on the key existing, and if `over` is given, on its having that write's value.
pub(super) fn only_over(write: Write, over: Option<Digest>) -> Write {
    match over {
        Some(write_id) => write.only_if_equal("write_id", write_id),
        None => write.only_if_present(),
    }
}

pub(super) fn put_absent(state: &ProjectState, pair: &KeyValue) -> Result<Write> {
    Ok(Write::put(pair.to_item(state.key_generation)?).only_if_absent().may_recur())
}

/// Changes the count of keys, unless they were cleared meanwhile or would grow past the limit.
pub(super) fn recount(state: &ProjectState, change: i64, now: Millis) -> Write {
    let update = state
        .update("SET #recounted_at = :now ADD #key_count :change")
        .with(":now", now)
        .with(":change", change)
        .only_if_equal("key_generation", state.key_generation)
        .may_recur();
    match change {
        ..=0 => update,
        _ => update.only_if("#key_count <= :room").with(":room", MAX_KEYS as i64 - change),
    }
}
