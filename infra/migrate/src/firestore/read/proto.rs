//! A document from gRPC as the REST API would give it, so that both become the same record.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use firestore_proto::google::firestore::v1 as proto;
use proto::value::ValueType;
use serde_json::{Map, Value, json};

use super::value::TypedDocument;

impl From<proto::Document> for TypedDocument {
    fn from(document: proto::Document) -> Self {
        Self {
            name: document.name,
            fields: fields(document.fields),
            create_time: document.create_time.map(|time| time.to_string()),
            update_time: document.update_time.map(|time| time.to_string()),
        }
    }
}

fn fields(fields: BTreeMap<String, proto::Value>) -> Map<String, Value> {
    fields.into_iter().map(|(name, value)| (name, typed(value))).collect()
}

fn typed(value: proto::Value) -> Value {
    let double = |number: f64| match number {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        _ if number.is_nan() => json!("NaN"),
        _ => json!(number),
    };
    match value.value_type {
        Some(ValueType::NullValue(_)) => json!({"nullValue": null}),
        Some(ValueType::BooleanValue(it)) => json!({"booleanValue": it}),
        Some(ValueType::IntegerValue(it)) => json!({"integerValue": it}),
        Some(ValueType::DoubleValue(it)) => json!({"doubleValue": double(it)}),
        Some(ValueType::TimestampValue(it)) => json!({"timestampValue": it.to_string()}),
        Some(ValueType::StringValue(it)) => json!({"stringValue": it}),
        Some(ValueType::BytesValue(it)) => json!({"bytesValue": BASE64_STANDARD.encode(it)}),
        Some(ValueType::ReferenceValue(it)) => json!({"referenceValue": it}),
        Some(ValueType::GeoPointValue(it)) => {
            json!({"geoPointValue": {"latitude": it.latitude, "longitude": it.longitude}})
        }
        Some(ValueType::ArrayValue(it)) => {
            json!({"arrayValue": {"values": Value::from_iter(it.values.into_iter().map(typed))}})
        }
        Some(ValueType::MapValue(it)) => json!({"mapValue": {"fields": fields(it.fields)}}),
        // The others belong in queries, or are newer than this release.
        _ => json!({"unknown": null}),
    }
}
