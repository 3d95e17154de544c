//! The manifest in memory, and the edits that are made to it.

use std::collections::{BTreeSet, HashMap};

use datablock_model::limits::MAX_MANIFEST_BYTES;
use datablock_model::{Digest, Error, Kind, Result, json};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::state::{DatasetState, Listing};

/// What the library has until a manifest is stored.
pub const EMPTY_MANIFEST: &str = r#"{"categories":[],"tables":[]}"#;

/// An object with the lists `categories` and `tables`. What they hold may be any JSON.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Manifest(pub(super) Value);

impl Manifest {
    pub fn new(document: Value) -> Result<Self> {
        if !document["categories"].is_array() || !document["tables"].is_array() {
            return Err(invalid(
                "A manifest is an object with the lists `categories` and `tables`.",
            ));
        }
        let manifest = Self(document);
        manifest.checked_text()?;
        Ok(manifest)
    }

    pub fn to_json(&self) -> String {
        json::canonical(&self.0)
    }

    /// Stands for all that it says, so that an editor can tell whether it has changed.
    pub fn revision(&self) -> Digest {
        Digest::of(self.to_json())
    }

    /// The entries of `tables` that have a name.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        list(&self.0["tables"]).filter_map(|entry| Some((entry["name"].as_str()?, entry)))
    }

    /// The names, in entries or in categories, that are not among these datasets'.
    pub fn missing<'a>(&self, datasets: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let listed = list(&self.0["categories"]).flat_map(|category| list(&category["datasets"]));
        let entries = self.entries().map(|(name, _)| name);
        let mut names: BTreeSet<_> = entries.chain(listed.filter_map(Value::as_str)).collect();
        for name in datasets {
            names.remove(name);
        }
        names.into_iter().map(str::to_owned).collect()
    }

    /// Makes or changes a dataset's entry, and its category. What it makes is published.
    pub fn describe(&mut self, name: &str, listing: &Listing) {
        let entry = self.find_or_add("tables", json!({"name": name, "published": true}));
        for (field, text) in [("description", &listing.description), ("docUrl", &listing.doc_url)] {
            if let Some(text) = text {
                entry[field] = text.as_str().into();
            }
        }
        let Some(category) = &listing.category else { return };
        for other in self.list_mut("categories").filter(|other| other["name"] != *category) {
            if let Some(Value::Array(datasets)) = other.get_mut("datasets") {
                datasets.retain(|dataset| dataset != name);
            }
        }
        if !category.is_empty() {
            self.file_under(json!({"name": category, "published": true}), name);
        }
    }

    /// Takes over a dataset's entry and categories from another manifest, unless it has an entry.
    pub fn adopt(&mut self, name: &str, from: &Self) {
        let Some((_, entry)) = from.entries().find(|(other, _)| *other == name) else { return };
        if self.entries().any(|(other, _)| other == name) {
            return;
        }
        self.find_or_add("tables", entry.clone());
        let holds = |category: &&Value| list(&category["datasets"]).any(|dataset| dataset == name);
        for category in
            list(&from.0["categories"]).filter(holds).filter(|it| it["name"].is_string())
        {
            let mut empty = category.clone();
            empty["datasets"] = json!([]);
            self.file_under(empty, name);
        }
    }

    /// Corrects the entries for students: a retired dataset is hidden, and a live one has its true
    /// age. With `all`, every dataset has its age and size, and an entry that names none is hidden.
    pub fn correct(&mut self, library: &[DatasetState], all: bool) {
        let states: HashMap<_, _> = library.iter().map(|state| (state.name(), state)).collect();
        for entry in self.list_mut("tables") {
            let Some(name) = entry["name"].as_str() else { continue };
            let state = states.get(name);
            let is_live = state.is_some_and(|state| state.status.source.is_some());
            let Some(dataset) = state.and_then(|state| state.dataset.as_ref()) else {
                if all {
                    entry["published"] = false.into();
                }
                continue;
            };
            if dataset.retired {
                entry["published"] = false.into();
            }
            if is_live {
                entry["current"] = true.into();
            }
            if is_live || all {
                entry["lastUpdated"] = dataset.as_of.into();
            }
            if all {
                entry["rows"] = dataset.rows.into();
            }
        }
    }

    pub(super) fn checked_text(&self) -> Result<String> {
        Some(self.to_json())
            .filter(|text| text.len() <= MAX_MANIFEST_BYTES)
            .ok_or_else(|| invalid(format!("A manifest may be {MAX_MANIFEST_BYTES} bytes.")))
    }

    fn file_under(&mut self, category: Value, name: &str) {
        match &mut self.find_or_add("categories", category)["datasets"] {
            Value::Array(datasets) if datasets.iter().any(|dataset| dataset == name) => {}
            Value::Array(datasets) => datasets.push(name.into()),
            other => *other = json!([name]),
        }
    }

    /// The object of a list that has the name of `new`, which is appended if there is none.
    fn find_or_add(&mut self, field: &str, new: Value) -> &mut Value {
        let items = &mut self.0[field];
        let found = list(items).position(|item| item["name"] == new["name"]);
        let at = found.unwrap_or(list(items).count());
        if let (None, Value::Array(items)) = (found, &mut *items) {
            items.push(new);
        }
        &mut items[at]
    }

    fn list_mut(&mut self, field: &str) -> impl Iterator<Item = &mut Value> {
        self.0[field].as_array_mut().into_iter().flatten()
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn invalid(message: impl Into<String>) -> Error {
    Kind::ManifestInvalid.because(message)
}
