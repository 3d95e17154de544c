//! Walking a database, and the records that its documents become.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use datablock_model::foreign_key::{PARENT_ID, PARENT_TABLE};
use datablock_model::{ID, Record, foreign_key, json};
use futures::{StreamExt, stream};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressStyle};

use super::client::{Listed, Reader};
use super::value::plain_fields;

const PARALLEL_CALLS: usize = 16;

const DOCUMENT_ID: &str = "_document_id";
pub(super) const PATH: &str = datablock_model::foreign_key::PATH;
const CREATE_TIME: &str = "_create_time";
const UPDATE_TIME: &str = "_update_time";

/// By their ids, which name their tables.
pub(super) type Collections = IndexMap<String, Collection>;

/// The documents of every collection that has one id, wherever it lies. Parents come first.
#[derive(Default)]
pub(super) struct Collection {
    pub documents: Vec<Document>,
    parent_tables: BTreeSet<String>,
}

pub(super) struct Document {
    /// Such as `users/ada/notes/first`.
    pub path: String,
    /// Each name and canonical JSON, or why they cannot be read.
    pub fields: Result<Vec<(String, String)>>,
    create_time: Option<String>,
    update_time: Option<String>,
}

/// Reads a level at a time. Any document may have collections, and only a call of its own tells.
pub(super) async fn walk(reader: &Reader<'_>) -> Result<Collections> {
    let style = ProgressStyle::with_template("{spinner} Read {human_pos} documents in {elapsed}")?;
    let progress = ProgressBar::new_spinner().with_style(style);
    let (mut collections, mut seen) = (Collections::new(), HashSet::new());
    let mut level = vec![String::new()];
    while !level.is_empty() {
        let parents = stream::iter(std::mem::take(&mut level));
        let mut lists = parents.map(|parent| children(reader, parent)).buffered(PARALLEL_CALLS);
        while let Some(children) = lists.next().await {
            for document in children?.into_iter().filter(|child| seen.insert(child.path.clone())) {
                progress.inc(1);
                level.push(document.path.clone());
                let collection =
                    collections.entry(table_of(&document.path).to_owned()).or_default();
                collection.parent_tables.extend(document.parent().map(table_of).map(str::to_owned));
                collection.documents.push(document);
            }
        }
    }
    progress.finish_and_clear();
    Ok(collections)
}

async fn children(reader: &Reader<'_>, parent: String) -> Result<Vec<Document>> {
    let mut children = Vec::new();
    for id in reader.collection_ids(&parent).await? {
        let collection = if parent.is_empty() { id } else { format!("{parent}/{id}") };
        children.extend(
            reader.documents(&collection, |listed| Document::new(&collection, listed)).await?,
        );
    }
    Ok(children)
}

fn table_of(document: &str) -> &str {
    document.rsplit('/').nth(1).unwrap_or_default()
}

fn id_of(document: &str) -> &str {
    document.rsplit('/').next().unwrap_or_default()
}

impl Document {
    fn new(collection: &str, Listed { name, fields, create_time, update_time }: Listed) -> Self {
        let fields = plain_fields(&fields).map(|fields| {
            fields.into_iter().map(|(name, value)| (name, json::canonical(&value))).collect()
        });
        Self { path: format!("{collection}/{}", id_of(&name)), fields, create_time, update_time }
    }

    /// The path of the document that it lies under.
    pub(super) fn parent(&self) -> Option<&str> {
        self.path.rsplitn(3, '/').nth(2)
    }
}

impl Collection {
    /// `parent_id` is absent if a limit kept the parent out.
    pub(super) fn record(
        &self,
        document: &Document,
        fields: &[(String, String)],
        parent_id: Option<u64>,
    ) -> Record {
        let parent_id = parent_id.map_or("null".to_owned(), |id| id.to_string());
        let links = match (document.parent(), self.foreign_key()) {
            (None, _) => Vec::new(),
            (Some(_), Some(column)) => vec![(column, parent_id)],
            (Some(parent), None) => {
                vec![
                    (PARENT_TABLE.to_owned(), json::string(table_of(parent))),
                    (PARENT_ID.to_owned(), parent_id),
                ]
            }
        };
        let cell = |(name, text): (&str, Option<&str>)| {
            (name.to_owned(), text.map_or("null".to_owned(), json::string))
        };
        let about = [
            (PATH, Some(document.path.as_str())),
            (CREATE_TIME, document.create_time.as_deref()),
            (UPDATE_TIME, document.update_time.as_deref()),
        ];
        let fields = fields.iter().map(|(name, cell)| (self.column(name), cell.clone()));
        let id = cell((DOCUMENT_ID, Some(id_of(&document.path))));
        [id].into_iter().chain(fields).chain(links).chain(about.map(cell)).collect()
    }

    /// A field's column. One whose name is taken gains an underscore, and so `id_` must too.
    pub(super) fn column(&self, field: &str) -> String {
        let stem = field.trim_end_matches('_');
        let is_link = match self.foreign_key() {
            Some(column) => stem == column,
            None => !self.parent_tables.is_empty() && [PARENT_TABLE, PARENT_ID].contains(&stem),
        };
        let is_taken = is_link || [ID, DOCUMENT_ID, PATH, CREATE_TIME, UPDATE_TIME].contains(&stem);
        if is_taken { format!("{field}_") } else { field.to_owned() }
    }

    /// The one column that points to parents, unless they are in several tables.
    fn foreign_key(&self) -> Option<String> {
        let only = self.parent_tables.first().filter(|_| self.parent_tables.len() == 1)?;
        Some(foreign_key::column_for(only)).filter(|column| column != DOCUMENT_ID)
    }
}
