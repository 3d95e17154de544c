//! The fields of `Mutation`. An operation runs twice: once to collect its writes, which are then
//! applied as one batch, and once to show their results.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use async_graphql::dynamic::{Field, InputObject, InputValue, Object, ResolverContext, TypeRef};
use async_graphql::{Result, Value};
use datablock_model::batch::{Cells, Write};
use datablock_model::foreign_key::PARENT_TABLE;
use datablock_model::json::Canonical;
use datablock_model::schema::Shape;
use datablock_model::{ID, Name, Record, json};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::fields::{argument, as_list, field, optional};
use super::links::{Link, LinkKind};
use super::lists::Listing;
use super::names::Names;
use super::objects::{TableType, Types};
use super::source::Row;

/// What a mutation's fields ask for, and later what came of it.
#[derive(Default)]
pub(super) struct Batch(Mutex<State>);

#[derive(Default)]
struct State {
    writes: Vec<Write>,
    /// Each field's own write, by its name in the response.
    positions: HashMap<String, usize>,
    results: Vec<Box<RawValue>>,
}

/// What a nested create needs to know of each table, by its name.
type Inputs = BTreeMap<String, Input>;

struct Input {
    listing: Arc<Listing>,
    parents: HashMap<String, Link>,
    children: HashMap<String, Link>,
}

#[derive(Deserialize)]
struct WithId {
    id: u64,
}

impl Batch {
    pub(super) fn take_writes(&self) -> Vec<Write> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner).writes)
    }

    pub(super) fn set_results(&self, results: Vec<Box<RawValue>>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).results = results;
    }
}

/// `lists` name the tables' fields of `Query`, in order.
pub(super) fn root(types: &mut Types, lists: &[String]) -> Object {
    let input = |(name, table): (&String, &TableType)| {
        let [parents, children] =
            [&table.parents, &table.children].map(|it| it.iter().cloned().collect());
        (name.clone(), Input { listing: table.listing.clone(), parents, children })
    };
    let inputs: Arc<Inputs> = Arc::new(types.tables.iter().map(input).collect());
    let mut claim = |suffix: &str| -> BTreeMap<String, String> {
        let Types { tables, names, .. } = &mut *types;
        tables
            .iter()
            .map(|(table, it)| (table.clone(), names.claim(&format!("{}{suffix}", it.name))))
            .collect()
    };
    let [records, sets, adds] = ["Input", "Set", "Add"].map(&mut claim);
    let (mut root, mut names) = (Object::new("Mutation"), Names::default());
    for ((table, input), list) in inputs.iter().zip(lists) {
        let (listing, result) = (&input.listing, types.tables[table].name.clone());
        let mut cell =
            |(name, _, shape): (&String, &String, &Shape)| (name.clone(), input_type(types, shape));
        let cells = Vec::from_iter(listing.cells().map(&mut cell));
        let numbers =
            Vec::from_iter(listing.cells().filter(|(.., shape)| is_number(shape)).map(cell));
        let own = &types.tables[table];
        // A table with no columns has no input type, since a type must have a field.
        let has_input = |table: &str| {
            !inputs[table].listing.schema.columns.is_empty() || !inputs[table].children.is_empty()
        };
        let parents = own.parents.iter().filter(|(_, it)| has_input(&it.parent));
        let parents =
            parents.map(|(name, it)| (name.clone(), TypeRef::named(&records[&it.parent])));
        let children = own
            .children
            .iter()
            .map(|(name, it)| (name.clone(), TypeRef::named_nn_list(&records[&it.child])));
        let nested = Vec::from_iter(cells.iter().cloned().chain(parents).chain(children));
        let mut object = |argument: &str, name: &String, fields: Vec<(String, TypeRef)>| {
            let fields =
                Vec::from_iter(fields.into_iter().map(|(name, it)| InputValue::new(name, it)));
            let argument = (!fields.is_empty()).then(|| optional((argument, name)))?;
            types
                .all
                .push(fields.into_iter().fold(InputObject::new(name), InputObject::field).into());
            Some(argument)
        };
        let id = || InputValue::new(ID, TypeRef::named_nn(TypeRef::INT));
        let mutations: [(&str, Plan, Vec<InputValue>); 3] = [
            ("create", create, Vec::from_iter(object("record", &records[table], nested))),
            (
                "update",
                update,
                [
                    Some(id()),
                    object("set", &sets[table], cells),
                    object("add", &adds[table], numbers),
                ]
                .into_iter()
                .flatten()
                .collect(),
            ),
            ("delete", delete, vec![id()]),
        ];
        for (verb, plan, arguments) in mutations {
            let mutation =
                mutation(&names.claim(&format!("{verb}_{list}")), &result, &inputs, table, plan);
            root = root.field(arguments.into_iter().fold(mutation, Field::argument));
        }
    }
    root
}

/// Adds a field's writes, and gives the position of the one whose record it shows.
type Plan = fn(&ResolverContext, &Inputs, &str, &mut Vec<Write>) -> Result<usize>;

fn mutation(name: &str, result: &str, inputs: &Arc<Inputs>, table: &str, plan: Plan) -> Field {
    let (inputs, table) = (inputs.clone(), table.to_owned());
    field(name, TypeRef::named_nn(result), move |call| {
        let mut state = call.data::<Arc<Batch>>()?.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A field that is written twice under one name is one field.
        let key = call.item.node.response_key().node.to_string();
        if !state.positions.contains_key(&key) {
            let position = plan(call, &inputs, &table, &mut state.writes)?;
            state.positions.insert(key.clone(), position);
        }
        let row = match state.results.get(state.positions[&key]).map(|result| result.get()) {
            Some(json) => {
                Row::alone(json::parse_stored::<WithId>(json)?.id, &Record::from_stored(json)?)
            }
            // Selecting from this finds a link that the caller may not follow, while nothing is written yet.
            None => Row::alone(0, &Record::default()),
        };
        Ok(Some(row.into_value()))
    })
}

fn create(
    call: &ResolverContext,
    inputs: &Inputs,
    table: &str,
    writes: &mut Vec<Write>,
) -> Result<usize> {
    create_nested(inputs, table, argument(call, "record").unwrap_or(&Value::Null), None, writes)
}

/// Parents come before the record, and children after it. `under` is the create that it is a child of.
fn create_nested(
    inputs: &Inputs,
    table: &str,
    value: &Value,
    under: Option<(&Link, usize)>,
    writes: &mut Vec<Write>,
) -> Result<usize> {
    let input = &inputs[table];
    let (mut record, mut ids) = (cells(&input.listing, value)?, IndexMap::new());
    let nested = || fields(value).filter(|(_, value)| **value != Value::Null);
    for (link, value) in
        nested().filter_map(|(name, value)| Some((input.parents.get(name)?, value)))
    {
        ids.insert(link.column.clone(), create_nested(inputs, &link.parent, value, None, writes)?);
    }
    let is_repeated = under.is_some_and(|(link, position)| {
        if link.kind == LinkKind::Polymorphic {
            record.insert(PARENT_TABLE.to_owned(), Canonical::of(link.parent.as_str()));
        }
        ids.insert(link.column.clone(), position).is_some()
    });
    if is_repeated
        || ids.keys().any(|column| record.get(column).is_some_and(|cell| !cell.is_null()))
    {
        return Err(
            "A nested record's foreign key comes from its nesting, and cannot be given too.".into(),
        );
    }
    let position = writes.len();
    writes.push(Write::Create { table_name: Name(table.to_owned()), record, ids });
    for (link, list) in
        nested().filter_map(|(name, value)| Some((input.children.get(name)?, value)))
    {
        for child in as_list(list) {
            create_nested(inputs, &link.child, child, Some((link, position)), writes)?;
        }
    }
    Ok(position)
}

fn update(
    call: &ResolverContext,
    inputs: &Inputs,
    table: &str,
    writes: &mut Vec<Write>,
) -> Result<usize> {
    let given = |name| cells(&inputs[table].listing, argument(call, name).unwrap_or(&Value::Null));
    let number = |(column, cell): (String, Canonical)| match serde_json::from_str(cell.as_str()) {
        Ok(number) => Ok((column, number)),
        Err(_) => Err("Only a number can be added."),
    };
    let (set, add) =
        (given("set")?, given("add")?.into_iter().map(number).collect::<Result<_, _>>()?);
    writes.push(Write::Patch {
        unset: Vec::new(),
        table_name: Name(table.to_owned()),
        id: id(call)?,
        set,
        add,
        conditions: Vec::new(),
    });
    Ok(writes.len() - 1)
}

fn delete(
    call: &ResolverContext,
    _: &Inputs,
    table: &str,
    writes: &mut Vec<Write>,
) -> Result<usize> {
    writes.push(Write::Delete {
        table_name: Name(table.to_owned()),
        id: id(call)?,
        conditions: Vec::new(),
    });
    Ok(writes.len() - 1)
}

/// No record has the id 0, as none has one below it.
fn id(call: &ResolverContext) -> Result<u64> {
    Ok(call.args.try_get(ID)?.i64()?.max(0) as u64)
}

fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = if let Value::Object(fields) = value { Some(fields) } else { None };
    fields.into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// The fields of an input that are cells, by their columns.
fn cells(listing: &Listing, input: &Value) -> Result<Cells> {
    let cell = |(column, value): (&String, &Value)| {
        let json = match (&listing.schema.columns[column], value) {
            (Shape::List(_), value) if *value != Value::Null => {
                Value::List(as_list(value).to_vec())
            }
            _ => value.clone(),
        };
        Ok((column.clone(), Canonical::of(json.into_json()?)))
    };
    fields(input)
        .filter_map(|(name, value)| Some((listing.columns.get(name)?, value)))
        .map(cell)
        .collect()
}

/// A map is given as `JSON`, under the keys that it is stored with.
fn input_type(types: &mut Types, shape: &Shape) -> TypeRef {
    match shape {
        Shape::List(item) => {
            TypeRef::List(Box::new(TypeRef::NonNull(Box::new(input_type(types, item)))))
        }
        _ => types.scalar(shape.scalar()),
    }
}

fn is_number(shape: &Shape) -> bool {
    matches!(shape, Shape::Int | Shape::BigInt { .. } | Shape::Float)
}
