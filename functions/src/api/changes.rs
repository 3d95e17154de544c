//! The change feed, and the way to a socket that pushes it.

use datablock_model::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::Name;
use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::{GET, READ};
use crate::push::{Changes, SOCKET_PATH};

routes! {
    /// Gives the records that changed after a cursor.
    GET_CHANGES: GET get_changes {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: READ,
        example: r#"{"table_name": "pets"}"#,
    }
    /// Gives the address of a WebSocket on which to subscribe to the project's changes.
    GET_SOCKET_URL: GET get_socket_url {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: GET,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetChanges {
    table_name: Name,
    /// From the last reply. Without it, the feed starts from now.
    cursor: Option<String>,
}

async fn get_changes(call: &Call, params: GetChanges) -> Result<Reply<Changes>> {
    let since = params.cursor.as_deref().map(str::parse).transpose()?;
    Reply::json(&Changes::of(&call.project()?.table(&params.table_name).changes(since).await?)?)
}

#[derive(Serialize, JsonSchema)]
pub struct Socket {
    url: String,
    /// Stands in for the host site's token, on a socket only. It is for a caller who has just the cookie.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

async fn get_socket_url(call: &Call, _: NoParams) -> Result<Reply<Socket>> {
    let local = || format!("ws://{}{SOCKET_PATH}", call.host());
    let base = call.settings.socket_url.as_ref().map_or_else(local, ToString::to_string);
    let url = format!("{base}?channel={}", call.project()?.state().await?.channel);
    Reply::json(&Socket { url, token: call.socket_token().await? })
}
