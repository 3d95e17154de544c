//! A stand-in for Firestore's REST API, which makes each document up when it is asked for.
//! An emulator would hold them all, and take most of the two cores.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub(super) const DOCUMENTS: u64 = 1_000_000;
/// A user, and their three notes.
pub(super) const FAMILY: u64 = 4;
const ROOT: &str = "projects/bench/databases/(default)/documents";
const TIME: &str = "2026-01-01T00:00:00Z";
const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Gives the database's address, and the reads that Google would bill.
pub(super) async fn serve() -> Result<(String, Arc<AtomicU64>)> {
    let (listener, reads) = (TcpListener::bind("127.0.0.1:0").await?, Arc::<AtomicU64>::default());
    let url = format!("http://{}/v1/{ROOT}", listener.local_addr()?);
    let app = Router::new().fallback(answer).with_state(reads.clone());
    tokio::spawn(async { axum::serve(listener, app).await });
    Ok((url, reads))
}

async fn answer(
    State(reads): State<Arc<AtomicU64>>,
    uri: Uri,
    Json(body): Json<Value>,
) -> Response {
    let (billed, reply) = match uri.path().rsplit(':').next() {
        Some("listCollectionIds") => (1, json!({"collectionIds": ["users"]}).to_string()),
        Some("runQuery") => page(&body["structuredQuery"]),
        _ => return StatusCode::NOT_IMPLEMENTED.into_response(),
    };
    reads.fetch_add(billed.max(1), Ordering::Relaxed);
    reply.into_response()
}

fn page(query: &Value) -> (u64, String) {
    let first = position(&query["startAt"]).unwrap_or(0);
    let end = position(&query["endAt"]).unwrap_or(DOCUMENTS);
    let end = end.min(first + query["limit"].as_u64().unwrap_or(DOCUMENTS));
    let mut results = Vec::from_iter((first..end).map(document));
    results.push(format!(r#"{{"readTime":"{TIME}"}}"#));
    (end.saturating_sub(first), format!("[{}]", results.join(",")))
}

/// How many documents come before a cursor. Firestore orders names segment by segment.
fn position(cursor: &Value) -> Option<u64> {
    let (at, is_before) =
        (cursor["values"][0]["referenceValue"].as_str()?, cursor["before"] == true);
    let (mut low, mut high) = (0, DOCUMENTS);
    while low < high {
        let middle = (low + high) / 2;
        let order = name(middle).split('/').cmp(at.split('/'));
        match order.is_lt() || (order.is_eq() && !is_before) {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    Some(low)
}

/// The ids are in order, and spread as evenly as Firestore's own.
fn name(number: u64) -> String {
    let spread = number / FAMILY * (62u64.pow(10) / (DOCUMENTS / FAMILY));
    let digit = |place| char::from(DIGITS[(spread / 62u64.pow(place) % 62) as usize]);
    let id = String::from_iter((0..10).rev().chain(0..10).map(digit));
    match number % FAMILY {
        0 => format!("{ROOT}/users/{id}"),
        note => format!("{ROOT}/users/{id}/notes/{note}{}", &id[1..]),
    }
}

fn document(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    let text = String::from_iter((0..100).map(|_| random.lowercase()));
    let (name, score) = (name(number), random.f64());
    let fields = format!(
        r#""number":{{"integerValue":"{number}"}},"text":{{"stringValue":"{text}"}},"at":{{"timestampValue":"{TIME}"}},"marks":{{"mapValue":{{"fields":{{"score":{{"doubleValue":{score}}}}}}}}}"#
    );
    format!(
        r#"{{"document":{{"name":"{name}","fields":{{{fields}}},"createTime":"{TIME}","updateTime":"{TIME}"}},"readTime":"{TIME}"}}"#
    )
}
