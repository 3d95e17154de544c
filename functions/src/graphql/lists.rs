//! The arguments of a list of records. They become a query of the kind that `query_records` takes,
//! so both filter, sort and page alike.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_graphql::dynamic::{
    Enum, Field, InputObject, InputValue, ResolverContext, Type, TypeRef,
};
use async_graphql::{Result, Value};
use datablock_model::ID;
use datablock_model::limits::MAX_ROWS;
use datablock_model::query::{Filter, Query, Readings, Selection};
use datablock_model::schema::{Shape, TableSchema};
use indexmap::IndexMap;

use super::bounds::Budget;
use super::conditions::{Connectives, Where, filter_name};
use super::fields::{argument, as_list, optional};
use super::names::Names;
use super::source::{Source, Sources};

/// How one table is listed.
pub(super) struct Listing {
    pub table: String,
    pub schema: TableSchema,
    /// Each field's column, starting with `id`.
    pub columns: IndexMap<String, String>,
    connectives: Connectives,
    where_type: String,
    pub column_type: String,
}

pub(super) struct Page {
    query: Query,
    pub source: Arc<Source>,
    pub selection: Selection,
}

impl Listing {
    /// `fields` name the table's columns, in order.
    pub(super) fn new(
        (table, schema): (&String, &TableSchema),
        fields: Vec<String>,
        type_name: &str,
        types: &mut Names,
    ) -> Self {
        let columns = fields.into_iter().zip(schema.columns.keys().cloned());
        let columns: IndexMap<_, _> =
            [(ID.to_owned(), ID.to_owned())].into_iter().chain(columns).collect();
        Self {
            table: table.clone(),
            schema: schema.clone(),
            connectives: Connectives::beside(columns.keys()),
            columns,
            where_type: types.claim(&format!("{type_name}Where")),
            column_type: types.claim(&format!("{type_name}Column")),
        }
    }

    /// Every field but `id`, with its column and that column's shape.
    pub(super) fn cells(&self) -> impl Iterator<Item = (&String, &String, &Shape)> {
        self.columns
            .keys()
            .skip(1)
            .zip(&self.schema.columns)
            .map(|(field, (column, shape))| (field, column, shape))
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
        let fields = filters.chain(self.connectives.fields(&self.where_type));
        let conditions = fields.fold(InputObject::new(&self.where_type), InputObject::field);
        [conditions.into(), Enum::new(&self.column_type).items(self.columns.keys()).into()]
    }

    pub(super) fn with_arguments(&self, field: Field) -> Field {
        let [conditions, search, day_first] = self.filter_arguments();
        let order = [
            ("order_by", self.column_type.as_str()),
            ("descending", TypeRef::BOOLEAN),
            ("limit", TypeRef::INT),
        ];
        let arguments =
            [conditions].into_iter().chain(order.map(optional)).chain([search, day_first]);
        arguments.fold(field, Field::argument)
    }

    pub(super) fn filter_arguments(&self) -> [InputValue; 3] {
        let day_first = InputValue::new("day_first", TypeRef::named_nn_list(&self.column_type));
        [optional(("where", &self.where_type)), optional(("search", TypeRef::STRING)), day_first]
    }

    /// One page of the whole table.
    pub(super) fn page(&self, call: &ResolverContext) -> Result<Page> {
        let source = Sources::get(call, &self.table)?;
        let (query, rows) = self.query(call, &source, (0..source.grid.ids.len()).collect())?;
        Ok(Page { selection: select(call, &source, &query, rows)?, query, source })
    }

    pub(super) fn readings(&self, page: &Page) -> Result<Value> {
        self.by_field(&page.query.readings(&page.source.grid)?)
    }

    /// By the names of the fields, and not of the columns.
    pub(super) fn by_field(&self, readings: &Readings) -> Result<Value> {
        let fields =
            self.columns.iter().filter_map(|(field, column)| Some((field, readings.get(column)?)));
        Ok(async_graphql::to_value(IndexMap::<_, _>::from_iter(fields))?)
    }

    /// Those of some rows that are asked for. Without a limit, that is all that match.
    pub(super) fn among(
        &self,
        call: &ResolverContext,
        source: &Source,
        rows: Vec<usize>,
    ) -> Result<Vec<usize>> {
        if call.args.is_empty() {
            return Ok(rows);
        }
        let (query, rows) = self.query(call, source, rows)?;
        let is_limited = query.limit.is_some();
        let query = Query { limit: query.limit.or(Some(MAX_ROWS)), ..query };
        match select(call, source, &query, rows)? {
            Selection { cursor: Some(_), .. } if !is_limited => {
                Err(format!("Over {MAX_ROWS} records match. Give a limit.").into())
            }
            selection => Ok(selection.rows),
        }
    }

    fn scalar(&self, column: &str) -> &'static str {
        self.schema.columns.get(column).map_or(TypeRef::INT, Shape::scalar)
    }

    fn query(
        &self,
        call: &ResolverContext,
        source: &Source,
        rows: Vec<usize>,
    ) -> Result<(Query, Vec<usize>)> {
        let given = |name| call.args.get(name).filter(|value| !value.is_null());
        let (filter, rows) = self.filter(call, source, rows)?;
        let query = Query {
            // The resolvers fetch the cells, so only a search needs any columns.
            columns: filter.search.is_empty().then(Vec::new),
            filter,
            order_by: argument(call, "order_by").map(|field| self.column(field)).transpose()?,
            descending: given("descending").map_or(Ok(false), |value| value.boolean())?,
            limit: given("limit")
                .map(|value| value.i64())
                .transpose()?
                .map(|limit| limit.max(0) as u64),
            cursor: given("cursor").map(|value| value.string().map(str::to_owned)).transpose()?,
            distinct: false,
        };
        Ok((query, rows))
    }

    /// The conditions that must all hold, and those of some rows that `or` and `not` leave.
    pub(super) fn filter(
        &self,
        call: &ResolverContext,
        source: &Source,
        rows: Vec<usize>,
    ) -> Result<(Filter, Vec<usize>)> {
        let parse = |value| Where::parse(value, &self.columns, &self.connectives);
        let conditions = argument(call, "where").map(parse).transpose()?.unwrap_or_default();
        let search = call.args.get("search").filter(|value| !value.is_null());
        let filter = Filter {
            conditions: conditions.conditions.clone(),
            search: search
                .map(|it| it.string().map(str::to_owned))
                .transpose()?
                .unwrap_or_default(),
            day_first: self.columns_in(call, "day_first")?,
            missing_is_null: true,
        };
        let rows =
            conditions.narrow(&source.grid, rows, &filter, call.data::<Budget>()?.deadline)?;
        Ok((filter, rows))
    }

    /// The columns of the fields that an argument lists.
    pub(super) fn columns_in(&self, call: &ResolverContext, name: &str) -> Result<Vec<String>> {
        argument(call, name).map_or(&[][..], as_list).iter().map(|it| self.column(it)).collect()
    }

    pub(super) fn column(&self, field: &Value) -> Result<String> {
        let column = match field {
            Value::Enum(name) => self.columns.get(name.as_str()),
            Value::String(name) => self.columns.get(name),
            _ => None,
        };
        Ok(column.ok_or("There is no such field.")?.clone())
    }
}

fn select(
    call: &ResolverContext,
    source: &Source,
    query: &Query,
    among: Vec<usize>,
) -> Result<Selection> {
    query.needs()?;
    Ok(query.select(&source.grid, among, &source.origin, call.data::<Budget>()?.deadline)?)
}
