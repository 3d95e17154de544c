//! Registering, assigning, suspending and erasing projects.

use datablock_dynamo::Write;
use datablock_model::{Channel, ChannelDigest, Result};

use super::rules::{Party, Rules};
use super::state::{Backend, ProjectState, Status, erased, project_not_found};
use crate::schema::index::Due;
use crate::schema::{index, key};
use crate::store::Store;

pub struct Registry<'a>(&'a Store);

impl Store {
    pub fn projects(&self) -> Registry<'_> {
        Registry(self)
    }
}

impl Registry<'_> {
    /// The Project item, whatever its status.
    pub async fn state(&self, id: ChannelDigest) -> Result<Option<ProjectState>> {
        self.0.db.get(key::project(id)).await
    }

    pub async fn backend(&self, channel: &Channel) -> Result<Backend> {
        let state = self.state(channel.digest()).await?;
        Ok(state
            .filter(|state| state.status != Status::Erased)
            .ok_or_else(project_not_found)?
            .backend)
    }

    /// Puts a project on this backend, and keeps any data that it has.
    pub async fn register(&self, channel: &Channel) -> Result<()> {
        if self.create(ProjectState::new(self.0, channel, Backend::Datablock)).await?
            == Backend::Datablock
        {
            return Ok(());
        }
        let commit = unless_erased(channel.digest(), "SET #backend = :backend");
        let switched =
            self.0.db.write(commit.with(":backend", Backend::Datablock).repeatable()).await?;
        switched.then_some(()).ok_or_else(erased)
    }

    /// Creates a project that answers only its owner and viewer. One that exists is left alone.
    pub async fn register_private(&self, channel: &Channel) -> Result<()> {
        let new = ProjectState::new(self.0, channel, Backend::Datablock);
        let rules = Some(Rules::all(Party::Owner));
        self.create(ProjectState { rules, ..new }).await.map(drop)
    }

    /// Chooses a new project's backend by the rollout percentage. The first choice stands.
    pub async fn assign(&self, channel: &Channel) -> Result<Backend> {
        let is_chosen = 100.0 * self.0.db.random().fraction() < self.0.rollout().percent().await?;
        let backend = if is_chosen { Backend::Datablock } else { Backend::Firebase };
        self.create(ProjectState::new(self.0, channel, backend)).await
    }

    pub async fn set_suspended(&self, id: ChannelDigest, is_suspended: bool) -> Result<()> {
        let status = if is_suspended { Status::Suspended } else { Status::Live };
        let changed = self
            .0
            .db
            .write(unless_erased(id, "SET #status = :status").with(":status", status))
            .await?;
        changed.then_some(()).ok_or_else(project_not_found)
    }

    /// Leaves a project to MySQL, so that a later migration may replace what is here. Says no unless
    /// it is suspended, since MySQL could otherwise lack its last writes.
    pub async fn switch_back(&self, id: ChannelDigest) -> Result<bool> {
        let update = Write::update(key::project(id), "SET #backend = :backend, #status = :live");
        let update = update.with(":backend", Backend::Mysql).with(":live", Status::Live);
        self.0.db.write(update.only_if_equal("status", Status::Suspended)).await
    }

    /// Marks a project erased, and leaves its data to the sweeper. An unknown channel is marked
    /// too, so that no migration brings it over later.
    pub async fn erase(&self, channel: &Channel) -> Result<()> {
        let key = key::project(channel.digest());
        let mark = ProjectState {
            status: Status::Erased,
            ..ProjectState::new(self.0, channel, Backend::Datablock)
        };
        if self
            .0
            .db
            .write(Write::put(index::item(key.clone(), &mark)?).only_if_absent().repeatable())
            .await?
        {
            return Ok(());
        }
        let expression = "SET #status = :erased, #table_count = :zero, #key_count = :zero, #due = :due, #due_at = :now \
            REMOVE #rules, #api_keys, #pin";
        let erase = unless_erased(channel.digest(), expression)
            .with(":zero", 0)
            .with(":due", Due::Sweep.attribute(&key))
            .with(":now", self.0.now());
        self.0.db.write(erase.repeatable()).await.map(drop)
    }

    /// Creates a project unless it exists, and gives the backend that it then has.
    async fn create(&self, state: ProjectState) -> Result<Backend> {
        let create = Write::create(index::item(state.key(), &state)?)?.repeatable();
        if self.0.db.write(create).await? {
            return Ok(state.backend);
        }
        let existing = self.state(state.channel.digest()).await?;
        existing
            .filter(|state| state.status != Status::Erased)
            .map(|state| state.backend)
            .ok_or_else(erased)
    }
}

/// An update that neither creates a project nor revives one.
fn unless_erased(id: ChannelDigest, expression: &str) -> Write {
    Write::update(key::project(id), expression)
        .only_if_present()
        .only_if("#status <> :erased")
        .with(":erased", Status::Erased)
}
