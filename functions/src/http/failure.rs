//! Errors as replies.

use datablock_model::{Error, Kind};
use lambda_http::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::reply::Payload;
use super::route::{Caller, Route};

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
    /// On GraphQL's routes, the same again where its clients look.
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<[Value; 1]>,
}

impl Failure<'_> {
    /// `route` is the one that was asked for, if there is such a route.
    pub fn payload(route: Option<&Route>, error: &Error, request_id: &str) -> Payload {
        let msg = public_message(error);
        let reason = error.kind;
        let borrowed =
            route.and_then(|route| route.shown_as).filter(|(_, of)| of.contains(&reason));
        let kind = borrowed.map_or(reason, |(shown, _)| shown);
        let is_graphql = route.is_some_and(|it| matches!(it.caller, Caller::Graphql | Caller::Iam));
        let errors = is_graphql.then(|| [graphql_error(error)]);
        let body = serde_json::to_vec(&Failure { msg, kind, reason, request_id, errors })
            .unwrap_or_default();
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

/// What a caller is told.
pub(crate) fn public_message(error: &Error) -> &str {
    match error.kind {
        Kind::Internal => {
            "Something went wrong on our side. The logs have the cause, under this request's id."
        }
        _ => &error.message,
    }
}

pub(crate) fn graphql_error(error: &Error) -> Value {
    json!({"message": public_message(error), "extensions": {"code": error.kind}})
}

pub(crate) fn status(kind: Kind) -> StatusCode {
    match kind {
        Kind::Unauthorized => StatusCode::UNAUTHORIZED,
        Kind::Forbidden | Kind::ProjectSuspended => StatusCode::FORBIDDEN,
        Kind::ProjectNotFound | Kind::ProjectOnFirebase | Kind::RouteNotFound => {
            StatusCode::NOT_FOUND
        }
        Kind::ConditionFailed | Kind::EditConflict | Kind::ProjectNotEmpty => StatusCode::CONFLICT,
        Kind::ProjectErased => StatusCode::GONE,
        Kind::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Kind::DataDamaged | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Kind::Busy | Kind::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::BAD_REQUEST,
    }
}
