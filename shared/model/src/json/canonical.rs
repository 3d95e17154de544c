//! Reading any JSON value straight into its canonical text. A tree of values would take up to 150
//! times the memory.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use super::print;
use crate::error::Result;

/// The same text as [`print::canonical`] gives.
#[derive(Debug, Clone, PartialEq, JsonSchema)]
#[schemars(transparent, inline, description = "")]
pub struct Canonical(#[schemars(with = "Value")] pub(crate) String);

impl Canonical {
    pub fn of(value: impl Into<Value>) -> Self {
        Self(print::canonical(&value.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn into_string(self) -> String {
        self.0
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }
}

/// Only as JSON.
impl Serialize for Canonical {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0)
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Canonical {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AsText).map(Self)
    }
}

struct AsText;

impl<'de> Visitor<'de> for AsText {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<String, E> {
        Ok("null".to_owned())
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<String, E> {
        Ok(truth.to_string())
    }

    fn visit_i64<E: de::Error>(self, whole: i64) -> Result<String, E> {
        Ok(whole.to_string())
    }

    fn visit_u64<E: de::Error>(self, whole: u64) -> Result<String, E> {
        Ok(whole.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<String, E> {
        Ok(print::number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        Ok(print::string(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<String, A::Error> {
        let mut items = String::new();
        while let Some(Canonical(item)) = list.next_element()? {
            items.extend([if items.is_empty() { "" } else { "," }, &item]);
        }
        Ok(format!("[{items}]"))
    }

    /// As in JavaScript, a repeated name keeps its first place and its last value.
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<String, A::Error> {
        let fields =
            IndexMap::<String, Canonical>::deserialize(de::value::MapAccessDeserializer::new(map))?;
        let fields = fields.into_iter().map(|(name, value)| print::string(&name) + ":" + &value.0);
        Ok(format!("{{{}}}", Vec::from_iter(fields).join(",")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_tree() {
        let text = r#" {"a": [1.0, -0, 1e21, 18446744073709551615, -7, [], {}], "é": "\u0041\n", "a" : [null, true, {"b": 2.50}]} "#;
        for text in [text, &text.replacen("\"a\"", "\"c\"", 1)] {
            let Canonical(streamed) = serde_json::from_str(text).unwrap();
            assert_eq!(streamed, print::canonical(&text.parse().unwrap()));
        }
    }
}
