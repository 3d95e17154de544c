//! The record that a document becomes.

use std::collections::BTreeSet;

use anyhow::Result;
use datablock_downloads::Rewriter;
use datablock_model::foreign_key::{PARENT_ID, PARENT_TABLE, PATH};
use datablock_model::{ID, Record, foreign_key, json};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::firestore::document::Document;

const DOCUMENT_ID: &str = "_document_id";
const CREATE_TIME: &str = "_create_time";
const UPDATE_TIME: &str = "_update_time";

/// The columns of one table, which depend on the tables that its documents lie under.
pub(super) struct Layout<'a> {
    pub parents: BTreeSet<String>,
    /// The one column that points to parents, unless they are in several tables.
    foreign_key: Option<String>,
    links: &'a Rewriter,
    /// The fields that have had to take another name, each with that name.
    pub renamed: BTreeSet<(String, String)>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(parents: BTreeSet<String>, links: &'a Rewriter) -> Self {
        let only = parents.first().filter(|_| parents.len() == 1);
        let foreign_key = only.map(|it| foreign_key::column_for(it)).filter(|it| it != DOCUMENT_ID);
        Self { parents, foreign_key, links, renamed: BTreeSet::new() }
    }

    /// `parent_id` is absent if a limit kept the parent out.
    pub(super) fn record(
        &mut self,
        document: &Document,
        fields: &str,
        parent_id: Option<u64>,
    ) -> Result<Record> {
        let parent_id = parent_id.map_or("null".to_owned(), |id| id.to_string());
        let links = match (document.path.parent(), self.foreign_key.clone()) {
            (None, _) => Vec::new(),
            (Some(_), Some(column)) => vec![(column, parent_id)],
            (Some(parent), None) => vec![
                (PARENT_TABLE.to_owned(), json::string(parent.collection())),
                (PARENT_ID.to_owned(), parent_id),
            ],
        };
        let cell = |(name, text): (&str, Option<&str>)| {
            (name.to_owned(), text.map_or("null".to_owned(), json::string))
        };
        let about = [
            (PATH, Some(document.path.0.as_str())),
            (CREATE_TIME, document.create_time.as_deref()),
            (UPDATE_TIME, document.update_time.as_deref()),
        ];
        let fields: IndexMap<String, &RawValue> = json::parse_stored(fields)?;
        let field = |(name, value): (String, &RawValue)| {
            (self.column(name), self.links.rewrite(value.get()).into_owned())
        };
        let id = cell((DOCUMENT_ID, Some(document.path.id())));
        Ok([id]
            .into_iter()
            .chain(fields.into_iter().map(field))
            .chain(links)
            .chain(about.map(cell))
            .collect())
    }

    /// A field's column. One whose name is taken gains an underscore, and so `id_` must too.
    fn column(&mut self, field: String) -> String {
        let stem = field.trim_end_matches('_');
        let is_link = match &self.foreign_key {
            Some(column) => stem == column,
            None => !self.parents.is_empty() && [PARENT_TABLE, PARENT_ID].contains(&stem),
        };
        if !is_link && ![ID, DOCUMENT_ID, PATH, CREATE_TIME, UPDATE_TIME].contains(&stem) {
            return field;
        }
        let column = format!("{field}_");
        self.renamed.insert((field, column.clone()));
        column
    }
}
