//! The five promises as one question to Porcupine, for each table and each key: is there an order
//! of its requests, each at one moment between its call and its answer, that the model agrees with?
//!
//! - A write that was acknowledged must be in that order, once (promises 1 and 2).
//! - A refusal must be the model's too, and `BUSY` is left out, so neither may change anything. An
//!   unknown outcome may come at any later moment, or never (promise 3).
//! - Reading a table is two moments, and what it shows must be explained between them (promises 1
//!   and 4).
//! - What the model keeps for undo must be listed, an undo must bring it back, and so must a
//!   restore every record that was replaced (promise 5).

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use porcupine_rs::{CheckResult, Operation};
use serde_json::{Value, json};

use super::reads::{self, LastWrites, Read, Seen};
use super::record::{History, Request, Tick};
use crate::model::{Action, Model, Tag, comparable};
use crate::simulation::Outcome;

/// A search can be exponential. One that is cut short counts as a failure.
const SEARCH_PATIENCE: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, Clone, PartialEq)]
enum Subject {
    Table(String),
    Key(String),
}

#[derive(Debug, Clone)]
enum Event {
    Act(Arc<Request>),
    BeginRead(Tag, Arc<Seen>),
    EndRead(Tag),
    /// Every request has arrived or never will, and the undo points are listed.
    Settle {
        since: Tag,
        undoable: Vec<Tag>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
struct State {
    model: Model,
    is_settled: bool,
    last_writes: LastWrites,
    /// The reads under way that are not explained yet.
    reads: BTreeMap<Tag, Read>,
}

#[derive(Clone)]
struct Promises;

/// Gives the requests about the first subject that breaks a promise.
pub(super) fn check(history: &History) -> Result<(), String> {
    let tables = history.tables.iter().cloned().map(Subject::Table);
    for subject in tables.chain(history.keys.iter().cloned().map(Subject::Key)) {
        let requests = history.requests.iter().filter(|it| subject.is_in(&it.action, history));
        let requests: Vec<_> = requests.collect();
        let operations = operations(&subject, &requests, history);
        let verdict = porcupine_rs::check_operations_timeout(&operations, SEARCH_PATIENCE);
        if verdict != CheckResult::Ok {
            let mut report = format!("no order was found for {subject:?} ({verdict:?})\n");
            for Request { tag, action, outcome, called, answered } in requests {
                let Action { route, params, undoes } = action;
                let outcome = match outcome {
                    Outcome::Done(reply) => reply.to_string(),
                    other => format!("{other:?}"),
                };
                let undoes = undoes.map(|tag| format!(" of #{tag}")).unwrap_or_default();
                writeln!(
                    report,
                    "#{tag} {called}..{answered} {route}{undoes} {params} -> {outcome}"
                )
                .unwrap();
            }
            return Err(report + &format!("undoable at the end: {:?}", history.undoable));
        }
    }
    Ok(())
}

fn operations(
    subject: &Subject,
    requests: &[&Request],
    history: &History,
) -> Vec<Operation<Promises>> {
    let mut operations = Vec::new();
    let mut add = |call_time: Tick, return_time: Tick, event: Event| {
        let op = (Arc::new(subject.clone()), event);
        operations.push(Operation { client_id: None, call_time, return_time, op, metadata: None });
    };
    for &request @ &Request { tag, called, answered, .. } in requests {
        let is_table_read = reads::ROUTES.contains(&request.action.route);
        let share = Arc::new(subject.share_of(request));
        let act = || Event::Act(share.clone());
        match &request.outcome {
            Outcome::Busy => {}
            Outcome::Unknown if history.unapplied.contains(&tag) => {}
            Outcome::Unknown => add(called, Tick::MAX, act()),
            // These depend on other requests' timing, so all that is known is that they did nothing.
            Outcome::Refused(kind)
                if ["UNDO_POINT_NOT_FOUND", "EDIT_CONFLICT"].contains(&&**kind) => {}
            // Another subject may be why.
            Outcome::Refused(_) if share.action != request.action => {}
            _ if is_table_read => {
                let is_unanswered = |write: &&&Request| match write.outcome {
                    Outcome::Unknown => called < history.settled,
                    _ => called < write.answered,
                };
                let unanswered = requests.iter().filter(is_unanswered).map(|it| it.tag).collect();
                let seen = Seen::new(request, unanswered);
                add(called, called, Event::BeginRead(tag, seen.into()));
                add(answered, answered, Event::EndRead(tag));
            }
            _ => add(called, answered, act()),
        }
    }
    let (since, undoable) = (history.first_recent, history.undoable.clone());
    add(history.settled, history.settled, Event::Settle { since, undoable });
    operations
}

impl Subject {
    fn is_in(&self, action: &Action, history: &History) -> bool {
        match (self, action.route) {
            (_, "undo") => self.is_in(&history.requests[action.undoes.unwrap()].action, history),
            (_, "clear_all_data") => true,
            (_, "write_batch") => action.writes().iter().any(|write| self.is_written_by(write)),
            (Self::Key(key), route) => route.ends_with("key_values") || action.text("key") == key,
            (Self::Table(_), "populate_tables" | "import_nested" | "get_table_names") => true,
            (Self::Table(name), _) => {
                [action.text("table_name"), action.text("name")].contains(&&**name)
            }
        }
    }

    fn is_written_by(&self, write: &Value) -> bool {
        match self {
            Self::Table(name) => write["table_name"] == **name,
            Self::Key(name) => write["key"] == **name,
        }
    }

    /// A batch with only its writes to this subject. Any other request is left whole.
    fn share_of(&self, request: &Request) -> Request {
        let (writes, mut share) = (request.action.writes(), request.clone());
        let keep = |list: &mut Value| {
            let all = list.as_array().unwrap().iter().zip(writes);
            *list = all
                .filter(|(_, write)| self.is_written_by(write))
                .map(|(it, _)| it.clone())
                .collect();
        };
        if !writes.is_empty() {
            keep(&mut share.action.params["writes"]);
            if let Outcome::Done(reply) = &mut share.outcome {
                keep(&mut reply["results"]);
            }
        }
        share
    }

    /// What a reply says about this subject.
    fn part_of(&self, reply: Value, action: &Action) -> Value {
        match (self, action.route) {
            (Self::Key(name), "get_key_values") | (Self::Table(name), "import_nested") => {
                reply[name].clone()
            }
            (Self::Table(name), "get_table_names") => {
                json!(reply.as_array().unwrap().contains(&json!(name)))
            }
            _ => reply,
        }
    }

    fn table(&self) -> &str {
        if let Self::Table(name) = self { name } else { "" }
    }
}

impl porcupine_rs::Model for Promises {
    type State = State;
    type Op = (Arc<Subject>, Event);
    type Metadata = ();

    fn init() -> State {
        State::default()
    }

    fn step(before: &State, (subject, event): &Self::Op) -> (bool, State) {
        let mut state = before.clone();
        let holds = match event {
            // One that did nothing is put after the rest, so that each history has few orders to try.
            Event::Act(request) if request.outcome == Outcome::Unknown => {
                state.is_settled || (state.act(subject, request) && state.model != before.model)
            }
            Event::Act(request) => state.act(subject, request),
            Event::BeginRead(tag, seen) => {
                state.reads.insert(*tag, Read::new(seen.clone())).is_none()
            }
            Event::EndRead(tag) => !state.reads.contains_key(tag),
            Event::Settle { since, undoable } => {
                state.is_settled = true;
                let mut kept = state.model.points.iter().filter(|point| point.holds_data());
                kept.all(|point| point.tag < *since || undoable.contains(&point.tag))
            }
        };
        let table = state.model.table(subject.table()).ok();
        state.reads.retain(|_, read| !read.is_explained_by(table, &state.last_writes));
        (holds, state)
    }
}

impl State {
    fn act(&mut self, subject: &Subject, Request { tag, action, outcome, .. }: &Request) -> bool {
        let before = self.model.table(subject.table()).ok().cloned();
        let verdict = self.model.apply(*tag, action);
        self.model.tables.retain(|name, _| *subject == Subject::Table(name.clone()));
        self.model.keys.retain(|key, _| *subject == Subject::Key(key.clone()));

        if let (Ok(after), true) = (
            self.model.table(subject.table()),
            action.route.ends_with("_record") || action.route == "write_batch",
        ) {
            let before = before.map(|table| table.records).unwrap_or_default();
            for id in before.keys().chain(after.records.keys()) {
                if before.get(id) != after.records.get(id) {
                    let replaced = before.get(id).cloned();
                    self.last_writes.insert((after.generation, *id), (*tag, replaced));
                }
            }
        }
        match (outcome, verdict) {
            (Outcome::Done(reply), Ok(expected)) => {
                let reply = comparable(action, reply.clone());
                subject.part_of(reply, action) == subject.part_of(expected, action)
            }
            (Outcome::Refused(kind), Err(expected)) => kind == expected,
            (outcome, _) => *outcome == Outcome::Unknown,
        }
    }
}
