//! A web server that a test scripts, and that remembers what it was asked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Response, Uri};
use datablock_model::Digest;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};

#[derive(Clone)]
pub(super) struct Site {
    pub port: u16,
    pages: Arc<Mutex<HashMap<String, Page>>>,
    visits: watch::Sender<Vec<Visit>>,
}

#[derive(Clone, Default)]
pub(super) struct Page {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    gate: Option<Arc<Notify>>,
}

#[derive(Debug, Clone)]
pub(super) struct Visit {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: String,
    pub status: u16,
}

impl Page {
    pub(super) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }

    /// A success with an `ETag`.
    pub(super) fn tagged(body: &str) -> Self {
        Self::new(200, body).with("etag", format!("\"{}\"", Digest::of(body)))
    }

    pub(super) fn redirect(to: impl Into<String>) -> Self {
        Self::new(302, "").with("location", to)
    }

    pub(super) fn with(mut self, header: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((header, value.into()));
        self
    }

    /// Sends nothing until the gate is notified.
    pub(super) fn behind(self, gate: &Arc<Notify>) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    fn is_unmodified(&self, asked: &HeaderMap) -> bool {
        let conditions = [("etag", "if-none-match"), ("last-modified", "if-modified-since")];
        self.headers.iter().any(|(header, value)| {
            let holds = |condition| asked.get(condition).is_some_and(|sent| sent == value);
            conditions.iter().any(|(name, condition)| name == header && holds(*condition))
        })
    }
}

impl Site {
    pub(super) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let site = Self { port, pages: Arc::default(), visits: watch::Sender::default() };
        let router = Router::new().fallback(answer).with_state(site.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        site
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub(super) fn serve(&self, path: &str, page: Page) {
        self.pages.lock().unwrap().insert(path.to_owned(), page);
    }

    /// The visits since it was last asked.
    pub(super) fn visits(&self) -> Vec<Visit> {
        self.visits.send_replace(Vec::new())
    }

    pub(super) fn statuses(&self) -> Vec<u16> {
        self.visits().iter().map(|visit| visit.status).collect()
    }

    pub(super) async fn visited(&self, uri: &str) {
        let mut visits = self.visits.subscribe();
        visits.wait_for(|visits| visits.iter().any(|visit| visit.uri == uri)).await.unwrap();
    }
}

async fn answer(
    State(site): State<Site>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    let page = site.pages.lock().unwrap().get(uri.path()).cloned();
    let mut page = page.unwrap_or_else(|| Page::new(404, ""));
    if page.is_unmodified(&headers) {
        page = Page::new(304, "");
    }
    let (uri, body) = (uri.to_string(), String::from_utf8_lossy(&body).into_owned());
    site.visits
        .send_modify(|visits| visits.push(Visit { uri, headers, body, status: page.status }));
    if let Some(gate) = page.gate {
        gate.notified().await;
    }
    let response = Response::builder().status(page.status);
    let response =
        page.headers.into_iter().fold(response, |it, (name, value)| it.header(name, value));
    response.body(page.body.into()).unwrap()
}
