//! What the host site calls to register, assign, copy and erase projects.

use datablock_model::{Channel, Error, Result};
use datablock_store::copy::IfInUse;
use datablock_store::project::Backend;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::Action::*;
use crate::permissions::{GET, STAGE};

routes! {
    /// Puts a project on this backend. Repeating it keeps the data.
    REGISTER_PROJECT: PUT register_project at "/admin/projects/{channel_id}" {
        effect: Write, caller: Admin, input: Query, memory: Small,
        uses: &[BatchGetItem, UpdateItem],
    }
    /// Assigns a new project to a backend by the rollout percentage. The first answer stands.
    ASSIGN_PROJECT: POST assign_project at "/admin/projects/{channel_id}" {
        effect: Write, caller: Admin, input: Query, memory: Small,
        uses: &[BatchGetItem, UpdateItem],
    }
    /// Gives a project's backend.
    GET_PROJECT: GET get_project at "/admin/projects/{channel_id}" {
        effect: Read, caller: Admin, input: Query, memory: Small, uses: GET,
    }
    /// Makes a new or empty project a copy of the one in `from`, with its ids, rules and limits.
    COPY_PROJECT: POST copy_project at "/admin/projects/{channel_id}/copy" {
        effect: Write, caller: Admin, input: Json, memory: Bulk, uses: STAGE,
        example: r#"{"from": "template"}"#,
    }
    /// Erases a project and its undo points, for good.
    ERASE_PROJECT: DELETE erase_project at "/admin/projects/{channel_id}" {
        effect: Write, caller: Admin, input: Query, memory: Small, uses: &[PutItem, UpdateItem],
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Assignment {
    backend: Backend,
}

#[derive(Deserialize, JsonSchema)]
pub struct CopyParams {
    /// The channel id of the project to copy.
    from: String,
}

async fn register_project(call: &Call, _: NoParams) -> Result<Reply<Assignment>> {
    call.store.projects().register(&call.channel()?).await?;
    Reply::json(&Assignment { backend: Backend::Datablock })
}

async fn assign_project(call: &Call, _: NoParams) -> Result<Reply<Assignment>> {
    Reply::json(&Assignment { backend: call.store.projects().assign(&call.channel()?).await? })
}

async fn get_project(call: &Call, _: NoParams) -> Result<Reply<Assignment>> {
    Reply::json(&Assignment { backend: call.store.projects().backend(&call.channel()?).await? })
}

async fn copy_project(call: &Call, params: CopyParams) -> Result<Reply<Assignment>> {
    let of_from = |error: Error| error.at("from");
    let from: Channel = params.from.parse().map_err(of_from)?;
    let original = call.store.project(&from).original().await.map_err(of_from)?;
    original.check_small()?;
    original.copy_to(&call.store, &call.channel()?, IfInUse::Refuse).await?;
    Reply::json(&Assignment { backend: Backend::Datablock })
}

async fn erase_project(call: &Call, _: NoParams) -> Result<Reply<bool>> {
    call.store.projects().erase(&call.channel()?).await?;
    Reply::done()
}
