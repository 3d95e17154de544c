use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json;

/// The name of a key, table or column.
///
/// App Lab sends whatever the student gave, which in a query is always text. So a number or a
/// boolean in a body stands for the same text that JavaScript would put in a query.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Spelling")]
#[schemars(
    inline,
    description = "Any text. A number or a boolean stands for the text that JavaScript prints."
)]
pub struct Name(pub String);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Spelling {
    Text(String),
    Number(serde_json::Number),
    Boolean(bool),
}

impl From<Spelling> for Name {
    fn from(spelling: Spelling) -> Self {
        Self(match spelling {
            Spelling::Text(text) => text,
            Spelling::Number(number) => json::canonical(&number.into()),
            Spelling::Boolean(flag) => flag.to_string(),
        })
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A name as MySQL compares it.
pub fn unpadded(name: &str) -> &str {
    name.trim_end_matches(' ')
}
