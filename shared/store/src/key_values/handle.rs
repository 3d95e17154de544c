//! Reading and writing one key.

use datablock_dynamo::Write;
use datablock_model::json::Canonical;
use datablock_model::{Digest, Error, Generation, Kind, Result, json, limits};

use super::item::{KeyValue, only_over, put_absent, recount};
use super::queue::KeyQueue;
use super::write::{KeyWrite, Operation, Sum};
use crate::project::{Project, ProjectState, Subject, Verb};
use crate::queue::enqueue;
use crate::schema::key;

/// The generation that a project's keys were last seen in, so that one trip can fetch both.
struct LastSeen(Generation);

/// A project's key-value pairs.
#[derive(Clone, Copy)]
pub struct Keys<'a>(pub(super) &'a Project);

impl Project {
    pub fn keys(&self) -> Keys<'_> {
        Keys(self)
    }
}

impl Keys<'_> {
    /// The value as JSON.
    pub async fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get_item(key).await?.map(|pair| pair.json))
    }

    pub(crate) async fn get_item(&self, key: &str) -> Result<Option<KeyValue>> {
        let (state, pair) = self.look_up(key).await?;
        self.0.rights(&state, Subject::Keys).check(Verb::Read)?;
        Ok(pair)
    }

    /// `null` deletes the key.
    pub async fn set(&self, key: &str, value: &Canonical) -> Result<()> {
        if value.is_null() {
            return self.delete(key).await;
        }
        let json = value.as_str().to_owned();
        // With nothing to go on, assume that the key exists: most do, and it saves a trip.
        if self.last_seen().is_none() && limits::check_value(json::size(&json)).is_ok() {
            let state = self.remember(self.0.state().await?);
            if self.0.rights(&state, Subject::Keys).allows(Verb::Update)
                && !self.must_queue(&state)
                && self.0.failing_fast().keys().overwrite(&state, key, &json, None).await?
            {
                return Ok(());
            }
        }
        self.write_key(key, Operation::Set(json)).await.map(drop)
    }

    /// Adds to a number, counting an absent key as 0. Gives the sum as JSON.
    pub async fn increment(&self, key: &str, by: serde_json::Number) -> Result<String> {
        let sum = self.write_key(key, Operation::Increment(json::canonical(&by.into()))).await?;
        sum.ok_or_else(|| Error::internal("an increment has no sum"))
    }

    /// An absent key is fine.
    pub async fn delete(&self, key: &str) -> Result<()> {
        self.write_key(key, Operation::Delete).await.map(drop)
    }

    async fn write_key(&self, key: &str, operation: Operation) -> Result<Sum> {
        let (state, stored) = self.look_up(key).await?;
        let write = KeyWrite {
            key: key.to_owned(),
            operation,
            rights: self.0.rights(&state, Subject::Keys),
        };
        let new = write.apply(stored.as_ref().map(|old| old.json.as_str()))?;
        let project = self.0.failing_fast();
        let alone = project.keys();
        // The write must find the very item that was read if it adds to the old value, or if it reached
        // a migrated key through another spelling, which a key made here since would not answer to.
        let is_increment = matches!(write.operation, Operation::Increment(_));
        let over = stored.as_ref().filter(|old| is_increment || old.key != key);
        let over = over.map(|old| old.write_id);
        let is_done = match (&stored, &new) {
            (None, None) => true,
            _ if self.must_queue(&state) => false,
            (None, Some(json)) => alone.add(&state, state.new_key(key), json).await?,
            (Some(old), None) => alone.remove(&state, &old.key, over).await?,
            (Some(old), Some(json)) => alone.overwrite(&state, &old.key, json, over).await?,
        };
        if is_done {
            Ok(write.answer(new))
        } else {
            enqueue(self.0, &KeyQueue(self.0), &write).await
        }
    }

    fn must_queue(&self, state: &ProjectState) -> bool {
        state.queue_until > self.0.store.now()
    }

    async fn look_up(&self, key: &str) -> Result<(ProjectState, Option<KeyValue>)> {
        let guess = self.last_seen().map(|generation| key::key_value(generation, key));
        let (state, mut found) = self.0.state_with(guess.iter().cloned().collect()).await?;
        let state = self.remember(state);
        let exact = key::key_value(state.key_generation, key);
        let mut stored = match guess {
            Some(guess) if guess == exact => found.take(&exact)?,
            _ => self.0.store.db.get(exact).await?,
        };
        for spelling in state.other_spellings(key) {
            if stored.is_none() {
                stored =
                    self.0.store.db.get(key::key_value(state.key_generation, &spelling)).await?;
                stored = stored.filter(|pair: &KeyValue| state.has_other_spellings(pair.made_here));
            }
        }
        Ok((state, stored))
    }

    /// Replaces a key's value if the key exists, and if `over` is given, only that write's value.
    async fn overwrite(
        &self,
        state: &ProjectState,
        key: &str,
        json: &str,
        over: Option<Digest>,
    ) -> Result<bool> {
        // Far too long a key cannot exist, and might not fit in an item.
        if key.len() > limits::MAX_VALUE_BYTES {
            return Ok(false);
        }
        let (item_key, write_id) =
            (key::key_value(state.key_generation, key), self.0.store.new_id());
        // An update, since the key may not have been read, and a put would lose `made_here`.
        let set = |rest| {
            Write::update(
                item_key.clone(),
                format!("SET #json = :json, #write_id = :write_id, #written_at = :now{rest}"),
            )
        };
        // It leaves the Project item alone, so it must carry a mark of its own to the stream.
        let update = match state.watched {
            Some(project) => set(", #watched_key = :project").with(":project", project),
            None => set(" REMOVE #watched_key"),
        };
        let update =
            update.with(":json", json).with(":write_id", write_id).with(":now", self.0.store.now());
        match self.0.store.db.write(only_over(update, over)).await {
            // Resending could undo someone else's later write, so look instead.
            Err(Error { kind: Kind::OutcomeUnknown, .. }) => {
                match self.0.store.db.get::<KeyValue>(item_key).await {
                    Ok(Some(stored)) if stored.write_id == write_id => Ok(true),
                    _ => Err(Error::outcome_unknown()),
                }
            }
            outcome => outcome,
        }
    }

    async fn add(&self, state: &ProjectState, key: &str, json: &str) -> Result<bool> {
        let put = put_absent(state, &KeyValue::new(&self.0.store, key, json))?;
        let outcome =
            self.0.store.db.transact(vec![put, recount(state, 1, self.0.store.now())]).await?;
        if outcome.refused(1) && !outcome.refused(0) {
            limits::check_keys(state.key_count + 1)?;
        }
        Ok(outcome.is_applied())
    }

    async fn remove(&self, state: &ProjectState, key: &str, over: Option<Digest>) -> Result<bool> {
        let delete = Write::delete(key::key_value(state.key_generation, key));
        let writes =
            vec![only_over(delete, over).may_recur(), recount(state, -1, self.0.store.now())];
        Ok(self.0.store.db.transact(writes).await?.is_applied())
    }

    fn last_seen(&self) -> Option<Generation> {
        self.0.store.cache.get::<LastSeen>(self.0.id).map(|seen| seen.0)
    }

    fn remember(&self, state: ProjectState) -> ProjectState {
        self.0.store.cache.put(self.0.id, 0, LastSeen(state.key_generation));
        state
    }
}
