//! Who may use a project.

use datablock_model::Result;
use datablock_store::project::{Exceptions, Permissions, RuleChanges, Rules, Who};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::{GET, PIN};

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
        effect: Write, caller: Owner, input: Json, memory: Table, uses: PIN,
        example: r#"{"default": {"delete": "owner"}}"#,
    }
}

/// `set_access` takes the same back.
#[derive(Serialize, JsonSchema)]
pub struct Access {
    default: Permissions<Who>,
    tables: IndexMap<String, Exceptions>,
    keys: Exceptions,
    graphql: Who,
}

impl Access {
    fn reply(rules: Rules) -> Result<Reply<Self>> {
        let (graphql, Rules { default, tables, keys, .. }) = (rules.graphql(), rules);
        Reply::json(&Self { default, tables: tables.into_iter().collect(), keys, graphql })
    }
}

async fn set_access(call: &Call, changes: RuleChanges) -> Result<Reply<Access>> {
    Access::reply(call.project()?.set_rules(&changes).await?)
}

async fn get_access(call: &Call, _: NoParams) -> Result<Reply<Access>> {
    Access::reply(call.project()?.state().await?.rules().into_owned())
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
