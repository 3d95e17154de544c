//! Reading the little of JSON Schema that our own types generate.

use indexmap::IndexSet;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// A schema with no references. A part that is absent allows anything.
pub(super) type Schema = Value;

pub(super) fn of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|all| all.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The fields that an object can have, under any of its alternatives.
pub fn field_names(schema: &Schema) -> Vec<String> {
    let objects =
        [schema].into_iter().chain(options(schema)).filter_map(|it| it["properties"].as_object());
    IndexSet::<_>::from_iter(objects.flat_map(|fields| fields.keys().cloned()))
        .into_iter()
        .collect()
}

pub(super) fn is_anything(schema: &Schema) -> bool {
    ["type", "enum", "const", "anyOf", "oneOf"].iter().all(|rule| schema.get(rule).is_none())
}

/// Its alternatives, or itself if it has none.
pub(super) fn options(schema: &Schema) -> Vec<&Schema> {
    match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        Some(alternatives) => alternatives.iter().flat_map(options).collect(),
        None => vec![schema],
    }
}

/// The field whose constant value tells this option from the others.
pub(super) fn tag(option: &Schema) -> Option<&str> {
    let mut fields = option["properties"].as_object()?.iter();
    fields.find(|(_, field)| field.get("const").is_some()).map(|(name, _)| name.as_str())
}

/// Whether it allows this JSON, without looking inside a list or an object.
pub(super) fn allows(schema: &Schema, json: &str) -> bool {
    options(schema).into_iter().any(|option| {
        let is_listed = |choices: &[Value]| {
            !json.starts_with(['{', '['])
                && json.parse().is_ok_and(|value| choices.contains(&value))
        };
        let has_type = || types(option).any(|name| is_of_type(json, name, option));
        is_anything(option) || choices(option).map_or_else(has_type, is_listed)
    })
}

/// What it allows, as in "a string or a number". That a value may be `null` goes without saying.
pub(super) fn describe(schema: &Schema) -> String {
    let one = |option: &Schema| -> Vec<String> {
        match choices(option) {
            Some(all) => all.iter().filter(|one| !one.is_null()).map(Value::to_string).collect(),
            None => types(option).filter_map(|name| describe_type(name, option)).collect(),
        }
    };
    let mut all: Vec<_> = options(schema).into_iter().flat_map(one).collect();
    all.dedup();
    let last = all.pop().unwrap_or_default();
    if all.is_empty() { last } else { format!("{} or {last}", all.join(", ")) }
}

fn choices(option: &Schema) -> Option<&[Value]> {
    let listed = option["enum"].as_array().map(Vec::as_slice);
    listed.or(option.get("const").map(std::slice::from_ref))
}

fn types(option: &Schema) -> impl Iterator<Item = &str> {
    let one = std::slice::from_ref(&option["type"]);
    option["type"].as_array().map_or(one, Vec::as_slice).iter().filter_map(Value::as_str)
}

/// None of our whole numbers is negative.
fn bounds(option: &Schema) -> (u64, Option<u64>) {
    (option["minimum"].as_u64().unwrap_or(0), option["maximum"].as_u64())
}

fn is_of_type(json: &str, name: &str, option: &Schema) -> bool {
    let (least, most) = bounds(option);
    match name {
        "object" => json.starts_with('{'),
        "array" => json.starts_with('['),
        "string" => json.starts_with('"'),
        "boolean" => json.parse::<bool>().is_ok(),
        "number" => json.parse::<f64>().is_ok(),
        "integer" => json.parse().is_ok_and(|n| (least..=most.unwrap_or(u64::MAX)).contains(&n)),
        _ => json == "null",
    }
}

fn describe_type(name: &str, option: &Schema) -> Option<String> {
    Some(match (name, bounds(option)) {
        ("null", _) => return None,
        ("object", _) => "an object".to_owned(),
        ("array", _) => "a list".to_owned(),
        ("integer", (least, Some(most))) => format!("a whole number from {least} to {most}"),
        ("integer", (least, None)) => format!("a whole number from {least} up"),
        _ => format!("a {name}"),
    })
}
