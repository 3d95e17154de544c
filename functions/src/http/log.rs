//! One JSON line for each request. It holds no token, no channel id and none of a student's data.

use std::sync::LazyLock;
use std::time::Duration;

use datablock_model::Error;
use datablock_model::time::Millis;
use datablock_store::Store;
use lambda_http::http::StatusCode;
use serde_json::{Value, json};

use super::call::Call;
use super::failure;
use super::reply::Payload;
use crate::env;

/// Where CloudWatch files this stack's metrics. Without it there are none.
static NAMESPACE: LazyLock<Option<String>> = LazyLock::new(|| env::optional("DATABLOCK_METRICS"));

pub(super) fn request(call: &Call, payload: &Payload, error: Option<&Error>, duration: Duration) {
    let mut line =
        json!({"route": call.route.name, "bytes": payload.len(), "request_id": call.request_id()});
    if let Ok(channel) = call.channel() {
        line["project"] = channel.digest().to_string().into();
    }
    finish(line, &call.store, payload.status, error, duration);
}

/// The same for a socket's event, or a delivery. `line` says which.
pub(crate) fn event(line: Value, store: &Store, error: Option<&Error>, duration: Duration) {
    finish(
        line,
        store,
        error.map_or(StatusCode::OK, |it| failure::status(it.kind)),
        error,
        duration,
    );
}

fn finish(
    mut line: Value,
    store: &Store,
    status: StatusCode,
    error: Option<&Error>,
    duration: Duration,
) {
    let cost = store.cost();
    line["status"] = status.as_u16().into();
    line["ms"] = (duration.as_micros() as f64 / 1000.0).into();
    (line["read_units"], line["write_units"]) = (cost.read_units.into(), cost.write_units.into());
    if let Some(error) = error {
        line["error"] = json!(error.kind);
        // Other messages quote what the student sent.
        if error.kind.is_transient() {
            line["cause"] = store.explain(error).into();
        }
    }
    if let Some(namespace) = NAMESPACE.as_deref() {
        embed_metrics(&mut line, namespace, status, store.now());
    }
    tracing::info!("{line}");
}

/// Tells CloudWatch which fields are metrics. Each metric is billed, so none is split by route, and
/// so is each byte, so the rare ones appear only when they happen.
fn embed_metrics(line: &mut Value, namespace: &str, status: StatusCode, now: Millis) {
    let incident = match status {
        StatusCode::INTERNAL_SERVER_ERROR => Some("failed"),
        StatusCode::TOO_MANY_REQUESTS => Some("rate_limited"),
        _ => None,
    };
    if let Some(name) = incident {
        line[name] = 1.into();
    }
    let names = ["read_units", "write_units"].into_iter().chain(incident);
    let metrics: Value = names.map(|name| json!({"Name": name})).collect();
    let directive = json!({"Namespace": namespace, "Dimensions": [[]], "Metrics": metrics});
    line["_aws"] = json!({"Timestamp": now, "CloudWatchMetrics": [directive]});
}
