//! Errors as replies.

use datablock_model::{Error, Kind};
use lambda_http::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use super::reply::Payload;
use super::route::Route;

/// The body of every reply that is not a success.
#[derive(Serialize, JsonSchema)]
pub struct Failure<'a> {
    msg: &'a str,
    /// What App Lab's client goes by. It is the `reason`, unless the client would not show that.
    #[serde(rename = "type")]
    kind: Kind,
    /// The precise cause.
    reason: Kind,
    /// Finds the request in the logs.
    request_id: &'a str,
}

impl Failure<'_> {
    /// `route` is the one that was asked for, if there is such a route.
    pub fn payload(route: Option<&Route>, error: &Error, request_id: &str) -> Payload {
        let msg = match error.kind {
            Kind::Internal => {
                "Something went wrong on our side. The logs have the cause, under this request's id."
            }
            _ => &error.message,
        };
        let reason = error.kind;
        let borrowed =
            route.and_then(|route| route.shown_as).filter(|(_, of)| of.contains(&reason));
        let kind = borrowed.map_or(reason, |(shown, _)| shown);
        let body =
            serde_json::to_vec(&Failure { msg, kind, reason, request_id }).unwrap_or_default();
        let payload = Payload::new(status(error.kind), body.into())
            .with_header("content-type", "application/json")
            .with_header("cache-control", "no-cache");
        match (error.kind, error.retry_after) {
            (Kind::Unauthorized, _) => payload.with_header("www-authenticate", "Bearer"),
            (_, Some(seconds)) => payload.with_header("retry-after", &seconds.to_string()),
            _ => payload,
        }
    }

    pub(super) fn is_about_input(kind: Kind) -> bool {
        matches!(status(kind), StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE)
    }
}

fn status(kind: Kind) -> StatusCode {
    match kind {
        Kind::Unauthorized => StatusCode::UNAUTHORIZED,
        Kind::Forbidden | Kind::ProjectSuspended => StatusCode::FORBIDDEN,
        Kind::ProjectNotFound | Kind::ProjectOnFirebase | Kind::RouteNotFound => {
            StatusCode::NOT_FOUND
        }
        Kind::EditConflict => StatusCode::CONFLICT,
        Kind::ProjectErased => StatusCode::GONE,
        Kind::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Kind::DataDamaged | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Kind::Busy | Kind::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::BAD_REQUEST,
    }
}
