//! A project's GraphQL endpoint.

use datablock_model::Result;

use crate::graphql::{self, Request, Response};
use crate::http::{Call, Reply, routes};
use crate::permissions::COMMIT;

routes! {
    /// Answers a GraphQL query or mutation, on a schema made from the project's tables.
    GRAPHQL: POST graphql {
        effect: Write, caller: Graphql, input: Json, memory: Table, uses: COMMIT,
        is_read: is_query,
        example: r#"{"query": "{ pets(where: {age: {gt: 3}}) { records { id name age } } }"}"#,
    }
    /// The same, for a request that is signed with AWS credentials.
    GRAPHQL_IAM: POST graphql_iam {
        effect: Write, caller: Iam, input: Json, memory: Table, uses: COMMIT,
        is_read: is_query,
        example: r#"{"query": "{ pets(where: {age: {gt: 3}}) { records { id name age } } }"}"#,
    }
}

/// A request that cannot be read changes nothing either.
fn is_query(call: &Call) -> bool {
    !call.params().is_ok_and(|request: Request| request.is_mutation())
}

async fn graphql(call: &Call, request: Request) -> Result<Reply<Response>> {
    let response = graphql::execute(call.project()?, &request).await?;
    call.counts_as(response.writes);
    Reply::json(&response)
}

async fn graphql_iam(call: &Call, request: Request) -> Result<Reply<Response>> {
    graphql(call, request).await
}
