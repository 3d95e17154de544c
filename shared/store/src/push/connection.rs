//! One socket. Its messages are handled by several instances at once, and in no order.

use datablock_dynamo::Write;
use datablock_model::limits::{MAX_SOCKET_SUBSCRIPTIONS, MAX_SUBSCRIPTIONS, SOCKET_LIFE};
use datablock_model::time::{MINUTE, Millis, SECOND};
use datablock_model::{Channel, Digest, Kind, Result};
use serde::{Deserialize, Serialize};

use super::watcher::{Subscriber, Subscription, Watcher};
use crate::project::Site;
use crate::schema::{index, key};
use crate::store::Store;

/// The Connection item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Connection {
    pub id: String,
    pub channel: Channel,
    pub site: Site,
    /// Set by its first message.
    pub subscriber: Option<Subscriber>,
    gateway: Digest,
    expires: u64,
}

/// The Cancellation item.
#[derive(Serialize, Deserialize)]
struct Cancellation {
    at: Millis,
    expires: u64,
}

impl Connection {
    pub async fn open(
        store: &Store,
        gateway: Digest,
        id: &str,
        channel: Channel,
        site: Site,
    ) -> Result<()> {
        // The gateway may never say that it has closed.
        let expires = (store.now() + MINUTE) / SECOND + SOCKET_LIFE.as_secs();
        let connection =
            Self { id: id.to_owned(), channel, site, subscriber: None, gateway, expires };
        let put = Write::put(index::item(key::connection(id), &connection)?).only_if_absent();
        store.db.write(put.repeatable()).await.map(drop)
    }

    pub async fn get(store: &Store, id: &str) -> Result<Option<Self>> {
        store.db.get(key::connection(id)).await
    }

    /// Says who it is. False if that was said before.
    pub async fn introduce(&self, store: &Store, subscriber: &Subscriber) -> Result<bool> {
        let update =
            Write::update(key::connection(&self.id), "SET #subscriber = :who, #init = :init")
                .only_if_present()
                .only_if("attribute_not_exists(#init) OR #init = :init")
                .with(":who", subscriber)
                .with(":init", store.new_id());
        store.db.write(update.repeatable()).await
    }

    /// False if its id is in use. It checks no rule: every delivery does.
    pub async fn subscribe(&self, store: &Store, subscription: Subscription) -> Result<bool> {
        let (project, mut attempts) = (self.channel.digest(), store.db.attempts());
        loop {
            let all = Watcher::all(store, project).await?;
            let stored = all.iter().find(|watcher| watcher.connection == self.id);
            let mut watcher = stored.cloned().unwrap_or_else(|| self.new_watcher());
            if let Some(same) = watcher.subscriptions.iter().find(|it| it.id == subscription.id) {
                // It may be this very one, from a try whose reply was lost.
                if same.serial == subscription.serial {
                    break;
                }
                return Ok(false);
            }
            let total: usize = all.iter().map(|watcher| watcher.subscriptions.len()).sum();
            if watcher.subscriptions.len() >= MAX_SOCKET_SUBSCRIPTIONS || total >= MAX_SUBSCRIPTIONS
            {
                return Err(Kind::MaxSubscriptionsExceeded.because(format!(
                    "A socket may have {MAX_SOCKET_SUBSCRIPTIONS} subscriptions, and a project {MAX_SUBSCRIPTIONS}."
                )));
            }
            watcher.subscriptions.push(subscription.clone());
            if watcher.save(store, stored.is_some()).await? {
                break;
            }
            attempts.back_off().await?;
        }
        // Its end may have overtaken it. Each side writes and then looks, so one of them sees the other.
        let (open, cancelled) =
            (key::connection(&self.id), key::cancellation(&self.id, &subscription.id));
        let mut found = store.db.get_many(vec![open.clone(), cancelled.clone()]).await?;
        let is_cancelled =
            found.take::<Cancellation>(&cancelled)?.is_some_and(|it| it.at >= subscription.at);
        if is_cancelled || !found.contains(&open) {
            self.end(store, |it| it.serial == subscription.serial).await?;
        }
        Ok(true)
    }

    /// Ends the subscription that had this id at this time, even if it has yet to start.
    pub async fn cancel(&self, store: &Store, id: &str, at: Millis) -> Result<()> {
        let is_meant = |it: &Subscription| it.id == id && it.at <= at;
        if self.end(store, is_meant).await?.is_empty() {
            let cancellation = Cancellation { at, expires: self.expires };
            let put = Write::put(index::item(key::cancellation(&self.id, id), &cancellation)?);
            store.db.write(put.repeatable()).await?;
            self.end(store, is_meant).await?;
        }
        Ok(())
    }

    /// Causes a delivery if it has a GraphQL subscription or a token that has expired. No stream record
    /// tells of an expiry or of a dataset's new version, and a GraphQL client does not poll.
    pub async fn prompt(&self, store: &Store) -> Result<()> {
        let watcher =
            store.db.get::<Watcher>(key::watcher(self.channel.digest(), &self.id)).await?;
        let is_due = |watcher: &Watcher| {
            watcher.subscriptions.iter().any(|it| it.graphql.is_some())
                || watcher.subscriber.until.is_some_and(|until| until <= store.now())
        };
        match watcher.filter(is_due) {
            Some(watcher) => watcher.save(store, true).await.map(drop),
            None => Ok(()),
        }
    }

    pub async fn close(&self, store: &Store) -> Result<()> {
        store.db.write(Write::delete(key::connection(&self.id)).repeatable()).await?;
        self.end(store, |_| true).await.map(drop)
    }

    async fn end(
        &self,
        store: &Store,
        ends: impl Fn(&Subscription) -> bool,
    ) -> Result<Vec<Subscription>> {
        Watcher::end(store, self.channel.digest(), &self.id, ends).await
    }

    fn new_watcher(&self) -> Watcher {
        Watcher {
            connection: self.id.clone(),
            gateway: self.gateway,
            subscriber: self.subscriber.clone().unwrap_or_default(),
            subscriptions: Vec::new(),
            watched: self.channel.digest(),
            write_id: Digest::default(),
            expires: self.expires,
        }
    }
}
