use std::collections::BTreeMap;

use datablock_dynamo::is_built_in;
use serde::{Deserialize, Serialize};
use serde_value::Value;

use super::index;

type Fields = BTreeMap<String, Value>;

/// The fields of an item that a newer release added. During a rolling deploy both releases write
/// the same items, so whatever is read and put back whole must carry these along.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Fields")]
pub struct UnknownFields(Fields);

impl UnknownFields {
    /// Takes those of another's fields that it lacks.
    pub fn inherit(&mut self, from: &Self) {
        for (name, value) in &from.0 {
            self.0.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
}

/// Keys and index attributes are worked out anew for each put. A stale one would keep an item in an
/// index that it has left.
impl From<Fields> for UnknownFields {
    fn from(mut fields: Fields) -> Self {
        let is_indexed =
            |name: &str| index::ALL.iter().any(|it| [it.partition, it.sort].contains(&name));
        fields.retain(|name, _| !is_built_in(name) && !is_indexed(name));
        Self(fields)
    }
}
