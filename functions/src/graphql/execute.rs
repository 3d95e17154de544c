//! Running one operation.

use std::sync::{Arc, PoisonError};

use async_graphql::dynamic::Schema;
use async_graphql::parser::types::OperationType;
use async_graphql::{ErrorExtensionValues, ServerError, Value};
use datablock_model::limits::MAX_BYTES_TO_SUGGEST;
use datablock_model::{Digest, Error, Kind, Result};
use datablock_store::changes::{Cursor, Event, EventKind};
use datablock_store::project::Project;
use futures::StreamExt;
use schemars::JsonSchema;
use serde::Serialize;

use super::bounds::Budget;
use super::mutations::Batch;
use super::outline::Outline;
use super::request::{JsonObject, Operation, Request};
use super::schema;
use super::source::Sources;
use super::subscriptions::{Change, Run};

const MAX_ERRORS: usize = 20;
/// Roughly what a schema takes in memory, for each byte of its tables' types as JSON.
const WEIGHT_A_BYTE: usize = 200;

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
    pub errors: Vec<ServerError>,
    /// How many writes it asked for.
    #[serde(skip)]
    pub writes: usize,
}

/// An operation, with all that it runs on.
struct Prepared<'a> {
    project: &'a Project,
    operation: Operation,
    outline: Outline<'a>,
    schema: Schema,
    sources: Arc<Sources>,
}

/// Runs a query or a mutation. A refusal by the rules, or a fault of the server's, is an error here,
/// and any other failure is in the response.
pub(crate) async fn execute(project: &Project, request: &Request) -> Result<Response> {
    let mut prepared = match Prepared::new(project, request).await? {
        Ok(prepared) => prepared,
        Err(refusal) => return Ok(refusal),
    };
    if prepared.operation.kind == OperationType::Subscription {
        return Ok(Response::refused(
            "A subscription needs a socket. get_socket_url gives its address.",
        ));
    }
    let batch = Arc::new(Batch::default());
    let response = prepared.run(&batch).await?;
    let writes = batch.take_writes();
    if writes.is_empty() || !response.errors.is_empty() {
        return Ok(response);
    }
    let count = writes.len();
    let response = match project.write_batch(writes, true).await {
        Ok(results) => {
            batch.set_results(results);
            prepared.show(&batch).await
        }
        Err(error) if is_for_caller(&error) => return Err(error),
        Err(error) => Response::failed(coded(&error.message, error.kind)),
    };
    Ok(Response { writes: count, ..response })
}

/// Checks a subscription, and gives its table and its cursor.
pub(crate) async fn subscribe(
    project: &Project,
    request: &Request,
) -> Result<Result<(String, Option<String>), Response>> {
    let prepared = match Prepared::new(project, request).await? {
        Ok(prepared) => prepared,
        Err(refusal) => return Ok(Err(refusal)),
    };
    // Selecting from this finds a link that the caller may not follow.
    let event = Some(Event { kind: EventKind::Create, id: 0, record: Arc::default() });
    let run = Arc::new(Run {
        changes: vec![Change { event, cursor: Cursor::default() }],
        topics: Default::default(),
    });
    if let Some(failure) = prepared.stream(&run).await?.into_iter().find(|it| !it.errors.is_empty())
    {
        return Ok(Err(failure));
    }
    Ok(match &run.topics.lock().unwrap_or_else(PoisonError::into_inner)[..] {
        [topic] => Ok(topic.clone()),
        _ => Err(Response::refused(
            "A subscription selects exactly one field, outside any fragment.",
        )),
    })
}

/// A subscription's response to each of some changes.
pub(crate) async fn render(
    project: &Project,
    request: &Request,
    changes: Vec<Change>,
) -> Result<Vec<Response>> {
    match Prepared::new(project, request).await? {
        Ok(prepared) => {
            prepared.stream(&Arc::new(Run { changes, topics: Default::default() })).await
        }
        Err(refusal) => Ok(vec![refusal]),
    }
}

impl<'a> Prepared<'a> {
    async fn new(project: &'a Project, request: &Request) -> Result<Result<Self, Response>> {
        let operation = match request.operation() {
            Ok(operation) => operation,
            Err(error) => return Ok(Err(Response { data: None, errors: vec![error], writes: 0 })),
        };
        let outline = Outline::of(project, &operation).await?;
        let sources = Arc::new(Sources::read(project, &outline, false).await?);
        let suggests = request.query.len() <= MAX_BYTES_TO_SUGGEST;
        let json = serde_json::to_string(&outline.schema).map_err(Error::internal)?;
        let (cache, key) = (&project.store.cache, Digest::of(format!("{suggests} {json}")));
        let schema = match cache.get::<Schema>(key) {
            Some(schema) => schema,
            None => {
                let schema = schema::build(&outline.schema);
                let schema = if suggests { schema } else { schema.disable_suggestions() };
                // Its message could name a student's table or column.
                let schema =
                    schema.finish().map_err(|_| Error::internal("a schema is not valid"))?;
                cache.put(key, WEIGHT_A_BYTE * json.len(), schema)
            }
        };
        Ok(Ok(Self { project, operation, outline, schema: (*schema).clone(), sources }))
    }

    fn request(&self, budget: &Budget) -> async_graphql::Request {
        self.operation
            .request()
            .data(budget.clone())
            .data(self.sources.clone())
            .data(self.schema.clone())
    }

    async fn run(&self, batch: &Arc<Batch>) -> Result<Response> {
        let budget = Budget::starting_now(self.project.store.deadline());
        Response::of(self.schema.execute(self.request(&budget).data(batch.clone())).await, &budget)
    }

    async fn stream(&self, run: &Arc<Run>) -> Result<Vec<Response>> {
        let budget = Budget::starting_now(self.project.store.deadline());
        let responses = self.schema.execute_stream(self.request(&budget).data(run.clone()));
        responses
            .collect::<Vec<_>>()
            .await
            .into_iter()
            .map(|it| Response::of(it, &budget))
            .collect()
    }

    /// The writes are made by now, so no failure may say that nothing changed.
    async fn show(&mut self, batch: &Arc<Batch>) -> Response {
        let shown = async {
            self.sources = Arc::new(Sources::read(self.project, &self.outline, true).await?);
            self.run(batch).await
        };
        let cause = match shown.await {
            Ok(response) if response.errors.is_empty() => return response,
            Ok(mut response) => response.errors.remove(0).message,
            Err(error) if error.kind.is_transient() => {
                "The linked records could not be read.".to_owned()
            }
            Err(error) => error.message,
        };
        Response::failed(coded(
            &format!("The mutation was applied, but its result cannot be shown. {cause}"),
            "APPLIED",
        ))
    }
}

impl Response {
    fn of(
        async_graphql::Response { data, mut errors, .. }: async_graphql::Response,
        budget: &Budget,
    ) -> Result<Self> {
        if let Some(overrun) = budget.overrun() {
            errors = vec![overrun];
        }
        for error in &mut errors {
            match error.source::<Error>().cloned() {
                Some(cause) if is_for_caller(&cause) => return Err(cause),
                Some(cause) => error.extensions = coded("", cause.kind).extensions,
                None => {}
            }
        }
        errors.dedup();
        errors.truncate(MAX_ERRORS);
        let data = if errors.is_empty() {
            Some(data)
        } else {
            budget.was_started().then_some(Value::Null)
        };
        Ok(Self { data, errors, writes: 0 })
    }

    fn refused(message: &str) -> Self {
        Self { data: None, errors: vec![ServerError::new(message, None)], writes: 0 }
    }

    fn failed(error: ServerError) -> Self {
        Self { data: Some(Value::Null), errors: vec![error], writes: 0 }
    }
}

/// Whether it needs its own status, by which a client knows to sign in again or to retry.
fn is_for_caller(error: &Error) -> bool {
    error.kind.is_transient() || matches!(error.kind, Kind::Unauthorized | Kind::Forbidden)
}

fn coded(message: &str, code: impl Serialize) -> ServerError {
    let mut extensions = ErrorExtensionValues::default();
    extensions.set("code", async_graphql::to_value(code).unwrap_or_default());
    ServerError { extensions: Some(extensions), ..ServerError::new(message, None) }
}
