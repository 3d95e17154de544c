//! Foreign keys. Nothing stored marks one, so they are found by the names of columns, and a Firestore
//! reference by its form.

use std::collections::HashMap;

use datablock_model::foreign_key::{PARENT_ID, PARENT_TABLE};
use datablock_model::schema::{ProjectSchema, Shape, TableSchema};
use datablock_model::{foreign_key, json};
use heck::ToSnakeCase;

/// A column of one table that points to records of another.
#[derive(Clone)]
pub(super) struct Link {
    pub child: String,
    pub parent: String,
    pub column: String,
    pub kind: LinkKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkKind {
    /// The column is named after the table alone, as `authors_id` and `author_id` are.
    Plain,
    /// It has more words before that, as `first_author_id` has.
    Role,
    /// It is `parent_id`, in the rows whose `parent_table` names the parent.
    Polymorphic,
    /// It holds a document's name, or a list of them, in place of an id.
    Reference { is_list: bool },
}

impl Link {
    pub(super) fn all(schema: &ProjectSchema) -> Vec<Self> {
        let (mut links, tables) = (Vec::new(), Tables::of(schema));
        for (child, table) in schema {
            let link = |parent: &str, column: &str, kind| Self {
                child: child.clone(),
                parent: parent.to_owned(),
                column: column.to_owned(),
                kind,
            };
            let polymorphic = polymorphic_parents(schema, table);
            for (column, shape) in &table.columns {
                let is_taken = column == PARENT_ID && !polymorphic.is_empty();
                if !is_taken && matches!(shape, Shape::Int | Shape::Unknown) {
                    let named = tables.named_by(column, child);
                    links.extend(named.map(|(parent, kind)| link(parent, column, kind)));
                }
            }
            links.extend(
                polymorphic.into_iter().map(|it| link(it, PARENT_ID, LinkKind::Polymorphic)),
            );
            for (column, shape) in &table.columns {
                let (item, is_list) =
                    if let Shape::List(item) = shape { (&**item, true) } else { (shape, false) };
                let Shape::Reference(collections) = item else { continue };
                let parents = collections.iter().filter(|name| schema.contains_key(*name));
                links.extend(parents.map(|it| link(it, column, LinkKind::Reference { is_list })));
            }
        }
        links
    }

    pub(super) fn is_reference(&self) -> bool {
        matches!(self.kind, LinkKind::Reference { .. })
    }

    /// What the child's field for its parent is to be called.
    pub(super) fn parent_field(&self) -> String {
        match self.kind {
            LinkKind::Reference { is_list } => {
                format!("{}_record{}", self.column, if is_list { "s" } else { "" })
            }
            _ => stem(&self.column).to_owned(),
        }
    }

    /// The same for the parent's field for its children.
    pub(super) fn children_field(&self) -> String {
        match self.kind {
            LinkKind::Plain | LinkKind::Polymorphic => self.child.clone(),
            LinkKind::Role => format!("{}_by_{}", self.child, stem(&self.column)),
            LinkKind::Reference { .. } => format!("{}_by_{}", self.child, self.column),
        }
    }

    /// The cells, in the parent's `id` or `_path`, that a child points to. `cell` gives the child's.
    pub(super) fn targets<'a>(&self, cell: impl Fn(&str) -> Option<&'a str>) -> Vec<String> {
        let key = cell(&self.column).unwrap_or("null");
        let references = match self.kind {
            LinkKind::Polymorphic if cell(PARENT_TABLE) != Some(&json::string(&self.parent)) => {
                return Vec::new();
            }
            LinkKind::Reference { is_list: true } => serde_json::from_str(key).unwrap_or_default(),
            LinkKind::Reference { is_list: false } => {
                Vec::from_iter(serde_json::from_str::<String>(key))
            }
            _ => return vec![key.to_owned()],
        };
        let documents = references.iter().filter_map(|it| foreign_key::referent(it));
        documents
            .filter(|(table, _)| *table == self.parent)
            .map(|(_, path)| json::string(path))
            .collect()
    }
}

/// A column's name without its `_id` or `Id`.
pub(super) fn stem(column: &str) -> &str {
    let cut = column.floor_char_boundary(column.len().saturating_sub("id".len()));
    column[..cut].trim_end_matches(['_', ' ', '-'])
}

fn polymorphic_parents<'a>(schema: &'a ProjectSchema, table: &TableSchema) -> Vec<&'a str> {
    if table.parent_tables.is_empty() || !table.columns.contains_key(PARENT_ID) {
        return Vec::new();
    }
    schema
        .keys()
        .filter(|it| table.parent_tables.contains(&json::string(it)))
        .map(String::as_str)
        .collect()
}

struct Tables<'a> {
    /// By the column that an import would point to each with.
    columns: HashMap<String, &'a str>,
    /// By their names in snake case, and by the singulars of those. A name beats a singular.
    spellings: HashMap<String, &'a str>,
}

impl<'a> Tables<'a> {
    fn of(schema: &'a ProjectSchema) -> Self {
        let all =
            Vec::from_iter(schema.keys().map(|name| (name.as_str(), foreign_key::spellings(name))));
        let mut spellings = HashMap::new();
        for rank in 0..all.first().map_or(0, |(_, names)| names.len()) {
            for (table, names) in &all {
                if let Some(name) = &names[rank] {
                    spellings.entry(name.clone()).or_insert(*table);
                }
            }
        }
        Self {
            columns: all.iter().map(|(name, _)| (foreign_key::column_for(name), *name)).collect(),
            spellings,
        }
    }

    fn named_by(&self, column: &str, child: &str) -> Option<(&'a str, LinkKind)> {
        if let Some(parent) = self.columns.get(column) {
            return Some((parent, LinkKind::Plain));
        }
        let words = column.to_snake_case();
        let stem = words.strip_suffix("_id")?;
        if let Some(&parent) = self.spellings.get(stem) {
            // A `student_id` in `students` is the student's own number.
            return (parent != child).then_some((parent, LinkKind::Plain));
        }
        let mut endings = stem.match_indices('_').map(|(at, _)| &stem[at + 1..]);
        endings
            .find_map(|ending| self.spellings.get(ending))
            .map(|&parent| (parent, LinkKind::Role))
    }
}
