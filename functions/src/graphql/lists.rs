//! The arguments of a list of records. They become a query of the kind that `query_records` takes,
//! so both filter, sort and page alike.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_graphql::Result;
use async_graphql::dynamic::{
    Enum, Field, InputObject, InputValue, ObjectAccessor, ResolverContext, Type, TypeRef,
};
use datablock_model::json::Canonical;
use datablock_model::limits::MAX_ROWS;
use datablock_model::query::{Condition, Filter, Operator, Query};
use datablock_model::{Deadline, GridBuilder, ID};
use indexmap::IndexMap;

use super::names::Names;
use super::source::Source;

pub(super) const SCALARS: [&str; 6] = ["Boolean", "String", "Int", "BigInt", "Float", "JSON"];
const IS_NULL: &str = "is_null";
const OPERATORS: [(&str, Operator); 7] = [
    ("eq", Operator::Equal),
    ("ne", Operator::NotEqual),
    ("lt", Operator::Less),
    ("lte", Operator::AtMost),
    ("gt", Operator::Greater),
    ("gte", Operator::AtLeast),
    ("contains", Operator::Contains),
];

/// How one table is listed.
pub(super) struct Listing {
    pub source: Arc<Source>,
    /// Each field's column, starting with `id`.
    pub columns: IndexMap<String, String>,
    where_type: String,
    column_type: String,
}

pub(super) struct Page {
    pub rows: Vec<usize>,
    pub total: usize,
    pub cursor: Option<String>,
}

pub(super) fn filter_name(scalar: &str) -> String {
    format!("{scalar}Filter")
}

/// The conditions that a field of this scalar can be given.
pub(super) fn filter_type(scalar: &str) -> InputObject {
    let offered = OPERATORS.into_iter().filter(|(_, operator)| match operator {
        Operator::Equal | Operator::NotEqual => true,
        Operator::Contains => matches!(scalar, "String" | "JSON"),
        _ => scalar != "Boolean",
    });
    let fields = offered.map(|(name, _)| (name, scalar)).chain([(IS_NULL, TypeRef::BOOLEAN)]);
    fields.map(optional).fold(InputObject::new(filter_name(scalar)), InputObject::field)
}

pub(super) fn optional((name, type_name): (&str, impl Into<String>)) -> InputValue {
    InputValue::new(name, TypeRef::named(type_name))
}

impl Listing {
    /// `fields` name the source's columns, in order.
    pub(super) fn new(
        source: Arc<Source>,
        fields: Vec<String>,
        type_name: &str,
        types: &mut Names,
    ) -> Self {
        let columns = fields.into_iter().zip(source.columns.keys().cloned());
        Self {
            columns: [(ID.to_owned(), ID.to_owned())].into_iter().chain(columns).collect(),
            where_type: types.claim(&format!("{type_name}Where")),
            column_type: types.claim(&format!("{type_name}Column")),
            source,
        }
    }

    /// The scalars whose filters its arguments use.
    pub(super) fn scalars(&self) -> BTreeSet<&'static str> {
        self.columns.values().map(|column| self.scalar(column)).collect()
    }

    pub(super) fn argument_types(&self) -> [Type; 2] {
        let filters = self
            .columns
            .iter()
            .map(|(field, column)| optional((field, filter_name(self.scalar(column)))));
        let conditions = filters.fold(InputObject::new(&self.where_type), InputObject::field);
        [conditions.into(), Enum::new(&self.column_type).items(self.columns.keys()).into()]
    }

    pub(super) fn with_arguments(&self, field: Field) -> Field {
        let arguments = [
            ("where", self.where_type.as_str()),
            ("order_by", &self.column_type),
            ("descending", TypeRef::BOOLEAN),
            ("limit", TypeRef::INT),
        ];
        arguments.into_iter().map(optional).fold(field, Field::argument)
    }

    /// One page of the whole table.
    pub(super) fn page(&self, call: &ResolverContext) -> Result<Page> {
        self.select(&self.query(&call.args)?, 0..self.source.ids.len(), *call.data()?)
    }

    /// Those of some rows that are asked for. Without a limit, that is as many as a table holds.
    pub(super) fn among(&self, rows: &[usize], call: &ResolverContext) -> Result<Vec<usize>> {
        if call.args.is_empty() {
            return Ok(rows.to_vec());
        }
        let query = self.query(&call.args)?;
        let query = Query { limit: query.limit.or(Some(MAX_ROWS)), ..query };
        Ok(self.select(&query, rows.iter().copied(), *call.data()?)?.rows)
    }

    fn scalar(&self, column: &str) -> &'static str {
        self.source.columns.get(column).map_or(TypeRef::INT, |cells| cells.shape.scalar())
    }

    /// Asks a grid of just these rows, so that a list of children costs no more than there are.
    fn select(
        &self,
        query: &Query,
        rows: impl Iterator<Item = usize>,
        deadline: Deadline,
    ) -> Result<Page> {
        let mut grid = GridBuilder::new(query.needs()?.unwrap_or_default());
        let columns: Vec<_> = grid.columns().map(|name| &self.source.columns[name]).collect();
        for row in rows {
            grid.start_row(self.source.ids[row]);
            for (position, cells) in columns.iter().enumerate() {
                grid.set(position, cells.get(row));
            }
        }
        let page = query.page(&grid.finish(), &self.source.origin, deadline)?;
        let rows = page.grid.ids.iter().filter_map(|&id| self.source.row(id)).collect();
        Ok(Page { rows, total: page.total, cursor: page.cursor })
    }

    /// A null counts as an argument left out, since that is what an unset variable gives.
    fn query(&self, arguments: &ObjectAccessor) -> Result<Query> {
        let given = |name| arguments.get(name).filter(|value| !value.is_null());
        let column =
            |field: &str| self.columns.get(field).cloned().ok_or("There is no such field.");
        let mut conditions = Vec::new();
        if let Some(filters) = given("where") {
            for (field, filter) in filters.object()?.iter().filter(|(_, filter)| !filter.is_null())
            {
                for (name, operand) in
                    filter.object()?.iter().filter(|(_, operand)| !operand.is_null())
                {
                    let (operator, operand) = match OPERATORS
                        .into_iter()
                        .find(|(known, _)| name == known)
                    {
                        Some((_, operator)) => (operator, operand.as_value().clone().into_json()?),
                        None if operand.boolean()? => (Operator::Equal, serde_json::Value::Null),
                        None => (Operator::NotEqual, serde_json::Value::Null),
                    };
                    conditions.push(Condition(column(field)?, operator, Canonical::of(operand)));
                }
            }
        }
        let order_by = given("order_by").map(|field| Result::<_>::Ok(column(field.enum_name()?)?));
        Ok(Query {
            filter: Filter { conditions, ..Filter::default() },
            order_by: order_by.transpose()?,
            descending: given("descending").map_or(Ok(false), |value| value.boolean())?,
            columns: Some(Vec::new()),
            limit: given("limit")
                .map(|value| value.i64())
                .transpose()?
                .map(|limit| limit.max(0) as u64),
            cursor: given("cursor").map(|value| value.string().map(str::to_owned)).transpose()?,
            ..Query::default()
        })
    }
}
