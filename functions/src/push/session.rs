//! Answering a socket: its opening, each of its messages, and its closing.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Instant;

use datablock_model::limits::{MAX_MESSAGE_BYTES, MAX_SUBSCRIPTION_BYTES, REQUEST_TIMEOUT};
use datablock_model::time::Millis;
use datablock_model::{Channel, Kind, Result, json};
use datablock_store::Store;
use datablock_store::changes::Cursor;
use datablock_store::project::{Identity, Intent, Metering, Project, Site, Usage};
use datablock_store::push::{Connection, Subscriber, Subscription, Topic};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::message::{self, Incoming, Operation, PROTOCOLS, Verb, Watch};
use super::sockets::Sockets;
use crate::graphql;
use crate::http::{Credentials, Settings, log, public_message, status};

/// The socket function, with the cache that it keeps between events.
#[derive(Clone)]
pub struct Session {
    pub store: Store,
    pub settings: Arc<Settings>,
    pub sockets: Arc<dyn Sockets>,
}

/// As much of the gateway's event as is used.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SocketEvent {
    request_context: Context,
    headers: Option<HashMap<String, String>>,
    query_string_parameters: Option<HashMap<String, String>>,
    body: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    event_type: String,
    connection_id: String,
    request_id: String,
    request_time_epoch: Millis,
    identity: Peer,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Peer {
    source_ip: Option<String>,
}

#[derive(Deserialize)]
struct MaybeGraphql {
    query: Option<IgnoredAny>,
}

impl Session {
    /// Gives the reply for the gateway, which only an opening socket ever sees.
    pub async fn handle(&self, event: SocketEvent) -> Value {
        let (started, context) = (Instant::now(), &event.request_context);
        let session = Self { store: self.store.for_request(REQUEST_TIMEOUT), ..self.clone() };
        let mut line = json!({"route": "socket", "event": context.event_type, "request_id": context.request_id});
        let outcome = match context.event_type.as_str() {
            "CONNECT" => session.open(&event, &mut line).await,
            _ => session.follow(&event, &mut line).await,
        };
        log::event(line, &session.store, outcome.as_ref().err(), started.elapsed());
        match outcome.map(|()| event.protocol()) {
            Ok(Some(protocol)) => {
                json!({"statusCode": 200, "headers": {"Sec-WebSocket-Protocol": protocol}})
            }
            Ok(None) => json!({"statusCode": 200}),
            Err(error) => {
                let body = json!({"msg": public_message(&error), "type": error.kind, "reason": error.kind});
                json!({"statusCode": status(error.kind).as_u16(), "body": body.to_string()})
            }
        }
    }

    async fn open(&self, event: &SocketEvent, line: &mut Value) -> Result<()> {
        let Context { connection_id, identity, .. } = &event.request_context;
        let channel = event.query_string_parameters.as_ref().and_then(|query| query.get("channel"));
        let channel: Channel = channel.map_or("", String::as_str).parse()?;
        line["project"] = channel.digest().to_string().into();
        let address = identity.source_ip.as_ref().and_then(|it| it.parse().ok());
        let site =
            Site::new(channel.digest(), address.unwrap_or(IpAddr::V4(Ipv4Addr::UNSPECIFIED)));
        let project = self.project(&channel, site, Identity::default(), Intent::Connect, false);
        project.state().await?;
        project.count_request(Usage::default()).await;
        Connection::open(&self.store, self.sockets.id(), connection_id, channel, site).await
    }

    /// A socket that breaks the protocol, or that we fail, is closed. Its client then knows, and starts again.
    async fn follow(&self, event: &SocketEvent, line: &mut Value) -> Result<()> {
        let (context, id) = (&event.request_context, &event.request_context.connection_id);
        let outcome = async {
            let connection = Connection::get(&self.store, id).await?;
            let Some(connection) = connection else { return Ok(false) };
            line["project"] = connection.channel.digest().to_string().into();
            match (
                context.event_type.as_str(),
                serde_json::from_str(event.body.as_deref().unwrap_or_default()),
            ) {
                ("DISCONNECT", _) => connection.close(&self.store).await.map(|()| true),
                (_, Ok(message)) => {
                    self.answer(&connection, message, context.request_time_epoch).await
                }
                (_, Err(_)) => Ok(false),
            }
        };
        let outcome = outcome.await;
        if outcome != Ok(true) && context.event_type != "DISCONNECT" {
            self.sockets.close(id).await;
        }
        outcome.map(drop)
    }

    /// False if the socket is to be closed.
    async fn answer(&self, connection: &Connection, message: Incoming, at: Millis) -> Result<bool> {
        let (store, payload) =
            (&self.store, message.payload.as_deref().map_or("null", |it| it.get()));
        let is_apollo = matches!(message.r#type, Verb::Start | Verb::Stop);
        let operation = message.id.as_deref().map(|id| Operation { id, is_apollo });
        let replies = match (message.r#type, &connection.subscriber, operation) {
            (Verb::ConnectionInit, ..) => {
                let payload: Value = serde_json::from_str(payload).unwrap_or_default();
                let credentials = Credentials::of_socket(
                    |name| header(&payload, name),
                    &self.settings,
                    store.now(),
                );
                if !connection
                    .introduce(store, &credentials.await?.subscriber(&connection.channel))
                    .await?
                {
                    return Ok(false);
                }
                vec![message::bare("connection_ack")]
            }
            (Verb::Ping, ..) => {
                connection.prompt(store).await.map(|()| vec![message::bare("pong")])?
            }
            (Verb::Pong, ..) => Vec::new(),
            (Verb::Complete | Verb::Stop, Some(_), Some(operation)) => {
                connection.cancel(store, operation.id, at).await?;
                Vec::from_iter(is_apollo.then(|| operation.complete()))
            }
            (Verb::Subscribe | Verb::Start, Some(subscriber), Some(operation)) => {
                match self.subscribe(connection, subscriber, operation, payload, at).await {
                    Ok(Some(replies)) => replies,
                    Ok(None) => return Ok(false),
                    Err(error) => {
                        self.sockets.send(&connection.id, &operation.error(&error)).await?;
                        return if error.kind.is_transient() { Err(error) } else { Ok(true) };
                    }
                }
            }
            _ => return Ok(false),
        };
        for reply in replies {
            self.sockets.send(&connection.id, &reply).await?;
        }
        Ok(true)
    }

    /// Gives the messages to send, or nothing if the id is in use.
    async fn subscribe(
        &self,
        connection: &Connection,
        subscriber: &Subscriber,
        operation @ Operation { id, is_apollo }: Operation<'_>,
        payload: &str,
        at: Millis,
    ) -> Result<Option<Vec<String>>> {
        let is_graphql =
            serde_json::from_str::<MaybeGraphql>(payload).is_ok_and(|it| it.query.is_some());
        let request: Option<graphql::Request> =
            is_graphql.then(|| json::parse(payload, "the payload")).transpose()?;
        let (intent, is_write) = match &request {
            Some(request) => (Intent::Graphql, request.is_mutation()),
            None => (Intent::Read, false),
        };
        let project = self.project(
            &connection.channel,
            connection.site,
            subscriber.at(self.store.now()),
            intent,
            is_write,
        );
        let mut usage = Usage::default();
        let outcome = async {
            if let Some(request) = request.as_ref().filter(|request| !request.is_subscription()) {
                return respond(&project, request, operation, &mut usage).await.map(Some);
            }
            if id.len() + payload.len() > MAX_SUBSCRIPTION_BYTES {
                let message =
                    format!("A subscription, with its id, may be {MAX_SUBSCRIPTION_BYTES} bytes.");
                return Err(Kind::BodyTooLarge.because(message));
            }
            let (topic, cursor) = match &request {
                None => topic(json::parse(payload, "the payload")?)?,
                Some(request) => match graphql::subscribe(&project, request).await? {
                    Ok((table, cursor)) => (Topic::Table(table), cursor),
                    Err(refusal) => return Ok(Some(vec![operation.errors(&refusal.errors)])),
                },
            };
            let cursor = start(&project, &topic, cursor).await?;
            let graphql = request.as_ref().map(message::to_json).transpose()?;
            let subscription = Subscription {
                id: id.to_owned(),
                serial: self.store.new_id(),
                at,
                topic,
                cursor,
                graphql,
                is_apollo,
            };
            Ok(connection.subscribe(&self.store, subscription).await?.then(Vec::new))
        };
        let (outcome, processor_time) = self.store.clock.processor_time(outcome).await;
        project
            .count_request(Usage {
                read_units: self.store.cost().read_units,
                processor_time,
                ..usage
            })
            .await;
        outcome
    }

    fn project(
        &self,
        channel: &Channel,
        site: Site,
        caller: Identity,
        intent: Intent,
        is_write: bool,
    ) -> Project {
        let metering = Metering { limits: self.settings.rate_limits, site, is_write };
        self.store.project(channel).used_by(caller, intent).metered(metering)
    }
}

impl SocketEvent {
    fn protocol(&self) -> Option<&'static str> {
        let offers = self
            .headers
            .iter()
            .flatten()
            .filter(|(name, _)| name.eq_ignore_ascii_case("sec-websocket-protocol"));
        let offers =
            Vec::from_iter(offers.flat_map(|(_, offers)| offers.split(',')).map(str::trim));
        PROTOCOLS.into_iter().find(|protocol| offers.contains(protocol))
    }
}

/// Some clients put them under `headers`.
fn header<'a>(payload: &'a Value, name: &str) -> Option<&'a str> {
    let mut fields =
        [payload, &payload["headers"]].into_iter().filter_map(Value::as_object).flatten();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()
}

/// A query or a mutation has one result.
async fn respond(
    project: &Project,
    request: &graphql::Request,
    operation: Operation<'_>,
    usage: &mut Usage,
) -> Result<Vec<String>> {
    let response = graphql::execute(project, request).await?;
    let result = operation.next(&message::to_json(&response)?);
    (usage.bytes_sent, usage.writes) = (result.len(), response.writes);
    if !response.errors.is_empty() {
        return Ok(vec![operation.errors(&response.errors)]);
    }
    if result.len() > MAX_MESSAGE_BYTES {
        let applied =
            if response.writes > 0 { "The mutation was applied, but its" } else { "This" };
        return Err(Kind::ReplyTooLarge.because(format!(
            "{applied} result is over {MAX_MESSAGE_BYTES} bytes, which is all that a socket carries. Use HTTP."
        )));
    }
    Ok(vec![result, operation.complete()])
}

fn topic(watch: Watch) -> Result<(Topic, Option<String>)> {
    match watch {
        Watch { table_name: Some(table), key: None, keys: false, cursor } => Ok((Topic::Table(table.0), cursor)),
        Watch { table_name: None, key: Some(key), keys: false, cursor: None } => Ok((Topic::Key(key.0), None)),
        Watch { table_name: None, key: None, keys: true, cursor: None } => Ok((Topic::Keys, None)),
        _ => Err(Kind::BadRequest
            .because("Subscribe with one of: query; table_name and an optional cursor; key; or keys as true.")),
    }
}

/// Checks the rules at once, and gives the cursor to start from.
async fn start(project: &Project, topic: &Topic, cursor: Option<String>) -> Result<Option<String>> {
    let Topic::Table(table) = topic else { return project.keys().readable().await.map(|_| None) };
    let given = cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
    let now = project.table(table).changes(None).await?.cursor;
    Ok(Some(given.unwrap_or(now).to_string()))
}
