//! The table's stream, as the push function's event source filters it.

use std::sync::Mutex;

use datablock_functions::events::push;
use serde_json::{Value, json};

use super::call::ItemKey;

/// The records that pass the event source's filters. It is off until a test asks for it.
#[derive(Default)]
pub(super) struct Stream(Mutex<Option<Vec<Value>>>);

impl Stream {
    pub(super) fn is_on(&self) -> bool {
        self.0.lock().unwrap().is_some()
    }

    pub(super) fn take(&self) -> Vec<Value> {
        self.0.lock().unwrap().replace(Vec::new()).unwrap_or_default()
    }

    /// A write that changes nothing makes no record.
    pub(super) fn record(&self, (partition, sort): ItemKey, old: Value, new: Value) {
        let is_change = old != new;
        let keys = json!({"pk": {"S": partition}, "sk": {"S": sort}});
        let record = json!({"dynamodb": {"Keys": keys, "OldImage": old, "NewImage": new}});
        if is_change && push::filters().iter().any(|filter| passes(filter, &record)) {
            self.0.lock().unwrap().as_mut().unwrap().push(record);
        }
    }
}

/// As much of Lambda's filter patterns as the template uses. `exists` is about leaves only.
fn passes(pattern: &Value, value: &Value) -> bool {
    match pattern.as_object() {
        Some(fields) => fields.iter().all(|(name, pattern)| passes(pattern, &value[name])),
        None => {
            assert_eq!(*pattern, json!([{"exists": true}]));
            value.is_string()
        }
    }
}
