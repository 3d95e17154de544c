//! The OpenAPI description. It is generated ahead, so that its function links no other handler.

use datablock_model::Result;
use serde_json::Value;

use crate::http::{Call, NoParams, Reply, routes};

routes! {
    /// Describes every route.
    GET_OPENAPI: GET get_openapi at "/openapi.json" {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: &[],
        unknown_params: Ignore,
    }
}

async fn get_openapi(_: &Call, _: NoParams) -> Result<Reply<Value>> {
    Ok(Reply::rendered(include_str!("../../web/openapi.json")))
}
