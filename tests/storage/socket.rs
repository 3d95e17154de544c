//! A socket to the real handlers, with no network between.

use std::sync::{Arc, Mutex};

use axum::http::Request;
use datablock::serve::socket_event;
use datablock_functions::push::{Session, Sockets, deliver};
use datablock_model::{Digest, Result};
use datablock_store::push::Hint;
use datablock_tests::{Client, Options, settings};
use futures::future::BoxFuture;
use serde_json::{Value, json};

/// It is its own gateway, so no other socket's deliveries reach it.
pub(crate) struct Socket {
    client: Client,
    inbox: Arc<Inbox>,
}

struct Inbox {
    id: Digest,
    messages: Mutex<Vec<Value>>,
}

impl Socket {
    pub(crate) async fn open(client: &Client) -> Self {
        let socket = Self::unintroduced(client).await;
        let payload = json!({"Authorization": client.token, "x-api-key": client.api_key});
        let replies = socket.send(json!({"type": "connection_init", "payload": payload})).await;
        assert_eq!(replies, [json!({"type": "connection_ack"})]);
        socket
    }

    pub(crate) async fn unintroduced(client: &Client) -> Self {
        let inbox = Arc::new(Inbox { id: client.stack.store.new_id(), messages: Mutex::default() });
        let socket = Self { client: client.clone(), inbox };
        assert_eq!(socket.invoke("CONNECT", None).await["statusCode"], 200);
        socket
    }

    /// Gives the replies. A socket's closing is the message `"closed"`.
    pub(crate) async fn send(&self, message: Value) -> Vec<Value> {
        self.invoke("MESSAGE", Some(&message.to_string())).await;
        self.inbox.take()
    }

    pub(crate) async fn subscribe(&self, id: &str, payload: Value) -> Vec<Value> {
        self.send(json!({"type": "subscribe", "id": id, "payload": payload})).await
    }

    /// What a record of the stream would now cause to be sent.
    pub(crate) async fn news(&self) -> Vec<Value> {
        let (store, project) = (&self.client.stack.store, self.client.channel.digest());
        deliver(store, &*self.inbox, project, Hint::anything()).await.unwrap();
        self.inbox.take()
    }

    async fn invoke(&self, kind: &str, body: Option<&str>) -> Value {
        let store = self.client.stack.store.clone();
        let request = Request::get(format!("/?channel={}", self.client.channel))
            .body(())
            .unwrap()
            .into_parts()
            .0;
        let event = socket_event(
            kind,
            &self.inbox.id.to_string(),
            &request,
            body,
            ("request", store.now()),
        );
        let session = Session {
            store,
            settings: settings(&Options::default()).into(),
            sockets: self.inbox.clone(),
        };
        Box::pin(session.handle(serde_json::from_value(event).unwrap())).await
    }
}

impl Inbox {
    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.messages.lock().unwrap())
    }
}

impl Sockets for Inbox {
    fn id(&self) -> Digest {
        self.id
    }

    fn send<'a>(&'a self, _: &'a str, message: &'a str) -> BoxFuture<'a, Result<bool>> {
        assert!(message.len() <= datablock_model::limits::MAX_MESSAGE_BYTES);
        self.messages.lock().unwrap().push(serde_json::from_str(message).unwrap());
        Box::pin(async { Ok(true) })
    }

    fn close<'a>(&'a self, _: &'a str) -> BoxFuture<'a, ()> {
        self.messages.lock().unwrap().push(json!("closed"));
        Box::pin(async {})
    }
}
