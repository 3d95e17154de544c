//! Plays API Gateway's WebSocket API: the same events, the same handler, and the same limits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use datablock_functions::http::{Memory, Settings};
use datablock_functions::push::{Session, Sockets};
use datablock_model::limits::{MAX_FRAME_BYTES, MAX_MESSAGE_BYTES, SOCKET_IDLE, SOCKET_LIFE};
use datablock_model::{Channel, Digest, Error, Kind, Result};
use datablock_store::Store;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::event::socket_event;
use super::stream::Stream;

/// A client that leaves this many messages unread is not sent more, until it catches up.
const BACKLOG: usize = 4_096;

#[derive(Clone)]
pub(super) struct SocketGateway {
    session: Session,
    open: Arc<OpenSockets>,
    pub stream: Stream,
}

struct OpenSockets {
    id: Digest,
    senders: Mutex<HashMap<String, mpsc::Sender<Message>>>,
}

impl SocketGateway {
    pub(super) fn new(store: &Store, settings: Arc<Settings>) -> Self {
        let open = Arc::new(OpenSockets { id: store.new_id(), senders: Mutex::default() });
        let instance = || Store { cache: Memory::Table.cache(), ..store.clone() };
        let session = Session { store: instance(), settings, sockets: open.clone() };
        Self { session, stream: Stream::new(instance(), open.clone()), open }
    }

    pub(super) async fn connect(&self, mut request: Parts) -> Response {
        let upgrade = match WebSocketUpgrade::from_request_parts(&mut request, &()).await {
            Ok(upgrade) => {
                upgrade.max_frame_size(MAX_FRAME_BYTES).max_message_size(MAX_MESSAGE_BYTES)
            }
            Err(refusal) => return refusal.into_response(),
        };
        let id = self.session.store.new_id().to_string();
        let event = self.event("CONNECT", &id, &request, None);
        let channel =
            event["queryStringParameters"]["channel"].as_str().unwrap_or_default().parse();
        let reply = self.invoke(event).await;
        let (Some(200), Ok(channel)) = (reply["statusCode"].as_u64(), channel) else {
            let status =
                reply["statusCode"].as_u64().and_then(|it| StatusCode::from_u16(it as u16).ok());
            let body = Body::from(reply["body"].as_str().unwrap_or_default().to_owned());
            return (status.unwrap_or(StatusCode::BAD_GATEWAY), body).into_response();
        };
        let protocol = reply["headers"]["Sec-WebSocket-Protocol"].as_str().map(str::to_owned);
        let gateway = self.clone();
        upgrade.protocols(protocol).on_upgrade(|socket| gateway.hold(socket, id, channel, request))
    }

    async fn hold(self, mut socket: WebSocket, id: String, channel: Channel, request: Parts) {
        let (sender, mut outbox) = mpsc::channel(BACKLOG);
        self.open.senders().insert(id.clone(), sender);
        let watch = self.stream.watch(channel.digest());
        let end_of_life = Instant::now() + SOCKET_LIFE;
        let code = loop {
            tokio::select! {
                incoming = socket.recv() => match incoming {
                    Some(Ok(Message::Text(text))) => {
                        // Each message is an invocation of its own, so they keep no order.
                        let (gateway, watch) = (self.clone(), watch.clone());
                        let event = self.event("MESSAGE", &id, &request, Some(&text));
                        tokio::spawn(async move {
                            gateway.invoke(event).await;
                            watch.look();
                        });
                    }
                    Some(Ok(Message::Binary(_))) => break close_code::UNSUPPORTED,
                    Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                    Some(Err(_)) => break close_code::SIZE,
                    Some(Ok(Message::Close(_))) | None => break close_code::NORMAL,
                },
                outgoing = outbox.recv() => match outgoing {
                    Some(message) => _ = socket.send(message).await,
                    None => break close_code::NORMAL,
                },
                () = sleep_until(end_of_life.min(Instant::now() + SOCKET_IDLE)) => break close_code::AWAY,
            }
        };
        self.open.senders().remove(&id);
        _ = socket
            .send(Message::Close(Some(CloseFrame { code, reason: Default::default() })))
            .await;
        // If the client closed first, this sends the answer that it waits for.
        _ = futures::SinkExt::flush(&mut socket).await;
        drop(socket);
        self.invoke(self.event("DISCONNECT", &id, &request, None)).await;
    }

    fn event(&self, kind: &str, id: &str, request: &Parts, body: Option<&str>) -> Value {
        let store = &self.session.store;
        socket_event(kind, id, request, body, (&store.new_id().to_string(), store.now()))
    }

    async fn invoke(&self, event: Value) -> Value {
        match serde_json::from_value(event) {
            Ok(event) => self.session.handle(event).await,
            Err(_) => json!({}),
        }
    }
}

impl OpenSockets {
    fn senders(&self) -> MutexGuard<'_, HashMap<String, mpsc::Sender<Message>>> {
        self.senders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sockets for OpenSockets {
    fn id(&self) -> Digest {
        self.id
    }

    fn send<'a>(&'a self, connection: &'a str, message: &'a str) -> BoxFuture<'a, Result<bool>> {
        let sent = match self.senders().get(connection) {
            _ if message.len() > MAX_MESSAGE_BYTES => {
                Err(Error::internal("a message is too large for a socket"))
            }
            Some(sender) => match sender.try_send(Message::text(message)) {
                Err(mpsc::error::TrySendError::Full(_)) => {
                    Err(Kind::Busy.because("A socket is not being read."))
                }
                sent => Ok(sent.is_ok()),
            },
            None => Ok(false),
        };
        Box::pin(std::future::ready(sent))
    }

    /// The socket closes once it has sent what is waiting.
    fn close<'a>(&'a self, connection: &'a str) -> BoxFuture<'a, ()> {
        self.senders().remove(connection);
        Box::pin(async {})
    }
}
