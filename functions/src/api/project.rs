//! All of a project's data at once.

use datablock_model::Result;

use super::undo::done_with_undo_point;
use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::Action::*;
use crate::permissions::GET;

routes! {
    /// Says whether any table or key exists.
    PROJECT_HAS_DATA: GET project_has_data {
        effect: Read, caller: Owner, input: Query, memory: Small, uses: GET,
        unknown_params: Ignore,
    }
    /// Removes every table and key.
    CLEAR_ALL_DATA: DELETE clear_all_data {
        effect: Write, caller: Owner, input: Query, memory: Table,
        uses: &[BatchGetItem, Query, PutItem, UpdateItem, DeleteItem],
        unknown_params: Ignore,
    }
}

async fn project_has_data(call: &Call, _: NoParams) -> Result<Reply<bool>> {
    Reply::json(&call.project()?.has_data().await?)
}

async fn clear_all_data(call: &Call, _: NoParams) -> Result<Reply<bool>> {
    done_with_undo_point(call.project()?.clear_all_data().await?)
}
