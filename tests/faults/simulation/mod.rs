//! The fault layer: instances of the real handlers and the real SDK, over a DynamoDB that misbehaves.
//!
//! It runs on one thread, in virtual time, with no network, and draws every choice from one seed.
//! So a week passes at once, and a seed replays exactly.

mod call;
mod capacity;
mod engine;
mod faults;
mod instance;
mod link;
mod stream;

use std::sync::{Arc, Mutex};

use aws_sdk_dynamodb::config::{Builder, StalledStreamProtectionConfig};
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use datablock_model::Channel;
use datablock_model::time::{DAY, Millis};
use datablock_store::Clock;
use datablock_store::audit::Stats;
use datablock_store::project::RateLimits;
use datablock_tests::{Options, Stack, TestClock};
use engine::{Engine, TABLE};
use fastrand::Rng;
use link::{Link, LinkState};
use tokio::time::Instant;

pub(crate) use call::Call;
pub(crate) use faults::{Fault, Weather, pause};
pub(crate) use instance::{Instance, Outcome};
pub(crate) use link::Strikes;

const EPOCH: Millis = 1_800_000_000_000;

/// A table that holds one registered project.
#[derive(Clone)]
pub(crate) struct Simulation {
    engine: Arc<Engine>,
    strikes: Arc<Mutex<Strikes>>,
    rng: Arc<Mutex<Rng>>,
    began: Instant,
}

/// Runs a test in a new simulation.
pub(crate) fn simulate<T>(seed: u64, test: impl AsyncFnOnce(Simulation) -> T) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let sim = Simulation {
            engine: Arc::new(Engine::new()),
            strikes: Arc::default(),
            rng: Arc::new(Mutex::new(Rng::with_seed(seed))),
            began: Instant::now(),
        };
        let first = sim.instance();
        first.run(first.store().create_table()).await.unwrap().unwrap();
        first.run(first.store().projects().register(&channel())).await.unwrap().unwrap();
        Box::pin(test(sim)).await
    })
}

impl Simulation {
    pub(crate) fn rng(&self) -> Rng {
        self.rng.lock().unwrap().fork()
    }

    /// A cold instance, which meets no fault until it is told to.
    pub(crate) fn instance(&self) -> Instance {
        self.instance_ahead_by(0)
    }

    /// The same, under the default rate limit.
    pub(crate) fn limited_instance(&self) -> Instance {
        self.instance_with(0, RateLimits::default())
    }

    /// The same, with a clock that is fast.
    pub(crate) fn instance_ahead_by(&self, skew: Millis) -> Instance {
        self.instance_with(skew, RateLimits::NONE)
    }

    fn instance_with(&self, skew: Millis, rate_limits: RateLimits) -> Instance {
        let (mut rng, began) = (self.rng(), self.began);
        let seed = Some(rng.u64(..));
        let state = LinkState {
            rng,
            weather: Weather::default(),
            scripts: Vec::new(),
            calls: Vec::new(),
            is_dead: false,
            is_frozen: true,
        };
        let link = Link {
            engine: self.engine.clone(),
            strikes: self.strikes.clone(),
            death: Arc::default(),
            state: Arc::new(Mutex::new(state)),
        };
        let connector = SharedHttpConnector::new(link.clone());
        let sdk = Box::new(|sdk: Builder| {
            sdk.http_client(http_client_fn(move |_, _| connector.clone()))
                .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        });
        let clock = Some(Clock::new(move || EPOCH + skew + began.elapsed().as_millis() as Millis));
        let options = Options { rate_limits, seed, clock, sdk, ..Options::default() };
        let endpoint = "http://simulated.invalid".to_owned();
        let stack = Stack::connect(endpoint, TABLE.to_owned(), TestClock::default(), options);
        let client = stack.client(&channel());
        Instance { visitor: client.anonymous(), client, link }
    }

    /// Milliseconds since the simulation began.
    pub(crate) fn now(&self) -> Millis {
        self.began.elapsed().as_millis() as Millis
    }

    pub(crate) fn strikes(&self) -> Strikes {
        self.strikes.lock().unwrap().clone()
    }

    /// Whether a call can have changed what a reader sees.
    pub(crate) fn may_have_applied(&self, call: &Call) -> bool {
        match call.ticket() {
            Some(ticket) => self.engine.has_committed(ticket),
            // A leader's own write is in a shared commit only if its ticket is.
            None if call.is_shared_commit() => false,
            None if call.is_transaction() => self.engine.has_applied(call),
            None => call.writes("key"),
        }
    }

    /// How many writes each shared commit has carried.
    pub(crate) fn commit_sizes(&self) -> Vec<usize> {
        self.engine.commits.lock().unwrap().iter().map(Vec::len).collect()
    }

    /// The read and write units spent so far, those of failed writes and of indexes included.
    pub(crate) fn units(&self) -> (f64, f64) {
        (self.engine.reads.lock().unwrap().spent, self.engine.writes.lock().unwrap().spent)
    }

    /// The stream's records since the last call, which would each cost an invocation.
    pub(crate) fn stream_records(&self) -> Vec<serde_json::Value> {
        self.engine.stream.take()
    }

    /// Waits until every late request has arrived.
    pub(crate) async fn settle(&self) {
        pause(5_000).await;
    }

    pub(crate) async fn verify(&self) {
        let operator = self.instance();
        operator.run(operator.client.stack.assert_sound()).await;
    }

    pub(crate) async fn sweep(&self) {
        let sweeper = self.instance();
        assert_eq!(sweeper.run(sweeper.store().sweep()).await.unwrap().unwrap().failed, 0);
    }

    pub(crate) async fn stats(&self) -> Stats {
        let operator = self.instance();
        operator.run(operator.store().audit().stats()).await.unwrap().unwrap()
    }

    /// Lets everything retained expire and sweeps. None may be left, and `verify` must be clean.
    pub(crate) async fn sweep_all_and_verify(&self) {
        pause(8 * DAY).await;
        self.sweep().await;
        self.verify().await;
        assert_eq!(
            self.stats().await.facets.get("spare"),
            None,
            "a retention item outlived the sweep"
        );
    }
}

fn channel() -> Channel {
    "simulated".parse().unwrap()
}
