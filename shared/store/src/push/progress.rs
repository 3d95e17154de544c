//! The Progress item: how far each of a project's subscriptions has been told, and who is telling them.
//!
//! One delivery runs at a time, or an older record could reach a subscriber after a newer one. The
//! cursors are all in this item, so that a delivery costs two writes however many subscribers it has.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use datablock_dynamo::{FORMAT, Write};
use datablock_model::limits::SOCKET_LIFE;
use datablock_model::time::{Millis, SECOND};
use datablock_model::{ChannelDigest, Digest, NameDigest, Result};
use serde::{Deserialize, Serialize};

use crate::schema::{index, key};
use crate::store::Store;

/// How long a delivery may go on sending.
pub(super) const TERM: Duration = Duration::from_secs(10);
/// The rest is for clocks that disagree, and for a last message to arrive.
const LEASE: Millis = 15 * SECOND;
const POLL: Duration = Duration::from_millis(100);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ProgressItem {
    /// Most subscriptions are at the same cursor, so each cursor lists its serials.
    cursors: Vec<(String, Vec<Digest>)>,
    marked: BTreeSet<NameDigest>,
    holder: Digest,
    lease: Millis,
    expires: u64,
}

pub(super) struct Progress {
    project: ChannelDigest,
    holder: Digest,
    /// By the subscriptions' serials.
    pub cursors: HashMap<Digest, String>,
    /// The tables whose heads have the mark.
    pub marked: BTreeSet<NameDigest>,
}

impl Progress {
    /// Waits for its turn.
    pub(super) async fn take(store: &Store, project: ChannelDigest) -> Result<Self> {
        let holder = store.new_id();
        loop {
            let expression =
                "SET #format = :format, #expires = :expires, #holder = :holder, #lease = :until";
            let take = Write::update(key::progress(project), expression)
                .only_if("attribute_not_exists(#lease) OR #lease < :now OR #holder = :holder")
                .with(":format", FORMAT)
                .with(":expires", expiry(store))
                .with(":holder", holder)
                .with(":until", store.now() + LEASE)
                .with(":now", store.now());
            if let Some(item) = store.db.try_update(take).await {
                let ProgressItem { cursors, marked, .. } = item.parse()?;
                let each = |(cursor, serials): (String, Vec<Digest>)| {
                    serials.into_iter().map(move |serial| (serial, cursor.clone()))
                };
                return Ok(Self {
                    project,
                    holder,
                    cursors: cursors.into_iter().flat_map(each).collect(),
                    marked,
                });
            }
            store.db.wait(POLL).await?;
        }
    }

    /// Saves it, and ends its turn.
    pub(super) async fn release(self, store: &Store) -> Result<()> {
        let mut cursors = BTreeMap::<String, BTreeSet<Digest>>::new();
        for (serial, cursor) in self.cursors {
            cursors.entry(cursor).or_default().insert(serial);
        }
        let item = ProgressItem {
            cursors: cursors
                .into_iter()
                .map(|(cursor, all)| (cursor, Vec::from_iter(all)))
                .collect(),
            marked: self.marked,
            holder: self.holder,
            lease: 0,
            expires: expiry(store),
        };
        let put = Write::put(index::item(key::progress(self.project), &item)?);
        store.db.write(put.only_if_equal("holder", self.holder).repeatable()).await.map(drop)
    }
}

/// It outlives every socket that is open now.
fn expiry(store: &Store) -> u64 {
    store.now() / SECOND + 2 * SOCKET_LIFE.as_secs()
}
