//! A WebSocket gateway that drops sockets and fails to take messages.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::http::Request;
use datablock::serve::socket_event;
use datablock_functions::push::{Session, Sockets};
use datablock_model::limits::MAX_MESSAGE_BYTES;
use datablock_model::{Digest, Error, Result};
use datablock_tests::{Options, settings};
use fastrand::Rng;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::simulation::{Simulation, Weather, pause};

pub(crate) struct SocketGateway {
    sim: Simulation,
    weather: Weather,
    rng: Mutex<Rng>,
    open: Mutex<BTreeMap<String, UnboundedSender<Value>>>,
}

impl SocketGateway {
    pub(crate) fn new(sim: &Simulation, weather: &Weather) -> Arc<Self> {
        Arc::new(Self {
            sim: sim.clone(),
            weather: weather.clone(),
            rng: sim.rng().into(),
            open: Mutex::default(),
        })
    }

    /// Gives the connection's id and what it is sent, unless it is refused.
    pub(crate) async fn connect(self: &Arc<Self>) -> Option<(String, UnboundedReceiver<Value>)> {
        let (id, (sender, inbox)) = (self.rng().u64(..).to_string(), unbounded_channel());
        self.invoke("CONNECT", &id, None).await.filter(|reply| reply["statusCode"] == 200)?;
        self.open.lock().unwrap().insert(id.clone(), sender);
        Some((id, inbox))
    }

    /// If the function dies, the gateway says so in a message of its own.
    pub(crate) async fn receive(self: &Arc<Self>, id: &str, message: Value) {
        if self.invoke("MESSAGE", id, Some(&message.to_string())).await.is_none() {
            self.pass(id, json!({"message": "Internal server error"}));
        }
    }

    /// The gateway does not promise to tell the function.
    pub(crate) async fn disconnect(self: &Arc<Self>, id: &str) {
        if self.open.lock().unwrap().remove(id).is_some()
            && self.rng().f64() > 5.0 * self.weather.rate
        {
            self.invoke("DISCONNECT", id, None).await;
        }
    }

    pub(crate) fn any_socket(&self) -> Option<String> {
        self.rng().choice(self.open.lock().unwrap().keys()).cloned()
    }

    async fn invoke(self: &Arc<Self>, kind: &str, id: &str, body: Option<&str>) -> Option<Value> {
        let function = self.sim.instance().in_weather(&self.weather);
        let request = Request::get(format!("/?channel={}", function.client.channel))
            .body(())
            .unwrap()
            .into_parts()
            .0;
        let event = socket_event(kind, id, &request, body, ("request", function.store().now()));
        let settings = settings(&Options::default()).into();
        let session = Session { store: function.store().clone(), settings, sockets: self.clone() };
        function.run(Box::pin(session.handle(serde_json::from_value(event).unwrap()))).await
    }

    fn pass(&self, id: &str, message: Value) -> bool {
        self.open.lock().unwrap().get(id).is_some_and(|socket| socket.send(message).is_ok())
    }

    fn rng(&self) -> Rng {
        self.rng.lock().unwrap().fork()
    }
}

impl Sockets for SocketGateway {
    fn id(&self) -> Digest {
        Digest::of("simulated")
    }

    fn send<'a>(&'a self, connection: &'a str, message: &'a str) -> BoxFuture<'a, Result<bool>> {
        assert!(message.len() <= MAX_MESSAGE_BYTES);
        Box::pin(async move {
            let mut rng = self.rng();
            pause(rng.u64(5..30)).await;
            let fails = rng.f64() < self.weather.rate;
            let is_open = (!fails || rng.bool())
                && self.pass(connection, serde_json::from_str(message).unwrap());
            if fails { Err(Error::busy()) } else { Ok(is_open) }
        })
    }

    fn close<'a>(&'a self, connection: &'a str) -> BoxFuture<'a, ()> {
        self.open.lock().unwrap().remove(connection);
        Box::pin(async {})
    }
}
