//! The handle through which a caller reaches a project, and the checks that let them in.

use std::sync::{Arc, OnceLock};

use datablock_dynamo::{Found, Key, Write};
use datablock_model::limits::{Limits, Overrides};
use datablock_model::{Channel, ChannelDigest, Error, Result};

use super::allowance::{Allowance, Metering};
use super::identity::Identity;
use super::rights::{Rights, Subject, check_graphql};
use super::rules::Verb;
use super::state::{ProjectState, Status, project_not_found};
use crate::schema::key;
use crate::store::Store;

/// One project, for one caller. Making it reads nothing: the first read of the project's item checks
/// that it exists, and that this caller may use it.
#[derive(Clone)]
pub struct Project {
    pub store: Store,
    /// The digest of its channel id.
    pub id: ChannelDigest,
    access: Access,
    pub(crate) caller: Identity,
    intent: Intent,
    /// Its channel, if this caller's first use of it may register it.
    to_register: Option<Channel>,
    /// Set once the caller is let in, with the allowance that they draw on, if any.
    admission: Arc<OnceLock<Option<Allowance>>>,
}

#[derive(Clone, Copy)]
enum Access {
    /// Only while the project is live and on this backend, and within the rate limit if there is one.
    User(Option<Metering>),
    /// Also while it is suspended or on another backend.
    Operator,
}

/// What a request is for. One that could do nothing of the kind is refused before all else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    Graphql,
    /// Nothing yet, as when a socket opens.
    Connect,
}

impl Store {
    pub fn project(&self, channel: &Channel) -> Project {
        Project { access: Access::User(None), ..self.project_as_operator(channel.digest()) }
    }

    /// The same, but a channel that proves to be unknown is first assigned by the rollout.
    pub fn project_or_new(&self, channel: &Channel) -> Project {
        Project { to_register: Some(channel.clone()), ..self.project(channel) }
    }

    pub fn project_as_operator(&self, id: ChannelDigest) -> Project {
        Project {
            store: self.clone(),
            id,
            access: Access::Operator,
            caller: Identity::owner(),
            intent: Intent::Connect,
            to_register: None,
            admission: Arc::default(),
        }
    }
}

impl Project {
    /// The same project, refused while its caller's allowance is used up.
    pub fn metered(self, metering: Metering) -> Self {
        Self { access: Access::User(Some(metering)), ..self }
    }

    /// The same project, as far as its rules allow this caller.
    pub fn used_by(self, caller: Identity, intent: Intent) -> Self {
        Self { caller, intent, ..self }
    }

    /// Whether a read of the project has let this caller in.
    pub fn is_admitted(&self) -> bool {
        self.admission.get().is_some()
    }

    /// Whether the caller sent an API key that is valid here.
    pub async fn accepts_key(&self) -> Result<bool> {
        let state = self.store.projects().state(self.id).await?;
        Ok(state.is_some_and(|it| it.accepts_key(self.caller.api_key, self.store.now())))
    }

    pub async fn state(&self) -> Result<ProjectState> {
        Ok(self.state_with(Vec::new()).await?.0)
    }

    /// The project's state and some other items, in one trip.
    pub(crate) async fn state_with(&self, mut keys: Vec<Key>) -> Result<(ProjectState, Found)> {
        keys.push(self.key());
        let mut found = self.store.db.get_many(keys.clone()).await?;
        if let Some(channel) = self.to_register.as_ref().filter(|_| !found.contains(&self.key())) {
            // Boxed, so that this rare step does not enlarge the future of every read.
            Box::pin(self.store.projects().assign(channel)).await.map_err(Error::unapplied)?;
            found = self.store.db.get_many(keys).await?;
        }
        let state = self.admit(found.take(&self.key())?)?;
        Ok((state, found))
    }

    /// Changes the limits that are given, and gives all of them as they then are. Lowering one
    /// takes nothing away, and only refuses growth.
    pub async fn set_limits(&self, changes: Overrides) -> Result<Limits> {
        let mut attempts = self.store.db.attempts();
        loop {
            let state = self.state().await?;
            let overrides = changes.over(state.overrides.unwrap_or_default())?;
            let update =
                Write::update(self.key(), "SET #limits = :limits").with(":limits", overrides);
            if self.store.db.write(state.guard_limits(update)).await? {
                return Ok(state.limits().with(overrides));
            }
            attempts.back_off().await?;
        }
    }

    pub async fn has_data(&self) -> Result<bool> {
        Ok(self.state().await?.has_data())
    }

    pub(crate) fn key(&self) -> Key {
        key::project(self.id)
    }

    pub(crate) fn rights(&self, state: &ProjectState, subject: Subject) -> Rights {
        Rights::of(&self.caller, state, subject, self.store.now())
    }

    pub(super) fn allowance(&self) -> Option<Allowance> {
        *self.admission.get()?
    }

    /// The same project, for a write's first try. If another write is under way, the try fails at
    /// once, so that the write can join a queue.
    pub(crate) fn failing_fast(&self) -> Self {
        let mut project = self.clone();
        project.store.db = project.store.db.failing_fast();
        project
    }

    /// Turns away a reader who may read nothing, and a writer who may write nothing. Whatever is then
    /// opened checks its own rule.
    fn check_entry(&self, state: &ProjectState) -> Result<()> {
        let verbs: &[Verb] = match self.intent {
            Intent::Read => &[Verb::Read],
            Intent::Write => &[Verb::Update, Verb::Create, Verb::Delete],
            Intent::Graphql => return check_graphql(&self.caller, state, self.store.now()),
            Intent::Connect => return Ok(()),
        };
        let rules = state.rules();
        let tables = rules.tables.iter().map(|(name, _)| Subject::Table(name));
        let mut subjects = [Subject::Default, Subject::Keys].into_iter().chain(tables);
        let allows = |rights: Rights| verbs.iter().any(|verb| rights.allows(*verb));
        match subjects.any(|subject| allows(self.rights(state, subject))) {
            true => Ok(()),
            false => Err(self.rights(state, Subject::Default).refusal(verbs[0], "its data")),
        }
    }

    fn admit(&self, state: Option<ProjectState>) -> Result<ProjectState> {
        let state =
            state.filter(|state| state.status != Status::Erased).ok_or_else(project_not_found)?;
        let mut allowance = None;
        if let Access::User(metering) = self.access {
            state.check_live()?;
            // A request that was let in may read again, and must not be refused halfway.
            if !self.is_admitted() {
                self.check_entry(&state)?;
                let now = self.store.now();
                allowance = metering.and_then(|it| it.allowance(&self.caller, &state, now));
                allowance.map_or(Ok(()), |allowance| allowance.check(&state, now))?;
            }
        }
        self.admission.get_or_init(|| allowance);
        Ok(state)
    }
}
