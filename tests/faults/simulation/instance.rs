//! A Lambda instance of every route. It shares no cache or lock with any other.

use datablock_functions::api;
use datablock_functions::http::{Caller, Role};
use datablock_model::time::Millis;
use datablock_store::Store;
use datablock_store::project::Project;
use datablock_tests::Client;
use futures::FutureExt;
use serde_json::Value;

use super::call::Call;
use super::faults::{Fault, Weather};
use super::link::{Cue, Link};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Outcome {
    Done(Value),
    /// A 4xx, with its type.
    Refused(String),
    /// A 503 which says that nothing was applied.
    Busy,
    /// A 503 which says that it cannot tell, or no answer at all.
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Instance {
    pub(crate) client: Client,
    /// Who calls the routes that anyone may.
    pub(crate) visitor: Client,
    pub(super) link: Link,
}

impl Instance {
    pub(crate) fn store(&self) -> &Store {
        &self.client.stack.store
    }

    pub(crate) fn project(&self) -> Project {
        self.client.project()
    }

    /// Does one invocation's work, unless the instance dies first.
    pub(crate) async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        {
            let mut state = self.link.state.lock().unwrap();
            state.is_frozen = false;
            state.calls.clear();
        }
        let result = tokio::select! {
            biased;
            () = self.link.death.notified() => None,
            result = work => Some(result),
        };
        self.link.state.lock().unwrap().is_frozen = true;
        result
    }

    /// Calls a route as the least caller that it admits. A parameter `body` is the request's body.
    pub(crate) async fn call(&self, name: &str, mut params: Value) -> Outcome {
        let route = api::routes().find(|route| route.name == name).unwrap();
        let client = match route.caller {
            Caller::Anyone => self.visitor.clone(),
            Caller::Owner | Caller::Graphql | Caller::Iam => self.client.clone(),
            Caller::Librarian => self.client.acting_as(Role::Librarian),
            Caller::Admin => self.client.acting_as(Role::Admin),
        };
        // These tests replace followed datasets with other columns, and mean to.
        if matches!(name, "publish_dataset" | "change_dataset") {
            params["allow_loss"] = true.into();
        }
        let body = params.as_object_mut().unwrap().remove("body");
        let mut request = client.request(name, &params);
        if let Some(Value::String(body)) = body {
            *request.body_mut() = body.into();
        }
        let answer = self.run(client.stack.send(request).boxed()).await;
        let Some(answer) = answer else { return Outcome::Unknown };
        match answer.status {
            200 if name == "export_csv" => Outcome::Done(answer.text().into()),
            200 => Outcome::Done(answer.json()),
            400..500 => Outcome::Refused(answer.error_type()),
            503 if answer.error_type() == "BUSY" => Outcome::Busy,
            503 => Outcome::Unknown,
            status => panic!("{name} {params} answered {status}: {}", answer.text()),
        }
    }

    /// The reply of a call that must succeed.
    pub(crate) async fn ok(&self, name: &str, params: Value) -> Value {
        match self.call(name, params.clone()).await {
            Outcome::Done(reply) => reply,
            other => panic!("{name} {params} gave {other:?}"),
        }
    }

    /// What its last invocation asked of the database.
    pub(crate) fn calls(&self) -> Vec<Call> {
        self.link.state.lock().unwrap().calls.clone()
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.link.state.lock().unwrap().is_dead
    }

    pub(crate) fn with_user(self, id: &str, groups: &[&str]) -> Self {
        Self { visitor: self.client.user(id, groups), ..self }
    }

    pub(crate) fn in_weather(self, weather: &Weather) -> Self {
        self.link.state.lock().unwrap().weather = weather.clone();
        self
    }

    /// Strikes every call that `is_hit` picks.
    pub(crate) fn strike(
        &self,
        fault: Fault,
        mut is_hit: impl FnMut(&Call) -> bool + Send + 'static,
    ) {
        self.script(move |call| is_hit(call).then_some(Cue::Strike(fault)));
    }

    /// Strikes the first call that `is_hit` picks.
    pub(crate) fn strike_once(
        &self,
        fault: Fault,
        is_hit: impl FnMut(&Call) -> bool + Send + 'static,
    ) {
        self.cue_once(Cue::Strike(fault), is_hit);
    }

    /// The same, ahead of whatever else was arranged.
    pub(crate) fn strike_first(
        &self,
        fault: Fault,
        is_hit: impl FnMut(&Call) -> bool + Send + 'static,
    ) {
        self.strike_once(fault, is_hit);
        self.link.state.lock().unwrap().scripts.rotate_right(1);
    }

    /// Applies the first call that `is_hit` picks, and holds its reply for this long.
    pub(crate) fn delay_reply(
        &self,
        ms: Millis,
        is_hit: impl FnMut(&Call) -> bool + Send + 'static,
    ) {
        self.cue_once(Cue::LateReply(ms), is_hit);
    }

    /// Holds the first call that `is_hit` picks on its way, until `meanwhile` is done.
    pub(crate) fn hold(
        &self,
        is_hit: impl FnMut(&Call) -> bool + Send + 'static,
        meanwhile: impl Future<Output = ()> + Send + 'static,
    ) {
        self.cue_once(Cue::After(meanwhile.boxed()), is_hit);
    }

    fn cue_once(&self, cue: Cue, mut is_hit: impl FnMut(&Call) -> bool + Send + 'static) {
        let mut cue = Some(cue);
        self.script(move |call| cue.take_if(|_| is_hit(call)));
    }

    fn script(&self, script: impl FnMut(&Call) -> Option<Cue> + Send + 'static) {
        self.link.state.lock().unwrap().scripts.push(Box::new(script));
    }
}
