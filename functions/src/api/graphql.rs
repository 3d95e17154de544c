//! A project's GraphQL endpoint.

use datablock_model::Result;

use crate::graphql::{Request, Response, execute};
use crate::http::{Call, Reply, routes};
use crate::permissions::READ;

routes! {
    /// Answers a GraphQL query, on a schema inferred from the project's tables.
    GRAPHQL: POST graphql {
        effect: Read, caller: Owner, input: Json, memory: Table, uses: READ,
        example: r#"{"query": "{ pets(where: {age: {gt: 3}}) { records { id name age } } }"}"#,
    }
}

async fn graphql(call: &Call, request: Request) -> Result<Reply<Response>> {
    Reply::json(&execute(call.project()?, request).await?)
}
