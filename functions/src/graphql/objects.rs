//! Each table's type: its cells, the maps inside them, and its links in both directions.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_graphql::Value;
use async_graphql::dynamic::{
    Field, FieldValue, Interface, InterfaceField, Object, Scalar, Type, TypeRef,
};
use datablock_model::limits::MAX_MAP_TYPES;
use datablock_model::schema::{ProjectSchema, Shape};
use datablock_model::{ID, Kind, quoted};
use heck::ToUpperCamelCase;
use indexmap::IndexMap;

use super::conditions::{filter_name, filter_type};
use super::fields::{field, output, renamed};
use super::links::{Link, LinkKind};
use super::lists::Listing;
use super::names::Names;
use super::source::{Row, Sources};

/// What every table's type implements, and what a parent is that may be in several tables.
const RECORD: &str = "Record";
const BUILT_IN: [&str; 6] = ["Query", RECORD, "ID", "Mutation", "Subscription", "Upload"];
const OWN_SCALARS: [(&str, &str); 2] =
    [("BigInt", "A whole number of up to 64 bits."), ("JSON", "Any JSON value.")];

/// A schema's types, as far as they are made.
pub(super) struct Types {
    /// By the tables' names.
    pub tables: BTreeMap<String, TableType>,
    pub names: Names,
    /// Only those in use, or SDL would show more than introspection does. A repeat is harmless.
    pub all: Vec<Type>,
    map_types: usize,
}

pub(super) struct TableType {
    pub name: String,
    pub page_name: String,
    pub listing: Arc<Listing>,
    /// Its fields that follow one foreign key, up to a parent or down to children.
    pub parents: Vec<(String, Link)>,
    pub children: Vec<(String, Link)>,
    field_names: Names,
}

impl Types {
    /// Tables claim their names before maps do, and columns before links.
    pub(super) fn of(schema: &ProjectSchema) -> Self {
        let scalars = Shape::SCALARS.map(|shape| shape.scalar());
        let built_in = BUILT_IN.into_iter().chain(scalars).map(str::to_owned);
        let mut names = Names::without(built_in.chain(scalars.map(filter_name)));
        let claimed = names.claim_all(schema.keys().map(|name| name.to_upper_camel_case()));
        let mut tables = BTreeMap::new();
        for (table, name) in schema.iter().zip(claimed) {
            // Fields are also the values of an enum, which cannot be these words.
            let mut field_names = Names::without([ID, "true", "false", "null"]);
            let fields = field_names.claim_all(table.1.columns.keys());
            let listing = Arc::new(Listing::new(table, fields, &name, &mut names));
            let (page_name, parents, children) =
                (names.claim(&format!("{name}Page")), Vec::new(), Vec::new());
            tables.insert(
                table.0.clone(),
                TableType { name, page_name, listing, parents, children, field_names },
            );
        }
        let (mut types, links) =
            (Self { tables, names, all: Vec::new(), map_types: 0 }, Link::all(schema));
        schema.keys().for_each(|table| types.add_table(table, &links));
        types
    }

    pub(super) fn scalar(&mut self, name: &str) -> TypeRef {
        let own = OWN_SCALARS.into_iter().filter(|(own, _)| *own == name);
        self.all.extend(own.map(|(_, about)| Scalar::new(name).description(about).into()));
        TypeRef::named(name)
    }

    fn add_table(&mut self, table: &str, links: &[Link]) {
        let (name, listing) = (self.tables[table].name.clone(), self.tables[table].listing.clone());
        let mut fields = vec![field(ID, TypeRef::named_nn(TypeRef::INT), |call| {
            Ok(output(Row::of(call)?.id()))
        })];
        for (field_name, column, shape) in listing.cells() {
            let type_ref = self.type_of(shape, &name, column);
            fields.push(renamed(
                cell_field(field_name, type_ref, &listing, column),
                field_name,
                column,
            ));
        }
        // References claim their names last, so that they change no other field's.
        for is_reference in [false, true] {
            let links = || links.iter().filter(|link| link.is_reference() == is_reference);
            for links in grouped(links().filter(|it| it.child == table), |it| it.column.clone()) {
                fields.push(self.parent_field(table, links));
            }
            let to_here = links().filter(|it| it.parent == table);
            for links in grouped(to_here, |it| (it.child.clone(), it.children_field())) {
                fields.push(self.children_field(table, links));
            }
        }
        self.all.push(
            fields.into_iter().fold(Object::new(&name).implement(RECORD), Object::field).into(),
        );
        self.all.extend(listing.argument_types());
        let id = InterfaceField::new(ID, TypeRef::named_nn(TypeRef::INT));
        self.all.push(Interface::new(RECORD).field(id).into());
        for scalar in listing.scalars() {
            self.scalar(scalar);
            self.all.push(filter_type(scalar).into());
        }
    }

    /// A map's type is named after its table's and its own key, however deep it lies.
    fn type_of(&mut self, shape: &Shape, table_type: &str, key: &str) -> TypeRef {
        match shape {
            Shape::List(item) => TypeRef::List(Box::new(TypeRef::NonNull(Box::new(
                self.type_of(item, table_type, key),
            )))),
            Shape::Map(shapes) if !shapes.is_empty() && self.map_types < MAX_MAP_TYPES => {
                self.map_types += 1;
                let name = self.names.claim(&format!("{table_type}{}", key.to_upper_camel_case()));
                let mut object = Object::new(&name);
                for (field_name, (key, shape)) in
                    Names::default().claim_all(shapes.keys()).iter().zip(shapes)
                {
                    let wanted = key.clone();
                    let entry =
                        field(field_name, self.type_of(shape, table_type, key), move |call| {
                            let Value::Object(map) = call.parent_value.try_to_value()? else {
                                return Ok(None);
                            };
                            Ok(map.get(wanted.as_str()).cloned().and_then(output))
                        });
                    object = object.field(renamed(entry, field_name, key));
                }
                self.all.push(object.into());
                TypeRef::named(name)
            }
            _ => self.scalar(shape.scalar()),
        }
    }

    /// What one column points to. It has several links if that may be in several tables.
    fn parent_field(&mut self, table: &str, links: Vec<Link>) -> Field {
        let (first, kind) = (links[0].clone(), links[0].kind);
        let is_any = kind == LinkKind::Polymorphic || links.len() > 1;
        let links = Vec::from_iter(
            links.into_iter().map(|link| (self.tables[&link.parent].name.clone(), link)),
        );
        let item = if is_any { RECORD } else { &links[0].0 };
        let is_list = kind == LinkKind::Reference { is_list: true };
        let type_ref = if is_list { TypeRef::named_nn_list_nn(item) } else { TypeRef::named(item) };
        let name = self.claim_field(table, &first.parent_field(), |it, name| {
            it.parents.extend(
                matches!(kind, LinkKind::Plain | LinkKind::Role).then_some((name, first.clone())),
            );
        });
        field(&name, type_ref, move |call| {
            let (row, mut parents) = (Row::of(call)?, Vec::new());
            for (type_name, link) in &links {
                let targets = link.targets(|column| row.cell(column));
                // A table that the caller may not read is no obstacle, unless this field can only lead there.
                if targets.is_empty() && is_any {
                    continue;
                }
                let source = Sources::get(call, &link.parent)?;
                let found = targets
                    .iter()
                    .filter_map(|target| source.parent(link, target))
                    .map(Row::into_value);
                parents.extend(
                    found.map(|it| if is_any { it.with_type(type_name.clone()) } else { it }),
                );
            }
            Ok(if is_list { Some(FieldValue::list(parents)) } else { parents.pop() })
        })
    }

    /// The records of a table that point here.
    fn children_field(&mut self, table: &str, links: Vec<Link>) -> Field {
        let (first, child) = (links[0].clone(), &self.tables[&links[0].child]);
        let (listing, type_ref) = (child.listing.clone(), TypeRef::named_nn_list_nn(&child.name));
        let name = self.claim_field(table, &first.children_field(), |it, name| {
            it.children.extend((!first.is_reference()).then_some((name, first.clone())));
        });
        let children = listing.clone();
        listing.with_arguments(field(&name, type_ref, move |call| {
            let source = Sources::get(call, &children.table)?;
            let rows = children.among(call, &source, source.children(&links, Row::of(call)?))?;
            Ok(Some(source.list(&rows)))
        }))
    }

    fn claim_field(
        &mut self,
        table: &str,
        wanted: &str,
        note: impl FnOnce(&mut TableType, String),
    ) -> String {
        let Some(table) = self.tables.get_mut(table) else { return wanted.to_owned() };
        let name = table.field_names.claim(wanted);
        note(table, name.clone());
        name
    }
}

fn cell_field(name: &str, type_ref: TypeRef, listing: &Arc<Listing>, column: &str) -> Field {
    let (listing, column) = (listing.clone(), column.to_owned());
    field(name, type_ref, move |call| {
        let row = Row::of(call)?;
        let cell = row.cell(&column).unwrap_or("null");
        // No route can write such a cell, but a migration or a dataset's new version can bring one.
        if call.data::<Arc<Sources>>()?.is_pinned
            && listing.schema.check_cell(&column, cell).is_err()
        {
            return Err(Kind::SchemaMismatch.because(format!(
                "The {} of record {} in {} no longer fits the pinned schema. The project's owner must pin it again.",
                quoted(&column), row.id(), quoted(&listing.table)
            )).into());
        }
        Ok(output(serde_json::from_str::<Value>(cell)?))
    })
}

fn grouped<'a, K: Eq + std::hash::Hash>(
    links: impl Iterator<Item = &'a Link>,
    key: impl Fn(&Link) -> K,
) -> Vec<Vec<Link>> {
    let mut groups: IndexMap<K, Vec<Link>> = IndexMap::new();
    links.for_each(|link| groups.entry(key(link)).or_default().push(link.clone()));
    groups.into_values().collect()
}
