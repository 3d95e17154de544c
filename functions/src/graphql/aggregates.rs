//! The field that aggregates a table, as `aggregate_records` does.

use std::sync::Arc;

use async_graphql::dynamic::{
    Enum, Field, InputObject, InputValue, Object, ResolverContext, Type, TypeRef,
};
use async_graphql::{Result, Value};
use datablock_model::query::{Aggregate, Function};
use serde_json::json;

use super::bounds::Budget;
use super::fields::{as_list, field, output};
use super::lists::Listing;
use super::source::Sources;

const RESULT: &str = "Aggregate";
const GROUP: &str = "AggregateGroup";
const FUNCTION: &str = "AggregateFunction";

/// The types that every table's aggregate shares. They need the scalar `JSON`.
pub(super) fn shared_types(names: &Names) -> [Type; 3] {
    let part = |name: &'static str, type_ref| {
        field(name, type_ref, move |call| {
            let Value::Object(parts) = call.parent_value.try_to_value()? else { return Ok(None) };
            Ok(parts.get(name).cloned().and_then(output))
        })
    };
    let cells = || TypeRef::named_list_nn("JSON");
    [
        Object::new(&names.result)
            .field(
                part("groups", TypeRef::named_nn_list_nn(&names.group))
                    .description("In the order of their keys."),
            )
            .field(
                part("readings", TypeRef::named("JSON")).description(
                    "How each field that was measured, grouped by or tested was read.",
                ),
            )
            .into(),
        Object::new(&names.group).field(part("key", cells())).field(part("values", cells())).into(),
        Enum::new(&names.function).items(Function::ALL.map(|(name, _)| name)).into(),
    ]
}

/// The names of those types. A table that is called the same keeps its own.
pub(super) struct Names {
    result: String,
    group: String,
    function: String,
}

impl Names {
    pub(super) fn claim(types: &mut super::names::Names) -> Self {
        Self {
            result: types.claim(RESULT),
            group: types.claim(GROUP),
            function: types.claim(FUNCTION),
        }
    }
}

/// One table's field, and the type of its measures.
pub(super) fn of_table(
    name: &str,
    measure_type: &str,
    names: &Names,
    listing: Arc<Listing>,
) -> (Field, Type) {
    let measure = InputObject::new(measure_type)
        .field(InputValue::new("function", TypeRef::named_nn(&names.function)))
        .field(InputValue::new("column", TypeRef::named(&listing.column_type)));
    let arguments = [
        InputValue::new("measures", TypeRef::named_nn_list_nn(measure_type)),
        InputValue::new("group_by", TypeRef::named_nn_list(&listing.column_type)),
    ];
    let arguments = Vec::from_iter(arguments.into_iter().chain(listing.filter_arguments()));
    let aggregate = field(name, TypeRef::named_nn(&names.result), move |call| {
        Ok(output(compute(&listing, call)?))
    });
    (arguments.into_iter().fold(aggregate, Field::argument), measure.into())
}

fn compute(listing: &Listing, call: &ResolverContext) -> Result<Value> {
    let measure = |measure: &Value| {
        let Value::Object(parts) = measure else { return Err("A measure is an object.".into()) };
        let function = parts.get("function").map(|it| it.to_string().trim_matches('"').to_owned());
        let column =
            parts.get("column").filter(|it| **it != Value::Null).map(|it| listing.column(it));
        Ok(Vec::from_iter(function.into_iter().chain(column.transpose()?)))
    };
    let source = Sources::get(call, &listing.table)?;
    let (filter, rows) = listing.filter(call, &source, (0..source.grid.ids.len()).collect())?;
    let aggregate = Aggregate {
        measures: as_list(call.args.try_get("measures")?.as_value())
            .iter()
            .map(measure)
            .collect::<Result<_>>()?,
        group_by: listing.columns_in(call, "group_by")?,
        filter,
    };
    aggregate.needs()?;
    let computed = aggregate.compute_among(&source.grid, rows, call.data::<Budget>()?.deadline)?;
    let readings = listing.by_field(&computed.readings)?;
    Ok(Value::from_json(json!({"groups": computed.groups, "readings": readings}))?)
}
