//! Making a history: a few callers, a sweeper and two folders at once, and what each was told.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use datablock_model::time::{DAY, MINUTE};
use fastrand::Rng;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::mirror::Mirror;
use crate::model::{Action, DATASET, Tag, Workload};
use crate::simulation::{Call, Instance, Outcome, Simulation, Weather, pause};

const CALLERS: usize = 4;
const REQUESTS_A_CALLER: usize = 8;
const POLLS: usize = 8;
const FOLDS: usize = 3;
const OPENING_REQUESTS: usize = 5;
/// How many further writes are sent at one instant, so that they share commits.
const BURST: usize = 5;
const WRITES: [&str; 6] = [
    "create_record",
    "update_record",
    "delete_record",
    "increment_key_value",
    "set_key_value",
    "delete_key_value",
];
/// These reads span several tables, or are `read_records` in another spelling.
const UNCHECKED: [&str; 4] = ["export_csv", "get_record", "project_has_data", "get_undo_points"];

/// Counts calls and answers in the order in which they happened.
pub(super) type Tick = i64;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Request {
    pub tag: Tag,
    pub action: Action,
    pub outcome: Outcome,
    pub called: Tick,
    pub answered: Tick,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct History {
    pub tables: Vec<String>,
    pub keys: Vec<String>,
    /// In the order of their tags.
    pub requests: Vec<Request>,
    /// The undo points of earlier requests have expired.
    pub first_recent: Tag,
    /// By now every request has arrived or never will.
    pub settled: Tick,
    /// The requests that could be undone just after that.
    pub undoable: Vec<Tag>,
    /// Requests of unknown outcome whose writes the database never applied.
    pub unapplied: Vec<Tag>,
    /// The folds that were committed among the callers.
    pub folds: u64,
}

struct Recorder<'a> {
    sim: &'a Simulation,
    workload: Workload,
    weather: Weather,
    ticks: Cell<Tick>,
    requests: RefCell<Vec<Request>>,
    /// Which request made each undo point.
    makers: RefCell<HashMap<String, Tag>>,
    /// The calls of each request of unknown outcome.
    unknown: RefCell<Vec<(Tag, Vec<Call>)>>,
}

pub(super) async fn history(sim: &Simulation) -> History {
    let mut rng = sim.rng();
    let recorder = Recorder {
        sim,
        workload: Workload::focused(&mut rng, &UNCHECKED),
        weather: Weather::random(&mut rng),
        ticks: Cell::default(),
        requests: RefCell::default(),
        makers: RefCell::default(),
        unknown: RefCell::default(),
    };
    recorder.open(&mut rng).await;
    // So that the folders have items to purge under the callers.
    recorder.folder(rng.fork()).await;
    // The opening's undo points expire while the callers are at work, and race with the sweeper.
    pause(7 * DAY - rng.u64(..600)).await;
    let first_recent = recorder.next_tag();
    let callers = join_all((0..CALLERS).map(|_| recorder.caller(rng.fork())));
    let (follower, burst) = (recorder.follower(rng.fork()), recorder.burst(rng.fork()));
    let (sweeper, folders) =
        (recorder.sweeper(rng.fork()), join_all([(); 2].map(|()| recorder.folder(rng.fork()))));
    let (mut instances, mut mirror, (), (), folds) =
        tokio::join!(callers, follower, burst, sweeper, folders);
    sim.settle().await;
    let settled = recorder.tick();

    // Whatever the faults left in the instances' caches must not show now.
    instances.push(sim.instance());
    let calm: Vec<_> = instances.into_iter().map(|it| it.in_weather(&Weather::default())).collect();
    let points = points(&calm[CALLERS]).await;
    for instance in &calm {
        recorder.read_all(instance).await;
    }
    mirror.assert_catches_up(&calm[0]).await;
    pause(2 * MINUTE).await;
    assert_eq!(calm[0].run(calm[0].store().fold()).await.unwrap().unwrap().failed, 0);
    recorder.read_all(&calm[2]).await;
    if let Some(id) = rng.choice(&points) {
        let outcome = recorder.send(&calm[0], Action::new("undo", json!({"id": id}))).await;
        assert_eq!(outcome, Outcome::Done(json!(true)));
        recorder.read_all(&calm[1]).await;
    }
    // Whatever a write replaced, under whatever faults, must be in the history.
    recorder.send(&calm[2], recorder.workload.action_of("restore_records", 0, &mut rng)).await;
    recorder.read_all(&calm[3]).await;
    sim.sweep().await;
    sim.verify().await;

    let Recorder { workload, requests, makers, unknown, .. } = recorder;
    let (mut requests, makers) = (requests.into_inner(), makers.into_inner());
    for Request { action, .. } in requests.iter_mut().filter(|it| it.action.route == "undo") {
        action.undoes = Some(makers[action.text("id")]);
    }
    let undoable = points.iter().map(|id| makers[id]).collect();
    let mut unknown = unknown.into_inner();
    unknown.retain(|(_, calls)| !calls.iter().any(|call| sim.may_have_applied(call)));
    History {
        unapplied: unknown.into_iter().map(|(tag, _)| tag).collect(),
        tables: workload.tables,
        keys: workload.keys,
        requests,
        first_recent,
        settled,
        undoable,
        folds: folds.into_iter().sum(),
    }
}

impl Recorder<'_> {
    async fn open(&self, rng: &mut Rng) {
        let instance = self.sim.instance();
        if self.workload.tables.iter().any(|name| name == DATASET) {
            for route in ["publish_dataset", "add_shared_table"] {
                self.send(&instance, self.workload.action_of(route, self.next_tag(), rng)).await;
            }
        }
        for _ in 0..rng.usize(..=OPENING_REQUESTS) {
            let routes = ["import_csv", "create_record", "set_key_value", "clear_all_data"];
            let route = routes[rng.usize(..7) / 2];
            self.send(&instance, self.workload.action_of(route, self.next_tag(), rng)).await;
        }
    }

    /// Gives the instance that it ended on.
    async fn caller(&self, mut rng: Rng) -> Instance {
        let mut instance = self.instance(&mut rng);
        let longest_pause = rng.choice([2, 30, 150]).unwrap();
        for _ in 0..REQUESTS_A_CALLER {
            pause(rng.u64(..longest_pause)).await;
            let mut action = self.workload.action(self.next_tag(), &mut rng);
            if action.route == "undo" {
                action.params = json!({"id": rng.choice(points(&instance).await)});
            }
            if action.params.get("id") != Some(&Value::Null) {
                self.send(&instance, action).await;
            }
            if instance.is_dead() {
                instance = self.instance(&mut rng);
            }
        }
        instance
    }

    /// Writes to records or to keys, and batches, from instances of their own. Mostly they create.
    async fn burst(&self, mut rng: Rng) {
        pause(rng.u64(..600)).await;
        let routes = if rng.u8(..3) > 0 { &WRITES[..3] } else { &WRITES[3..] };
        let batches = rng.choice([0.0, 0.0, 0.3, 1.0]).unwrap();
        let write = async |mut rng: Rng| {
            let route = routes[rng.usize(..5).saturating_sub(2)];
            let route = if rng.f64() < batches { "write_batch" } else { route };
            let action = self.workload.action_of(route, self.next_tag(), &mut rng);
            self.send(&self.instance(&mut rng), action).await
        };
        join_all((0..BURST).map(|_| write(rng.fork()))).await;
    }

    async fn follower(&self, mut rng: Rng) -> Mirror {
        let (instance, mut mirror) =
            (self.instance(&mut rng), Mirror::new(&self.workload.tables[0]));
        for _ in 0..POLLS {
            if !instance.is_dead() {
                mirror.poll(&instance).await;
                pause(rng.u64(..200)).await;
            }
        }
        mirror
    }

    async fn sweeper(&self, mut rng: Rng) {
        pause(rng.u64(..600)).await;
        let instance = self.instance(&mut rng);
        instance.run(instance.store().sweep()).await;
    }

    /// Folds every table again and again, however little was written, and gives how often it did.
    async fn folder(&self, mut rng: Rng) -> u64 {
        let mut folds = 0;
        for _ in 0..FOLDS {
            pause(rng.u64(..200)).await;
            let (instance, name) =
                (self.instance(&mut rng), rng.choice(&self.workload.tables).unwrap());
            let folded = instance.run(instance.project().table(name).fold()).await;
            folds += folded.and_then(Result::ok).map_or(0, |it| it.tables);
        }
        folds
    }

    async fn read_all(&self, instance: &Instance) {
        for name in &self.workload.tables {
            self.send(instance, Action::new("read_records", json!({"table_name": name}))).await;
        }
        let key = &self.workload.keys[self.next_tag() % self.workload.keys.len()];
        self.send(instance, Action::new("get_key_value", json!({"key": key}))).await;
    }

    async fn send(&self, instance: &Instance, action: Action) -> Outcome {
        let (tag, called) = (self.next_tag(), self.tick());
        let (route, params) = (action.route, action.params.clone());
        let request = Request { tag, action, outcome: Outcome::Unknown, called, answered: called };
        self.requests.borrow_mut().push(request);
        let outcome = instance.call(route, params).await;

        let request = &mut self.requests.borrow_mut()[tag];
        (request.outcome, request.answered) = (outcome.clone(), self.tick());
        let calls = instance.calls();
        self.makers
            .borrow_mut()
            .extend(calls.iter().flat_map(Call::undo_points).map(|id| (id, tag)));
        self.unknown.borrow_mut().extend((outcome == Outcome::Unknown).then_some((tag, calls)));
        outcome
    }

    /// Clocks disagree a little.
    fn instance(&self, rng: &mut Rng) -> Instance {
        self.sim.instance_ahead_by(rng.u64(..300)).in_weather(&self.weather)
    }

    fn next_tag(&self) -> Tag {
        self.requests.borrow().len()
    }

    fn tick(&self) -> Tick {
        self.ticks.replace(self.ticks.get() + 1)
    }
}

/// The ids of the undo points, or none if the instance fails.
async fn points(instance: &Instance) -> Vec<String> {
    let Outcome::Done(Value::Array(points)) = instance.call("get_undo_points", json!({})).await
    else {
        return Vec::new();
    };
    points.iter().map(|point| point["id"].as_str().unwrap().to_owned()).collect()
}
