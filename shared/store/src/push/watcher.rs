//! The Watcher item: one socket's subscriptions, in a partition that its project's deliveries read.

use datablock_dynamo::Write;
use datablock_model::time::{Millis, SECOND};
use datablock_model::{ChannelDigest, Digest, Result};
use serde::{Deserialize, Serialize};

use crate::project::Identity;
use crate::schema::{index, key, range};
use crate::store::Store;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watcher {
    pub connection: String,
    /// Which gateway has the socket. A local server may share a table with a deployed stack.
    pub gateway: Digest,
    pub subscriber: Subscriber,
    pub subscriptions: Vec<Subscription>,
    pub(super) watched: ChannelDigest,
    /// Changes with every write of the item.
    pub(super) write_id: Digest,
    pub(super) expires: u64,
}

/// Who is at the other end of a socket.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Subscriber {
    pub identity: Identity,
    /// When their token expires.
    pub until: Option<Millis>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Subscription {
    /// Its client's name for it, which may be used again once it has ended.
    pub id: String,
    /// Ours, which is not.
    pub serial: Digest,
    /// When the gateway received it.
    pub at: Millis,
    pub topic: Topic,
    /// Where it starts.
    pub cursor: Option<String>,
    /// The GraphQL request that each change is to be answered by, as JSON.
    pub graphql: Option<String>,
    /// Whether its client speaks Apollo's older protocol.
    pub is_apollo: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Table(String),
    Key(String),
    /// Every key.
    Keys,
}

impl Subscriber {
    /// An expired token counts as none, as it does in a request.
    pub fn at(&self, now: Millis) -> Identity {
        match self.until.is_none_or(|until| now < until) {
            true => self.identity.clone(),
            false => Identity { api_key: self.identity.api_key, ..Identity::default() },
        }
    }
}

impl Watcher {
    /// DynamoDB deletes expired items days late.
    pub(super) async fn all(store: &Store, project: ChannelDigest) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = store.db.list(range::watchers(project)).await?;
        all.retain(|watcher| store.now() / SECOND < watcher.expires);
        Ok(all)
    }

    /// Ends those of a socket's subscriptions that `ends` picks, and gives them.
    pub(super) async fn end(
        store: &Store,
        project: ChannelDigest,
        connection: &str,
        ends: impl Fn(&Subscription) -> bool,
    ) -> Result<Vec<Subscription>> {
        let mut attempts = store.db.attempts();
        loop {
            let watcher = store.db.get::<Self>(key::watcher(project, connection)).await?;
            let Some(mut watcher) = watcher else { return Ok(Vec::new()) };
            let ended = Vec::from_iter(watcher.subscriptions.extract_if(.., |it| ends(it)));
            if ended.is_empty() || watcher.save(store, true).await? {
                return Ok(ended);
            }
            attempts.back_off().await?;
        }
    }

    /// False if the item may have changed since it was read. One with no subscriptions is deleted.
    pub(super) async fn save(&self, store: &Store, was_stored: bool) -> Result<bool> {
        let key = key::watcher(self.watched, &self.connection);
        let write = match self.subscriptions.is_empty() {
            true => Write::delete(key),
            false => {
                Write::put(index::item(key, &Self { write_id: store.new_id(), ..self.clone() })?)
            }
        };
        let write = match was_stored {
            true => write.only_if_equal("write_id", self.write_id),
            false => write.only_if_absent(),
        };
        store.db.write(write.repeatable()).await
    }
}
