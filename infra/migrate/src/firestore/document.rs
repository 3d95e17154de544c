//! A document, its path, and Firestore's times.

use anyhow::{Context, Result};
use datablock_model::Digest;
use datablock_model::time::Millis;
use prost_types::Timestamp;
use serde::{Deserialize, Serialize};

/// Such as `users/ada/notes/first`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct DocumentPath(pub String);

pub(super) struct Document {
    pub path: DocumentPath,
    /// An object of canonical JSON, or why they cannot be read.
    pub fields: Result<String, String>,
    /// A parent that exists only as part of others' paths has no times.
    pub create_time: Option<String>,
    pub update_time: Option<String>,
}

/// Microseconds since 1970 by Firestore's clock, which is as fine as a read time may be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Time(pub i64);

impl DocumentPath {
    /// From a document's full name.
    pub(super) fn of_name(name: &str) -> Result<Self> {
        let path = name.splitn(6, '/').nth(5).filter(|path| path.split('/').count() % 2 == 0);
        Ok(Self(path.with_context(|| format!("{name:?} is not a document's name."))?.to_owned()))
    }

    pub(super) fn id(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The id of its own collection, which names its table.
    pub(super) fn collection(&self) -> &str {
        self.0.rsplit('/').nth(1).unwrap_or_default()
    }

    /// The ids of the collections on the way to it, from the top.
    pub(super) fn collections(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').step_by(2)
    }

    pub(super) fn parent(&self) -> Option<Self> {
        self.0.rsplitn(3, '/').nth(2).map(|parent| Self(parent.to_owned()))
    }

    /// What the ledger knows it by.
    pub(super) fn key(&self) -> Digest {
        Digest::of(&self.0)
    }

    /// Firestore compares paths by segment, and puts Datastore's numeric ids before all others.
    pub(super) fn order(&self) -> Vec<Result<i64, &str>> {
        let number = |id: &str| id.strip_prefix("__id")?.strip_suffix("__")?.parse().ok();
        self.0.split('/').map(|id| number(id).ok_or(id)).collect()
    }

    /// The first path that a top-level collection can hold.
    pub(super) fn start_of(collection: &str) -> Self {
        Self(format!("{collection}/__id{}__", i64::MIN))
    }
}

impl Time {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let time: Timestamp = text.parse().with_context(|| format!("{text:?} is not a time"))?;
        Ok(time.into())
    }

    pub(super) fn millis(self) -> Millis {
        u64::try_from(self.0 / 1_000).unwrap_or_default()
    }
}

impl From<Timestamp> for Time {
    fn from(Timestamp { seconds, nanos }: Timestamp) -> Self {
        Self(seconds.saturating_mul(1_000_000).saturating_add(i64::from(nanos) / 1_000))
    }
}

impl From<Time> for Timestamp {
    fn from(Time(micros): Time) -> Self {
        Self { seconds: micros / 1_000_000, nanos: (micros % 1_000_000) as i32 * 1_000 }
    }
}
