//! Running one query.

use std::collections::HashSet;

use async_graphql::{ServerError, Value, Variables};
use datablock_model::json::Mistake;
use datablock_model::limits::MAX_BYTES_TO_SUGGEST;
use datablock_model::{Error, Result};
use datablock_store::project::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::bounds::Budget;
use super::lists::Unset;
use super::source::Source;
use super::{bounds, schema};

const MAX_ERRORS: usize = 20;

type JsonObject = serde_json::Map<String, serde_json::Value>;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Request {
    query: String,
    #[schemars(with = "Option<JsonObject>")]
    variables: Option<Box<RawValue>>,
    /// Which of the query's operations to run, if it has several.
    #[serde(rename = "operationName")]
    operation_name: Option<String>,
    /// Not used, but GraphQL clients send it.
    #[serde(rename = "extensions")]
    #[schemars(with = "Option<JsonObject>")]
    _extensions: Option<serde::de::IgnoredAny>,
}

/// There are no partial results: it has either data or errors.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "GraphqlResponse")]
pub(crate) struct Response {
    /// Absent if the query was refused, and `null` if it failed while running.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<JsonObject>")]
    data: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<JsonObject>")]
    errors: Vec<ServerError>,
}

pub(crate) async fn execute(project: &Project, request: Request) -> Result<Response> {
    let request = match request.prepare() {
        Ok(request) => request,
        Err(error) => return Ok(Response { data: None, errors: vec![error] }),
    };
    let sources = Source::all(project).await?;
    let budget = Budget::starting_now(project.store.deadline());
    let mut schema = schema::build(&sources).extension(budget.clone()).data(budget.deadline);
    if request.query.len() > MAX_BYTES_TO_SUGGEST {
        schema = schema.disable_suggestions();
    }
    // Its message could name a student's table or column.
    let schema = schema.finish().map_err(|_| Error::internal("an inferred schema is not valid"))?;
    let async_graphql::Response { data, mut errors, .. } =
        schema.execute(request.data(schema.clone())).await;
    if let Some(overrun) = budget.overrun() {
        errors = vec![overrun];
    }
    errors.dedup();
    errors.truncate(MAX_ERRORS);
    let data =
        if errors.is_empty() { Some(data) } else { budget.was_started().then_some(Value::Null) };
    Ok(Response { data, errors })
}

impl Request {
    fn prepare(self) -> Result<async_graphql::Request, ServerError> {
        let variables = self.variables.as_deref().map_or("{}", RawValue::get);
        let document = bounds::parse(&self.query, variables)?;
        let mut variables: Variables = serde_json::from_str(variables).map_err(|cause| {
            let mistake = Mistake::in_json::<JsonObject>(variables, &cause);
            ServerError::new(mistake.about("the parameter variables"), None)
        })?;
        // The library fails on an optional variable that is left out, as a first page's cursor is, and
        // ignores a default in `@include` and `@skip`. So every variable is given a value here.
        let mut unset = HashSet::new();
        let operations = document.operations.iter();
        let run = operations.filter(|(name, _)| {
            self.operation_name
                .as_deref()
                .is_none_or(|wanted| name.is_some_and(|name| name == wanted))
        });
        for declared in run.flat_map(|(_, operation)| &operation.node.variable_definitions) {
            let declared = &declared.node;
            let name = &declared.name.node;
            if variables.contains_key(name) {
                continue;
            }
            if declared.default_value.is_none() {
                if !declared.var_type.node.nullable {
                    let message = format!("The variable ${name} is required.");
                    return Err(ServerError::new(message, Some(declared.name.pos)));
                }
                unset.insert(name.clone());
            }
            variables.insert(name.clone(), declared.default_value().cloned().unwrap_or_default());
        }
        let mut request =
            async_graphql::Request::new(self.query).variables(variables).data(Unset(unset));
        request.operation_name = self.operation_name;
        request.set_parsed_query(document);
        Ok(request)
    }
}
