//! Undo points.

use datablock_model::Result;
use datablock_store::UndoPointId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Call, Media, Reply, routes};
use crate::permissions::{READ, STAGE};

routes! {
    /// Lists what can be undone, newest first.
    GET_UNDO_POINTS: GET get_undo_points {
        effect: Read, caller: Owner, input: Query, memory: Table, uses: READ,
    }
    /// Brings back what an action replaced.
    UNDO: POST undo {
        effect: Write, caller: Owner, input: Json, memory: Bulk, uses: STAGE,
        example: r#"{"id": "from get_undo_points"}"#,
    }
}

#[derive(Serialize, JsonSchema)]
pub struct UndoPoint {
    id: String,
    /// The action that made it.
    action: String,
    /// `null` if the action was not about one table.
    table_name: Option<String>,
    /// Milliseconds since 1970.
    at: u64,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetUndoPoints {
    /// Lists only earlier points. A reply has about 1,000 at most, so give the last one's id.
    before: Option<String>,
}

async fn get_undo_points(call: &Call, params: GetUndoPoints) -> Result<Reply<Vec<UndoPoint>>> {
    let points =
        call.project()?.undo_points().list(params.before.map(UndoPointId).as_ref()).await?;
    let points = points.into_iter().map(|(UndoPointId(id), point)| UndoPoint {
        id,
        action: point.action,
        table_name: point.table_name,
        at: point.at,
    });
    Reply::json(&points.collect())
}

#[derive(Deserialize, JsonSchema)]
pub struct Undo {
    /// From `get_undo_points`.
    id: String,
}

async fn undo(call: &Call, params: Undo) -> Result<Reply<bool>> {
    done_with_undo_point(call.project()?.undo_points().undo(&UndoPointId(params.id)).await?)
}

/// The reply to an action that may have left an undo point. App Lab expects the body `true`, so the
/// point's id goes in a header.
pub(super) fn done_with_undo_point(point: Option<UndoPointId>) -> Result<Reply<bool>> {
    Ok(with_undo_point(Reply::done()?, point))
}

pub(super) fn with_undo_point<T: Media>(reply: Reply<T>, point: Option<UndoPointId>) -> Reply<T> {
    point.iter().fold(reply, |reply, UndoPointId(id)| reply.with_header("undo-point", id))
}
