//! One instance's network: the SDK's HTTP client, which delivers calls to the engine, or fails to.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use datablock_model::time::Millis;
use fastrand::Rng;
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::Notify;

use super::call::Call;
use super::engine::{Engine, error};
use super::faults::{Fault, Weather, pause};

/// What a test has arranged for a call.
pub(super) enum Cue {
    Strike(Fault),
    /// The call waits on its way until this is done.
    After(BoxFuture<'static, ()>),
    LateReply(Millis),
}

pub(super) type Script = Box<dyn FnMut(&Call) -> Option<Cue> + Send>;
/// How often each fault has struck.
pub(crate) type Strikes = BTreeMap<Fault, u64>;

#[derive(Clone)]
pub(super) struct Link {
    pub engine: Arc<Engine>,
    pub strikes: Arc<Mutex<Strikes>>,
    pub death: Arc<Notify>,
    pub state: Arc<Mutex<LinkState>>,
}

pub(super) struct LinkState {
    pub rng: Rng,
    pub weather: Weather,
    pub scripts: Vec<Script>,
    pub calls: Vec<Call>,
    pub is_dead: bool,
    /// Lambda freezes a process once it has answered.
    pub is_frozen: bool,
}

impl HttpConnector for Link {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (call, mut state) = (Call::read(&request), self.state.lock().unwrap());
        assert!(!state.is_frozen, "{} was called after the answer", call.operation);
        if state.is_dead {
            return HttpConnectorFuture::new(std::future::pending());
        }
        let mut rng = state.rng.fork();
        let cue = state.scripts.iter_mut().find_map(|script| script(&call));
        let reply_delay = if let Some(Cue::LateReply(ms)) = cue { ms } else { 0 };
        let (fault, delay) = match cue {
            Some(Cue::LateReply(_)) => (None, None),
            Some(Cue::Strike(fault)) => (Some(fault), None),
            Some(Cue::After(delay)) => (None, Some(delay)),
            None => (state.weather.strike(&call, &mut rng), None),
        };
        state.calls.push(call.clone());
        if let Some(fault) = fault {
            *self.strikes.lock().unwrap().entry(fault).or_default() += 1;
        }
        if matches!(fault, Some(Fault::DeathBefore | Fault::DeathAfter)) {
            state.is_dead = true;
            self.death.notify_one();
        }
        // A task of its own, since a request that was sent goes on when its sender stops waiting.
        let engine = self.engine.clone();
        let journey = tokio::spawn(async move {
            if let Some(delay) = delay {
                delay.await;
            }
            let reply = travel(engine, call, fault, rng).await;
            pause(reply_delay).await;
            reply
        });
        HttpConnectorFuture::new(async { journey.await.unwrap() })
    }
}

async fn travel(
    engine: Arc<Engine>,
    call: Call,
    fault: Option<Fault>,
    mut rng: Rng,
) -> Result<HttpResponse, ConnectorError> {
    // Each way, so that a call takes 8 ms on average, beside the engine's own time.
    let one_way = 2..=if fault == Some(Fault::SlowNetwork) { 200 } else { 6 };
    pause(rng.u64(one_way.clone())).await;
    let reply = match fault {
        Some(Fault::LostRequest | Fault::DeathBefore) => None,
        Some(Fault::LostReply | Fault::DeathAfter) => {
            engine.answer(&call, None, &mut rng).await.ok();
            None
        }
        Some(Fault::LateRequest) => {
            let mut rng = rng.fork();
            tokio::spawn(async move {
                pause(rng.u64(10..600)).await;
                engine.answer(&call, None, &mut rng).await
            });
            None
        }
        Some(Fault::SlowNetwork) => Some(engine.answer(&call, None, &mut rng).await),
        _ => Some(engine.answer(&call, fault, &mut rng).await),
    };
    pause(rng.u64(one_way)).await;
    match reply {
        Some(Ok(body)) => Ok(response(200, &body)),
        Some(Err(body)) => Ok(response(400, &body)),
        None if rng.bool() => Ok(response(500, &error("InternalServerError"))),
        None => Err(ConnectorError::io("the connection was reset".into())),
    }
}

fn response(status: u16, body: &Value) -> HttpResponse {
    HttpResponse::new(status.try_into().unwrap(), body.to_string().into())
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Link")
    }
}
