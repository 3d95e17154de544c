//! A document as the REST API gives it, and its typed values as plain JSON.

use anyhow::{Context, Result, bail};
use datablock_model::json;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::firestore::document::{Document, DocumentPath};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TypedDocument {
    pub name: String,
    #[serde(default)]
    pub fields: Map<String, Value>,
    pub create_time: Option<String>,
    pub update_time: Option<String>,
}

impl TypedDocument {
    pub(super) fn plain(self) -> Result<Document> {
        let Self { name, fields, create_time, update_time } = self;
        let fields = plain_fields(&fields).map(|fields| json::canonical(&fields.into()));
        let fields = fields.map_err(|error| format!("{error:#}."));
        Ok(Document { path: DocumentPath::of_name(&name)?, fields, create_time, update_time })
    }
}

/// In the order of their names, since Firestore's own order can change from call to call.
fn plain_fields(fields: &Map<String, Value>) -> Result<Map<String, Value>> {
    let field = |(name, value): (&String, &Value)| {
        Ok((name.clone(), plain(value).with_context(|| format!("In the field {name:?}"))?))
    };
    let mut fields: Map<String, Value> = fields.iter().map(field).collect::<Result<_>>()?;
    fields.sort_keys();
    Ok(fields)
}

/// Protobuf's JSON leaves out what is empty or zero, and may put any number in a string.
fn plain(typed: &Value) -> Result<Value> {
    let (kind, value) =
        typed.as_object().and_then(|typed| typed.iter().next()).context("a value has no type")?;
    Ok(match (kind.as_str(), value) {
        ("nullValue", _) => Value::Null,
        ("booleanValue", Value::Bool(_))
        | ("integerValue" | "doubleValue", Value::Number(_))
        | ("stringValue" | "timestampValue" | "bytesValue" | "referenceValue", Value::String(_)) => {
            value.clone()
        }
        ("integerValue", Value::String(digits)) => digits.parse::<i64>()?.into(),
        ("doubleValue", Value::String(text)) => match text.parse::<f64>()? {
            number if number.is_finite() => number.into(),
            // JSON has no NaN or infinity.
            _ => value.clone(),
        },
        ("geoPointValue", Value::Object(point)) => {
            let degrees = |name: &str| point.get(name).cloned().unwrap_or(json!(0));
            json!({"latitude": degrees("latitude"), "longitude": degrees("longitude")})
        }
        ("arrayValue", Value::Object(_)) => {
            value["values"].as_array().into_iter().flatten().map(plain).collect::<Result<_>>()?
        }
        ("mapValue", Value::Object(_)) => {
            plain_fields(value["fields"].as_object().unwrap_or(&Map::new()))?.into()
        }
        _ => bail!("a value of the type {kind:?} cannot be read"),
    })
}
