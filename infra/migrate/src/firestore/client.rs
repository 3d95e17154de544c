//! The two calls of Firestore's REST API that a walk needs, with their pages and retries.

use std::collections::HashSet;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use datablock_files::text;
use datablock_model::Digest;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, StatusCode, redirect};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::journal::Journal;

const TOKEN_VARIABLE: &str = "FIRESTORE_ACCESS_TOKEN";
const PAGE_SIZE: u32 = 300;
const TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(LONGEST_PAUSE)
    .with_max_times(8)
    .with_jitter();
/// An id may hold anything but `/`, and a bare `:` would start the name of a method.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The URL of a database's documents.
#[derive(Debug, Clone)]
pub struct Database {
    url: Url,
    name: String,
}

impl Database {
    /// `projects/P/databases/D`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its scheme, host and port. An emulator or a proxy can serve other data under the same name.
    pub fn host(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn url_of(&self, path: &str) -> String {
        let ids = path.split('/').filter(|id| !id.is_empty());
        ids.fold(self.url.to_string(), |url, id| {
            format!("{url}/{}", utf8_percent_encode(id, ESCAPED))
        })
    }
}

impl FromStr for Database {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let url = Url::parse(text.trim_end_matches('/'))?;
        let path = percent_decode_str(url.path()).decode_utf8()?;
        let name = match path.split('/').collect::<Vec<_>>()[..] {
            [.., "projects", project, "databases", database, "documents"]
                if url.query().or(url.fragment()).is_none() =>
            {
                format!("projects/{project}/databases/{database}")
            }
            _ => bail!("it must end in /projects/PROJECT/databases/DATABASE/documents"),
        };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        ensure!(
            url.scheme() == "https" || (url.scheme() == "http" && is_local),
            "it must start with https://, unless it is on this machine, to keep the token secret"
        );
        Ok(Self { url, name })
    }
}

pub enum Token {
    Environment,
    /// Read for every call, so that a long run outlives a token's hour.
    File(PathBuf),
}

impl Token {
    /// Empty if there is none, which an emulator or a public database allows.
    fn read(&self) -> Result<String> {
        let bytes = match self {
            Self::Environment => std::env::var(TOKEN_VARIABLE).unwrap_or_default().into_bytes(),
            Self::File(path) => std::fs::read(path)
                .with_context(|| format!("Cannot read the token in {}", path.display()))?,
        };
        let text = text::decode(&bytes).context("Cannot read the access token")?;
        let token = text.trim();
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "The access token must be one word, as `gcloud auth print-access-token` prints it."
        );
        Ok(token.to_owned())
    }
}

pub struct Client {
    http: reqwest::Client,
    database: Database,
    token: Token,
}

/// One pass's calls.
pub(super) struct Reader<'a> {
    client: &'a Client,
    journal: &'a Journal,
    billed_reads: AtomicU64,
}

/// A document as it is listed. One that does not exist has only its name.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listed {
    pub name: String,
    #[serde(default)]
    pub fields: Map<String, Value>,
    pub(crate) create_time: Option<String>,
    pub(crate) update_time: Option<String>,
}

/// The reply to either call. What is empty is left out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    documents: Vec<Listed>,
    collection_ids: Vec<String>,
    next_page_token: String,
}

impl Client {
    pub fn new(database: Database, token: Token) -> Result<Self> {
        let http = reqwest::Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none());
        Ok(Self { http: http.build()?, database, token })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub(super) fn reader<'a>(&'a self, journal: &'a Journal) -> Reader<'a> {
        Reader { client: self, journal, billed_reads: AtomicU64::new(0) }
    }

    /// Gives the body of a success. It tries again for as long as that may help.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<String> {
        let mut pauses = BACKOFF.build();
        loop {
            let token = self.token.read()?;
            let request = if token.is_empty() { request() } else { request().bearer_auth(&token) };
            let (error, asked_pause) = match receive(request).await {
                Ok((StatusCode::OK, _, body)) => return Ok(body),
                Ok((status, pause, body)) => {
                    let is_renewed =
                        status == StatusCode::UNAUTHORIZED && self.token.read()? != token;
                    let refusal = anyhow!(Refusal::new(status, &body));
                    if !(is_renewed
                        || status.is_server_error()
                        || matches!(status.as_u16(), 409 | 429))
                    {
                        return Err(refusal);
                    }
                    (refusal, pause)
                }
                Err(error) => (error.without_url().into(), None),
            };
            let Some(pause) = pauses.next() else { return Err(error) };
            let pause = asked_pause.unwrap_or(pause).min(LONGEST_PAUSE);
            eprintln!("Trying again in {pause:.1?}: {error:#}");
            tokio::time::sleep(pause).await;
        }
    }
}

/// The status, the pause that `Retry-After` asks for, and the body.
async fn receive(
    request: RequestBuilder,
) -> reqwest::Result<(StatusCode, Option<Duration>, String)> {
    let reply = request.send().await?;
    let seconds =
        reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Ok((reply.status(), seconds.map(Duration::from_secs), reply.text().await?))
}

#[derive(Debug)]
struct Refusal {
    status: StatusCode,
    message: String,
}

impl Refusal {
    fn new(status: StatusCode, body: &str) -> Self {
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        Self {
            status,
            message: body["error"]["message"].as_str().unwrap_or("no reason given").to_owned(),
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Firestore answered {}: {}", self.status, self.message)?;
        if matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            write!(f, " Put a current access token in {TOKEN_VARIABLE} or in --token-file.")?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub(super) fn billed_reads(&self) -> u64 {
        self.billed_reads.load(Ordering::Relaxed)
    }

    /// The collections of a document, or of the database if the path is empty.
    pub(super) async fn collection_ids(&self, document: &str) -> Result<Vec<String>> {
        let url = self.client.database.url_of(document) + ":listCollectionIds";
        let request = |token: &str| {
            let mut body = json!({"pageSize": PAGE_SIZE});
            if !token.is_empty() {
                body["pageToken"] = token.into();
            }
            self.client.http.post(&url).json(&body)
        };
        let mut ids = Vec::new();
        let listed = self.each_page(&url, request, |page| ids.extend(page.collection_ids)).await;
        listed.map(|()| ids).with_context(|| format!("Cannot list the collections in /{document}"))
    }

    /// A collection's documents, with those that exist only as the parents of others.
    pub(super) async fn documents<T>(
        &self,
        collection: &str,
        read: impl Fn(Listed) -> T,
    ) -> Result<Vec<T>> {
        let url = self.client.database.url_of(collection);
        let request = |token: &str| {
            let request = self
                .client
                .http
                .get(&url)
                .query(&[("pageSize", PAGE_SIZE)])
                .query(&[("showMissing", true)]);
            if token.is_empty() { request } else { request.query(&[("pageToken", token)]) }
        };
        let mut documents = Vec::new();
        let listed = self
            .each_page(&url, request, |page| {
                documents.extend(page.documents.into_iter().map(&read))
            })
            .await;
        listed
            .map(|()| documents)
            .with_context(|| format!("Cannot list the documents in /{collection}"))
    }

    /// A page may be short, or empty. Only the lack of a token ends the list.
    async fn each_page(
        &self,
        url: &str,
        request: impl Fn(&str) -> RequestBuilder,
        mut take: impl FnMut(Page),
    ) -> Result<()> {
        let (mut token, mut used) = (String::new(), HashSet::new());
        loop {
            let call = Digest::of_parts([url, &token]);
            let mut page =
                match self.journal.take(call).and_then(|body| serde_json::from_str(&body).ok()) {
                    Some(page) => page,
                    None => self.fetch(call, || request(&token)).await?,
                };
            token = std::mem::take(&mut page.next_page_token);
            take(page);
            if token.is_empty() {
                return Ok(());
            }
            ensure!(used.insert(Digest::of(&token)), "Firestore gave the same page token twice.");
        }
    }

    async fn fetch(&self, call: Digest, request: impl Fn() -> RequestBuilder) -> Result<Page> {
        let is_bad_request = |error: &anyhow::Error| {
            error.downcast_ref::<Refusal>().is_some_and(|it| it.status == StatusCode::BAD_REQUEST)
        };
        let body = match self.client.send(request).await {
            // A page token from the journal may have expired.
            Err(error) if is_bad_request(&error) && self.journal.resumed_from().is_some() => {
                self.journal.remove()?;
                return Err(
                    error.context("The last run cannot be resumed, so the next starts afresh")
                );
            }
            body => body?,
        };
        let page: Page = serde_json::from_str(&body).context("The reply is not Firestore's")?;
        self.journal.add(call, &body)?;
        // Each document is one read, and so is a call that gives none.
        self.billed_reads.fetch_add(page.documents.len().max(1) as u64, Ordering::Relaxed);
        Ok(page)
    }
}
