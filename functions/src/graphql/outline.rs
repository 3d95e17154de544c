//! The schema that an operation runs on, and the tables and columns that it must read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_graphql::parser::types::OperationType;
use datablock_model::Result;
use datablock_model::foreign_key::{PARENT_ID, PARENT_TABLE, PATH};
use datablock_model::schema::{ProjectSchema, Shape, TableSchema};
use datablock_store::project::Project;
use datablock_store::{Listed, Select};
use futures::{StreamExt, TryStreamExt, stream};
use heck::ToUpperCamelCase;

use super::links::{Link, LinkKind, stem};
use super::mentions::Mentions;
use super::request::Operation;

const TABLES_AT_ONCE: usize = 4;

pub(super) struct Outline<'a> {
    pub schema: Arc<ProjectSchema>,
    pub is_pinned: bool,
    /// The columns to read, by table.
    pub needed: BTreeMap<String, BTreeSet<String>>,
    /// The heads that were read to infer the schema, if it was inferred.
    pub listed: Option<Vec<Listed<'a>>>,
}

impl<'a> Outline<'a> {
    pub(super) async fn of(project: &'a Project, operation: &Operation) -> Result<Self> {
        let state = project.state().await?;
        let (schema, listed) = match project.store.pinned_schema(&state).await? {
            Some(pinned) => (pinned, None),
            None => {
                let listed = project.tables().list(&state).await?;
                (Arc::new(infer(&listed, &operation.mentions).await?), Some(listed))
            }
        };
        Ok(Self { needed: needed(&schema, operation), schema, is_pinned: listed.is_none(), listed })
    }
}

/// Only what an operation names gets its true type. The rest is never seen, so it need not be read.
async fn infer(listed: &[Listed<'_>], mentions: &Mentions) -> Result<ProjectSchema> {
    let mut schema: ProjectSchema =
        listed.iter().map(|it| (it.name.clone(), TableSchema::default())).collect();
    let is_named = |table: &str| {
        mentions.is_introspection
            || mentions.roots.name(table)
            || mentions.nested.name(table)
            || mentions.types.name(&table.to_upper_camel_case())
    };
    let (mut due, mut done) =
        (Vec::from_iter(listed.iter().filter(|it| is_named(&it.name))), BTreeSet::new());
    while !due.is_empty() {
        done.extend(due.iter().map(|table| &table.name));
        let tables = Vec::from_iter(due.iter().map(|table| infer_table(table, mentions)));
        let tables: Vec<TableSchema> =
            stream::iter(tables).buffered(TABLES_AT_ONCE).try_collect().await?;
        schema.extend(due.iter().map(|table| table.name.clone()).zip(tables));
        let followed = Link::all(&schema)
            .into_iter()
            .filter(|link| mentions.nested.name(&link.parent_field()));
        let parents = BTreeSet::from_iter(followed.map(|link| link.parent));
        due = listed
            .iter()
            .filter(|it| parents.contains(&it.name) && !done.contains(&it.name))
            .collect();
    }
    Ok(schema)
}

async fn infer_table(listed: &Listed<'_>, mentions: &Mentions) -> Result<TableSchema> {
    let Some(table) = listed.find().await? else { return Ok(TableSchema::default()) };
    if mentions.is_introspection {
        return table.infer(Select::All).await;
    }
    let Mentions { nested, .. } = mentions;
    let is_key =
        |column: &str| column == PARENT_TABLE || column.to_ascii_lowercase().ends_with("id");
    let is_wanted = |column: &&str| {
        let parent = stem(if *column == PARENT_TABLE { PARENT_ID } else { column });
        nested.name(column)
            || nested.name(&format!("{}_by_{column}", listed.name))
            || (is_key(column) && (nested.name(parent) || nested.name(&listed.name)))
    };
    let wanted = Vec::from_iter(table.columns().filter(is_wanted).map(str::to_owned));
    let schema = table.infer(Select::Only(&wanted)).await?;
    // A map's type gets a number if another column's map has taken its name.
    let is_nested = |shape: &Shape| matches!(shape, Shape::Map(_) | Shape::List(_));
    match mentions.sees_types && schema.columns.values().any(is_nested) {
        true => table.infer(Select::All).await,
        false => Ok(schema),
    }
}

fn needed(
    schema: &ProjectSchema,
    Operation { kind, mentions, .. }: &Operation,
) -> BTreeMap<String, BTreeSet<String>> {
    let mut reached = BTreeSet::from_iter(schema.keys().filter(|table| mentions.roots.name(table)));
    let mut needed = BTreeMap::<String, BTreeSet<String>>::new();
    // A mutation or a subscription is given its own records.
    if *kind == OperationType::Query {
        needed.extend(reached.iter().map(|table| ((*table).clone(), BTreeSet::new())));
    }
    let links = Link::all(schema);
    let (mut followed, mut count) = (Vec::new(), None);
    while count.replace(reached.len()) != Some(reached.len()) {
        for link in &links {
            for (from, to, field) in [
                (&link.child, &link.parent, link.parent_field()),
                (&link.parent, &link.child, link.children_field()),
            ] {
                if reached.contains(from) && mentions.selected.name(&field) {
                    reached.insert(to);
                    needed.entry(to.clone()).or_default();
                    followed.push(link);
                }
            }
        }
    }
    for (table, columns) in &mut needed {
        let all = schema[table].columns.keys();
        columns.extend(all.filter(|name| mentions.searches || mentions.nested.name(name)).cloned());
    }
    for link in followed {
        let tables = (link.kind == LinkKind::Polymorphic).then(|| PARENT_TABLE.to_owned());
        needed
            .entry(link.child.clone())
            .and_modify(|it| it.extend(tables.into_iter().chain([link.column.clone()])));
        needed
            .entry(link.parent.clone())
            .and_modify(|it| it.extend(link.is_reference().then(|| PATH.to_owned())));
    }
    needed
}
