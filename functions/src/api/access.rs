//! Who may use a project.

use datablock_model::Result;
use datablock_store::project::{PermissionChanges, Rules};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::Action::*;
use crate::permissions::GET;

routes! {
    /// Says whether the caller is the project's owner or a viewer.
    GET_ROLE: GET get_role {
        effect: Read, caller: Owner, input: Query, memory: Small, uses: GET,
    }
    /// Says who else may read, create, update and delete the project's data.
    GET_ACCESS: GET get_access {
        effect: Read, caller: Owner, input: Query, memory: Small, uses: GET,
    }
    /// Changes those of the project's rules that it names.
    SET_ACCESS: PUT set_access {
        effect: Write, caller: Owner, input: Json, memory: Small,
        uses: &[BatchGetItem, UpdateItem],
        example: r#"{"default": {"delete": "owner"}}"#,
    }
}

/// An unknown parameter is refused, since ignoring it could leave open what it was meant to close.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetAccess {
    /// Who may `read`, `create`, `update` and `delete`: `anyone` or `owner`.
    #[serde(default)]
    default: PermissionChanges,
}

async fn set_access(call: &Call, params: SetAccess) -> Result<Reply<Rules>> {
    Reply::json(&call.project()?.set_rules(&params.default).await?)
}

async fn get_access(call: &Call, _: NoParams) -> Result<Reply<Rules>> {
    Reply::json(&call.project()?.state().await?.rules())
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum CallerRole {
    Owner,
    Viewer,
}

async fn get_role(call: &Call, _: NoParams) -> Result<Reply<CallerRole>> {
    Reply::json(&if call.is_owner() { CallerRole::Owner } else { CallerRole::Viewer })
}
