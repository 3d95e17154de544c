//! The calls of Firestore's REST API that a scan needs.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use prost_types::Timestamp;
use reqwest::StatusCode;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::source::Source;
use super::value::TypedDocument;
use crate::firestore::document::{Document, DocumentPath, Time};
use crate::firestore::selection::Range;
use crate::google::{Pauses, Refusal, Transient};

const PAGE_TIMEOUT: Duration = Duration::from_secs(120);
/// A reply is cut here, and the next page goes on from its last whole document.
const MAX_PAGE_BYTES: usize = 8 * 1024 * 1024;
const MAX_PAGE_SIZE: usize = 2_000;
/// Nothing is known yet of how large a document is.
pub(super) const FIRST_PAGE_SIZE: usize = 100;

/// What `runQuery` sent, as far as it arrived.
#[derive(Default)]
pub(super) struct Page {
    pub documents: Vec<Document>,
    pub read_time: Option<String>,
    error: Option<Value>,
}

/// An element of that reply.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    document: Option<TypedDocument>,
    read_time: Option<String>,
    error: Option<Value>,
}

impl Source<'_> {
    /// The time by Firestore's clock.
    pub(super) async fn now(&self) -> Result<Time> {
        let page = self.page(&Range::default(), None, &mut 1).await?;
        Time::parse(&page.read_time.context("The reply is not Firestore's: it has no read time.")?)
    }

    /// A range's first documents. A page may be short, so only an empty one ends the range.
    /// `size` shrinks when a page is too much, and grows back.
    pub(super) async fn page(
        &self,
        range: &Range,
        at: Option<Time>,
        size: &mut usize,
    ) -> Result<Page> {
        let mut pauses = Pauses::new();
        loop {
            let (mut body, query) = (Vec::new(), self.query(range, at, *size));
            let received = self.receive(&query, *size > 1, &mut body).await;
            let bytes = body.len();
            let (page, parsed) = tokio::task::spawn_blocking(move || parse(&body)).await?;
            let refused =
                page.error.as_ref().map_or(Ok(()), |error| Err(self.error_in_reply(error)));
            let outcome = received.and(refused).and(parsed);
            if outcome.is_ok() || !page.documents.is_empty() {
                self.bill(page.documents.len(), bytes);
            }
            let Err(error) = outcome else {
                let fitting = page.documents.len() * (MAX_PAGE_BYTES / 2) / bytes.max(1);
                *size = fitting.min(*size + size.div_ceil(2)).clamp(1, MAX_PAGE_SIZE);
                return Ok(page);
            };
            if Refusal::status_of(&error).is_none_or(|it| it == StatusCode::GATEWAY_TIMEOUT) {
                *size = (*size / 4).max(1);
            }
            match page.documents.is_empty() {
                true => pauses.wait_out(error).await?,
                false => return Ok(page),
            }
        }
    }

    pub(super) async fn top_collections(&self) -> Result<Vec<String>> {
        let ids = self.list("listCollectionIds", json!({"pageSize": 300}), "collectionIds").await?;
        Ok(ids.iter().filter_map(|id| Some(id.as_str()?.to_owned())).collect())
    }

    /// Paths that cut the collections with this id into even parts, in no order.
    pub(super) async fn partition(&self, id: &str, points: usize) -> Result<Vec<DocumentPath>> {
        let from = json!([{"collectionId": id, "allDescendants": true}]);
        let query = json!({"from": from, "orderBy": by_name()});
        let request = json!({"structuredQuery": query, "partitionCount": points.to_string()});
        let cursors = self.list("partitionQuery", request, "partitions").await?;
        let names = cursors.iter().filter_map(|it| it["values"][0]["referenceValue"].as_str());
        names.map(DocumentPath::of_name).collect()
    }

    /// With no collection named, it finds documents at every depth, for one read each.
    fn query(&self, range: &Range, at: Option<Time>, size: usize) -> Value {
        let cursor = |DocumentPath(path): &DocumentPath, is_before: bool| {
            let name = format!("{}/{path}", self.database.root());
            json!({"values": [{"referenceValue": name}], "before": is_before})
        };
        let query =
            json!({"from": [{"allDescendants": true}], "orderBy": by_name(), "limit": size});
        let mut request = json!({"structuredQuery": query});
        if let Some(start) = &range.start {
            request["structuredQuery"]["startAt"] = cursor(start, !range.is_after_start);
        }
        if let Some(before) = &range.before {
            request["structuredQuery"]["endAt"] = cursor(before, true);
        }
        if let Some(at) = at {
            request["readTime"] = Timestamp::from(at).to_string().into();
        }
        request
    }

    async fn receive(&self, query: &Value, may_cut: bool, body: &mut Vec<u8>) -> Result<()> {
        let request = self.client.http.post(self.url("runQuery")).json(query).timeout(PAGE_TIMEOUT);
        let mut reply = self.client.send(request).await?;
        while let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? {
            body.extend(chunk);
            ensure!(
                !may_cut || body.len() <= MAX_PAGE_BYTES,
                Transient("A page is too large.".into())
            );
        }
        Ok(())
    }

    /// One that came after the status line had said that all was well.
    fn error_in_reply(&self, error: &Value) -> Error {
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = code.and_then(|code| StatusCode::from_u16(code).ok());
        self.client.refusal(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error).into()
    }

    /// A page may be short, or empty. Only the lack of a token ends the list.
    async fn list(&self, method: &str, mut request: Value, field: &str) -> Result<Vec<Value>> {
        let (mut all, mut tokens) = (Vec::new(), HashSet::new());
        loop {
            let page: Value =
                self.client.json(|http| http.post(self.url(method)).json(&request)).await?;
            self.bill(0, 0);
            all.extend(page[field].as_array().into_iter().flatten().cloned());
            let Some(token) = page["nextPageToken"].as_str().filter(|it| !it.is_empty()) else {
                return Ok(all);
            };
            ensure!(tokens.insert(token.to_owned()), "Firestore gave the same page token twice.");
            request["pageToken"] = token.into();
        }
    }

    fn url(&self, method: &str) -> String {
        format!("{}/v1/{}:{method}", self.client.endpoint.base(), self.database.root())
    }
}

fn by_name() -> Value {
    json!([{"field": {"fieldPath": "__name__"}, "direction": "ASCENDING"}])
}

/// A reply that was cut still gives the documents before the cut.
fn parse(body: &[u8]) -> (Page, Result<()>) {
    let mut page = Page::default();
    let parsed = serde_json::Deserializer::from_slice(body).deserialize_seq(&mut page);
    let explain = |error: serde_json::Error| match error.is_eof() {
        true => Transient("Firestore's reply ended early.".into()).into(),
        false => anyhow!(error).context("The reply is not Firestore's"),
    };
    (page, parsed.map_err(explain))
}

impl<'de> Visitor<'de> for &mut Page {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of results")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut replies: A) -> Result<(), A::Error> {
        while let Some(Reply { document, read_time, error }) = replies.next_element()? {
            let document = document.map(TypedDocument::plain).transpose();
            self.documents.extend(document.map_err(serde::de::Error::custom)?);
            self.read_time = read_time.or(self.read_time.take());
            self.error = error.or(self.error.take());
        }
        Ok(())
    }
}
