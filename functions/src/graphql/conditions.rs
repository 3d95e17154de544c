//! The argument `where`: conditions on fields, which `and`, `or` and `not` can combine.

use std::collections::BTreeSet;

use async_graphql::dynamic::{InputObject, InputValue, TypeRef};
use async_graphql::{Result, Value};
use datablock_model::Deadline;
use datablock_model::json::Canonical;
use datablock_model::limits::MAX_CONDITIONS;
use datablock_model::query::{Condition, Filter, Operator};
use datablock_model::typed::TypedGrid;
use indexmap::IndexMap;

use super::fields::{as_list, optional};
use super::names::Names;

const IS_NULL: &str = "is_null";
const OPERATORS: [(&str, Operator); 9] = [
    ("eq", Operator::Equal),
    ("ne", Operator::NotEqual),
    ("lt", Operator::Less),
    ("lte", Operator::AtMost),
    ("gt", Operator::Greater),
    ("gte", Operator::AtLeast),
    ("contains", Operator::Contains),
    ("in", Operator::In),
    ("blank", Operator::Blank),
];

/// What one table's `where` calls them. A column that is called the same keeps its name.
pub(super) struct Connectives {
    and: String,
    or: String,
    not: String,
}

/// All of its parts must hold.
#[derive(Default)]
pub(super) struct Where {
    pub conditions: Vec<Condition>,
    /// Of each of these lists, one must hold.
    alternatives: Vec<Vec<Where>>,
    negations: Vec<Where>,
}

pub(super) fn filter_name(scalar: &str) -> String {
    format!("{scalar}Filter")
}

/// The conditions that a field of this scalar can be given.
pub(super) fn filter_type(scalar: &str) -> InputObject {
    let offered = OPERATORS.into_iter().filter_map(|(name, operator)| {
        let operand = match operator {
            Operator::Equal | Operator::NotEqual => TypeRef::named(scalar),
            Operator::In => TypeRef::named_list(scalar),
            Operator::Blank => TypeRef::named(TypeRef::BOOLEAN),
            Operator::Contains if !matches!(scalar, "String" | "JSON") => return None,
            _ if scalar == "Boolean" => return None,
            _ => TypeRef::named(scalar),
        };
        Some(InputValue::new(name, operand))
    });
    offered
        .chain([optional((IS_NULL, TypeRef::BOOLEAN))])
        .fold(InputObject::new(filter_name(scalar)), InputObject::field)
}

impl Connectives {
    pub(super) fn beside<'a>(fields: impl Iterator<Item = &'a String>) -> Self {
        let mut names = Names::without(fields);
        Self { and: names.claim("and"), or: names.claim("or"), not: names.claim("not") }
    }

    pub(super) fn fields(&self, where_type: &str) -> [InputValue; 3] {
        let list = |name| InputValue::new(name, TypeRef::named_nn_list(where_type));
        [list(&self.and), list(&self.or), optional((&self.not, where_type))]
    }
}

impl Where {
    /// `columns` are by their fields' names.
    pub(super) fn parse(
        value: &Value,
        columns: &IndexMap<String, String>,
        words: &Connectives,
    ) -> Result<Self> {
        let mut parsed = Self::default();
        parsed.add(value, columns, words)?;
        if parsed.size() > MAX_CONDITIONS {
            return Err(format!("A query may have {MAX_CONDITIONS} conditions.").into());
        }
        Ok(parsed)
    }

    /// Those of some rows for which its `or` and `not` hold. `filter` says how columns are read.
    pub(super) fn narrow(
        &self,
        grid: &TypedGrid,
        mut rows: Vec<usize>,
        filter: &Filter,
        deadline: Deadline,
    ) -> Result<Vec<usize>> {
        let passing = |part: &Self, rows: &[usize]| {
            let own = Filter {
                conditions: part.conditions.clone(),
                search: String::new(),
                ..filter.clone()
            };
            part.narrow(grid, own.among(grid, rows.to_vec(), deadline)?, filter, deadline)
        };
        for alternatives in &self.alternatives {
            let mut any = BTreeSet::new();
            for alternative in alternatives {
                any.extend(passing(alternative, &rows)?);
            }
            rows = any.into_iter().collect();
        }
        for negation in &self.negations {
            let excluded = passing(negation, &rows)?;
            rows.retain(|row| excluded.binary_search(row).is_err());
        }
        Ok(rows)
    }

    /// Each part takes a pass over the rows, even if it is empty.
    fn size(&self) -> usize {
        let parts = self.alternatives.iter().flatten().chain(&self.negations);
        self.conditions.len() + parts.map(|part| part.size().max(1)).sum::<usize>()
    }

    /// A null is never dropped, which would give more records than were asked for.
    fn add(
        &mut self,
        value: &Value,
        columns: &IndexMap<String, String>,
        words: &Connectives,
    ) -> Result<()> {
        let Value::Object(fields) = value else { return Err("A condition cannot be null.".into()) };
        let part = |value| {
            let mut part = Self::default();
            part.add(value, columns, words).map(|()| part)
        };
        for (field, value) in fields {
            match (columns.get(field.as_str()), value) {
                (Some(column), Value::Object(tests)) => {
                    for (name, operand) in tests {
                        self.conditions.push(condition(column, field, name, operand)?);
                    }
                }
                (Some(_), _) => {
                    return Err(format!(
                        "The condition on {field} is null. To find null cells, give {{eq: null}}."
                    )
                    .into());
                }
                (None, _) if *field == words.and => {
                    as_list(value).iter().try_for_each(|value| self.add(value, columns, words))?;
                }
                (None, _) if *field == words.or => {
                    self.alternatives.push(as_list(value).iter().map(part).collect::<Result<_>>()?);
                }
                (None, _) if *field == words.not => self.negations.push(part(value)?),
                (None, _) => return Err(format!("There is no field {field}.").into()),
            }
        }
        Ok(())
    }
}

fn condition(column: &str, field: &str, name: &str, operand: &Value) -> Result<Condition> {
    let operator = OPERATORS.into_iter().find(|(known, _)| name == *known).map(|(_, it)| it);
    let (operator, operand) = match (operator, operand) {
        (Some(Operator::In), values) if *values != Value::Null => {
            (Operator::In, Value::List(as_list(values).to_vec()))
        }
        (Some(operator), _) => (operator, operand.clone()),
        (None, Value::Boolean(true)) => (Operator::Equal, Value::Null),
        (None, Value::Boolean(false)) => (Operator::NotEqual, Value::Null),
        (None, _) => return Err(format!("{IS_NULL} on {field} must be true or false.").into()),
    };
    Ok(Condition(column.to_owned(), operator, Canonical::of(operand.into_json()?)))
}
