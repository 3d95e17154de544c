use std::io::Read;

use axum::http::{HeaderMap, Request};
use axum::response::Response;
use datablock_dynamo::Cost;
use datablock_functions::api;
use datablock_functions::http::{Input, Role};
use datablock_model::{Channel, Generation, NameDigest, Record};
use datablock_store::loading::{Pacer, RecordChange};
use datablock_store::project::Project;
use datablock_store::schema::key;
use serde::Deserialize;
use serde_json::Value;

use crate::Stack;

/// The parameters that travel as JSON in a string. Tests give them as plain JSON.
const JSON_IN_A_STRING: [&str; 5] =
    ["value", "record_json", "tables_json", "key_values_json", "library_manifest"];

/// Calls routes by name, through the gateway, as a browser would.
#[derive(Clone)]
pub struct Client {
    pub stack: Stack,
    pub channel: Channel,
    pub token: Option<String>,
}

impl Client {
    pub fn acting_as(&self, role: Role) -> Self {
        Self { token: Some(self.stack.token(role, Some(&self.channel))), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Self { token: None, ..self.clone() }
    }

    /// The same caller, served by other instances.
    pub fn through(&self, stack: &Stack) -> Self {
        Self { stack: stack.clone(), ..self.clone() }
    }

    pub fn cold(&self) -> Self {
        self.through(&self.stack.cold())
    }

    /// The project, without HTTP in between.
    pub fn project(&self) -> Project {
        self.stack.store.project(&self.channel)
    }

    /// Appends records in one commit, which no route does for a lone caller.
    pub async fn create_records(&self, table: &str, records: &[Record]) {
        let view = self.project().table(table).open().await.expect("the table is read");
        let creates =
            (view.last_id() + 1..).zip(records).map(|(id, it)| RecordChange::Create(id, it));
        let pacer = Pacer::new(&self.stack.store, None);
        assert_eq!(pacer.edit(&view, &Vec::from_iter(creates), &[]).await, Ok(true));
    }

    /// A table's head, as it is stored.
    pub async fn head(&self, table: &str) -> Option<StoredHead> {
        let key = key::head(self.channel.digest(), NameDigest::of(table));
        self.stack.store.db.get(key).await.expect("the head is read")
    }

    pub async fn call(&self, route: &str, params: Value) -> Answer {
        self.stack.send(self.request(route, &params)).await
    }

    /// The JSON reply of a call that must succeed.
    pub async fn ok(&self, route: &str, params: Value) -> Value {
        let answer = self.call(route, params).await;
        assert_eq!(answer.status, 200, "{route}: {}", answer.text());
        answer.json()
    }

    /// The error type of a call that must be refused.
    pub async fn refused(&self, route: &str, params: Value) -> String {
        let answer = self.call(route, params).await;
        assert!(
            (400..500).contains(&answer.status),
            "{route}: {} {}",
            answer.status,
            answer.text()
        );
        answer.error_type()
    }

    pub fn request(&self, name: &str, params: &Value) -> Request<Vec<u8>> {
        let route = api::routes()
            .find(|route| route.name == name)
            .unwrap_or_else(|| panic!("no route {name}"));
        let mut uri = route.path.replace("{channel_id}", self.channel.as_str());
        let mut params = params.as_object().cloned().unwrap_or_default();
        let mut body = Vec::new();
        if matches!(route.input, Input::Query | Input::Csv) {
            let text =
                |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let pairs: Vec<_> = params.iter().map(|(name, value)| (name, text(value))).collect();
            uri += &format!("?{}", serde_urlencoded::to_string(pairs).expect("a query"));
        } else {
            for (_, value) in
                params.iter_mut().filter(|(name, _)| JSON_IN_A_STRING.contains(&name.as_str()))
            {
                *value = value.to_string().into();
            }
            body = Value::Object(params).to_string().into_bytes();
        }
        let mut request = Request::builder()
            .method(route.method.clone())
            .uri(uri)
            .header("accept-encoding", "gzip");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        request.body(body).expect("a request")
    }
}

/// The fields of the Table item that tests look at. The store shows them to no other crate.
#[derive(Debug, PartialEq, Deserialize)]
pub struct StoredHead {
    pub generation: Generation,
    pub revision: u64,
    pub rows: u64,
    pub base: Value,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// As it was sent, compressed or not.
    pub sent: Vec<u8>,
}

impl Answer {
    pub async fn read(response: Response) -> Self {
        let (parts, body) = response.into_parts();
        let sent = axum::body::to_bytes(body, usize::MAX).await.expect("a body").into();
        Self { status: parts.status.as_u16(), headers: parts.headers, sent }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let read = match self.header("content-encoding") {
            Some("gzip") => flate2::read::GzDecoder::new(&self.sent[..]).read_to_string(&mut text),
            _ => (&self.sent[..]).read_to_string(&mut text),
        };
        read.expect("the body is text");
        text
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    /// The JSON reply, which must be a success.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        self.json()
    }

    pub fn error_type(&self) -> String {
        self.json()["type"].as_str().expect("an error has a type").to_owned()
    }

    /// The precise cause, which App Lab's `type` may stand in for.
    pub fn reason(&self) -> String {
        self.json()["reason"].as_str().expect("an error has a reason").to_owned()
    }

    /// What the `Server-Timing` header says.
    pub fn cost(&self) -> Cost {
        let figure = |entry: &str| entry.rsplit('=').next()?.parse::<f64>().ok();
        let header = self.header("server-timing").expect("a Server-Timing header");
        match header.split(',').filter_map(figure).collect::<Vec<_>>()[..] {
            [trips, read_units, write_units] => {
                Cost { trips: trips as u32, read_units, write_units }
            }
            _ => panic!("cannot read Server-Timing: {header}"),
        }
    }
}
