//! The messages of `graphql-transport-ws`. A subscription to a table or a key uses the same ones.
//!
//! Apollo's older protocol differs in a few words. Python's `gql` falls back to it when a header's name
//! is in lower case, so each operation is answered in the words that began it.

use datablock_model::{Error, Name, Result, json};
use datablock_store::changes::{self, Event, EventKind};
use datablock_store::push::Subscription;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::http::graphql_error;

/// In order of preference.
pub(super) const PROTOCOLS: [&str; 2] = ["graphql-transport-ws", "graphql-ws"];

#[derive(Deserialize)]
pub(super) struct Incoming {
    pub r#type: Verb,
    pub id: Option<String>,
    pub payload: Option<Box<RawValue>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verb {
    ConnectionInit,
    Subscribe,
    Complete,
    Ping,
    Pong,
    // The rest are Apollo's.
    Start,
    Stop,
    ConnectionTerminate,
}

/// A query, mutation or subscription that is being answered.
#[derive(Clone, Copy)]
pub(super) struct Operation<'a> {
    pub id: &'a str,
    pub is_apollo: bool,
}

/// What a `subscribe` asks for, unless it is GraphQL.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Watch {
    pub table_name: Option<Name>,
    pub cursor: Option<String>,
    pub key: Option<Name>,
    #[serde(default)]
    pub keys: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    changes: Vec<Change>,
    cursor: String,
    /// Whether the caller must read the table again.
    reset: bool,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    r#type: EventKind,
    /// As it is now. A deleted record has only its id.
    #[schemars(with = "Map<String, Value>")]
    record: Box<RawValue>,
}

impl Changes {
    pub(crate) fn of(found: &changes::Changes) -> Result<Self> {
        let change = |Event { kind, id, record }: &Event| {
            Ok(Change { r#type: *kind, record: json::parse_stored(&record.to_json(*id))? })
        };
        let changes = found.events.iter().map(change).collect::<Result<_>>()?;
        Ok(Self { changes, cursor: found.cursor.to_string(), reset: found.reset })
    }
}

pub(super) fn bare(kind: &str) -> String {
    json!({"type": kind}).to_string()
}

impl<'a> Operation<'a> {
    pub(super) fn of(subscription: &'a Subscription) -> Self {
        Self { id: &subscription.id, is_apollo: subscription.is_apollo }
    }

    /// `payload` is JSON.
    pub(super) fn next(self, payload: &str) -> String {
        let kind = if self.is_apollo { "data" } else { "next" };
        format!(r#"{{"type":"{kind}","id":{},"payload":{payload}}}"#, json::string(self.id))
    }

    pub(super) fn complete(self) -> String {
        json!({"type": "complete", "id": self.id}).to_string()
    }

    /// Ends it. `errors` is a list.
    pub(super) fn errors(self, errors: &impl Serialize) -> String {
        let errors = json!(errors);
        let payload = if self.is_apollo { &errors[0] } else { &errors };
        json!({"type": "error", "id": self.id, "payload": payload}).to_string()
    }

    pub(super) fn error(self, error: &Error) -> String {
        self.errors(&[graphql_error(error)])
    }
}

pub(super) fn to_json(payload: &impl Serialize) -> Result<String> {
    serde_json::to_string(payload).map_err(Error::internal)
}
