//! One JSON line for each request. It holds no token, no channel id and none of a student's data.

use std::sync::LazyLock;
use std::time::Duration;

use datablock_model::time::Millis;
use datablock_model::{Error, Kind};
use lambda_http::http::StatusCode;
use serde_json::{Value, json};

use super::call::Call;
use super::reply::Payload;
use crate::env;

/// Where CloudWatch files this stack's metrics. Without it there are none.
static NAMESPACE: LazyLock<Option<String>> = LazyLock::new(|| env::optional("DATABLOCK_METRICS"));

pub(super) fn request(call: &Call, payload: &Payload, error: Option<&Error>, duration: Duration) {
    let cost = call.store.cost();
    let mut line = json!({
        "route": call.route.name,
        "status": payload.status.as_u16(),
        "ms": duration.as_micros() as f64 / 1000.0,
        "read_units": cost.read_units,
        "write_units": cost.write_units,
        "bytes": payload.len(),
        "request_id": call.request_id(),
    });
    if let Ok(channel) = call.channel() {
        line["project"] = channel.digest().to_string().into();
    }
    if let Some(error) = error {
        line["error"] = json!(error.kind);
        match error.kind {
            Kind::Internal | Kind::DataDamaged | Kind::Busy | Kind::OutcomeUnknown => {
                line["cause"] = call.store.explain(error).into();
            }
            // Other messages quote what the student sent.
            _ => {}
        }
    }
    if let Some(namespace) = NAMESPACE.as_deref() {
        embed_metrics(&mut line, namespace, payload.status, call.store.now());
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
