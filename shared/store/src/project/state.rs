use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use datablock_dynamo::{Key, Write};
use datablock_model::limits::{Limits, Overrides};
use datablock_model::time::Millis;
use datablock_model::{Channel, ChannelDigest, Digest, Error, Generation, Kind, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::api_key::ApiKey;
use super::rules::{Party, Rules};
use crate::schema::{Allocation, UnknownFields, index, key};
use crate::store::Store;

/// The Project item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProjectState {
    pub channel: Channel,
    pub backend: Backend,
    pub status: Status,
    /// Where it was migrated from.
    pub origin: Option<Origin>,
    /// Unless they were set, [`ProjectState::rules`] goes by the origin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub api_keys: Vec<ApiKey>,
    /// Which schema it is held to, if one is pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pin: Option<Pin>,
    /// The [mark](crate::push) that it has while anyone subscribes to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) watched: Option<ChannelDigest>,
    /// The limits that were set for it. The others go by the origin.
    #[serde(rename = "limits", skip_serializing_if = "Option::is_none")]
    pub(crate) overrides: Option<Overrides>,
    /// How many trailing spaces its names have had, if it [ignores](Self::ignores_padding) those.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) paddings: BTreeSet<usize>,
    /// Whether an import that takes several transactions has yet to make its last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_incomplete: bool,
    pub created_at: Millis,
    /// The time of its last project commit.
    #[serde(default)]
    pub(crate) committed_at: Millis,
    /// When a write of keys last updated this item.
    #[serde(default)]
    pub(crate) recounted_at: Millis,
    /// Rises with every project commit, so that one planned from an old list of tables is refused.
    pub version: u64,
    pub table_count: u64,
    pub key_generation: Generation,
    pub key_count: u64,
    /// Until when key writes join their queue without trying alone first.
    #[serde(default)]
    pub queue_until: Millis,
    /// How many undo points it has ever had.
    pub undo_points: u64,
    /// Until when each allowance is used up.
    pub throttled: BTreeMap<String, Millis>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Datablock,
    Firebase,
    Mysql,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Live,
    Suspended,
    /// For good: the mark stays so that nothing can bring the project back.
    Erased,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Firebase,
    Firestore,
    Mysql,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// The project's version when it was pinned.
    pub version: u64,
    pub digest: Digest,
}

/// One generation of a project's keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeySet {
    pub generation: Generation,
    pub count: u64,
}

impl KeySet {
    pub(crate) fn allocation(self) -> Allocation {
        Allocation { generation: self.generation, blocks: 0 }
    }
}

impl ProjectState {
    pub fn new(store: &Store, channel: &Channel, backend: Backend) -> Self {
        Self {
            channel: channel.clone(),
            backend,
            status: Status::Live,
            origin: None,
            rules: None,
            api_keys: Vec::new(),
            pin: None,
            watched: None,
            overrides: None,
            paddings: BTreeSet::new(),
            is_incomplete: false,
            created_at: store.now(),
            committed_at: 0,
            recounted_at: 0,
            version: 0,
            table_count: 0,
            key_generation: store.new_generation(),
            key_count: 0,
            queue_until: 0,
            undo_points: 0,
            throttled: BTreeMap::new(),
            unknown: UnknownFields::default(),
        }
    }

    /// App Lab's apps need their visitors. A database from Firestore was guarded by rules that were
    /// not migrated, so it stays private until its owner opens it.
    pub fn rules(&self) -> Cow<'_, Rules> {
        let party =
            if self.origin == Some(Origin::Firestore) { Party::Owner } else { Party::Anyone };
        self.rules.as_ref().map_or_else(|| Cow::Owned(Rules::all(party)), Cow::Borrowed)
    }

    pub(crate) fn accepts_key(&self, digest: Option<Digest>, now: Millis) -> bool {
        self.api_keys.iter().any(|key| Some(key.digest) == digest && now < key.expires_at)
    }

    /// Makes a write of the Project item depend on its rules and API keys being as they were read.
    pub(crate) fn guard_access(&self, write: Write) -> Write {
        write
            .only_if("attribute_not_exists(#rules) OR #rules = :was_rules")
            .with(":was_rules", &self.rules)
            .only_if("attribute_not_exists(#api_keys) OR #api_keys = :was_api_keys")
            .with(":was_api_keys", &self.api_keys)
    }

    /// Refuses unless its data may be served.
    pub(crate) fn check_live(&self) -> Result<()> {
        match self.status {
            Status::Erased => Err(project_not_found()),
            Status::Suspended => self
                .check_here()
                .and(Err(Kind::ProjectSuspended.because("This project's data is suspended."))),
            Status::Live => self.check_here().and_then(|()| self.check_complete()),
        }
    }

    /// Refuses unless what is here is the project's own data, and no copy from another backend.
    pub fn check_here(&self) -> Result<()> {
        let elsewhere = |name| {
            Kind::ProjectOnFirebase.because(format!("This project keeps its data on {name}."))
        };
        match (self.status, self.backend) {
            (Status::Erased, _) => Err(erased()),
            (_, Backend::Firebase) => Err(elsewhere("Firebase")),
            (_, Backend::Mysql) => Err(elsewhere("MySQL")),
            (_, Backend::Datablock) => Ok(()),
        }
    }

    pub(crate) fn check_complete(&self) -> Result<()> {
        match self.is_incomplete {
            true => {
                Err(Kind::ProjectSuspended.because("This project's data is still being imported."))
            }
            false => Ok(()),
        }
    }

    pub fn has_data(&self) -> bool {
        self.table_count > 0 || self.key_count > 0
    }

    pub fn limits(&self) -> Limits {
        let usual = if self.origin == Some(Origin::Firestore) {
            Limits::DOCUMENTS
        } else {
            Limits::APP_LAB
        };
        usual.with(self.overrides.unwrap_or_default())
    }

    /// Makes a write of the Project item depend on the limits being as they were read.
    pub(crate) fn guard_limits(&self, write: Write) -> Write {
        write
            .only_if("attribute_not_exists(#limits) OR #limits = :was_limits")
            .with(":was_limits", self.overrides)
    }

    pub fn keys(&self) -> KeySet {
        KeySet { generation: self.key_generation, count: self.key_count }
    }

    pub fn key(&self) -> Key {
        key::project(self.channel.digest())
    }

    /// A put of the whole item, which is refused unless the one that it replaces is as it was read.
    pub(crate) fn put_over(&self, old: Option<&Self>) -> Result<Write> {
        let put = Write::put(index::item(self.key(), self)?).may_recur();
        Ok(match old {
            None => put.only_if_absent(),
            Some(old) => old
                .guard_limits(old.guard_access(put))
                .only_if_equal("version", old.version)
                .only_if_equal("status", old.status)
                .only_if_equal("backend", old.backend)
                .only_if_equal("key_count", old.key_count),
        })
    }

    /// An update of this item that cannot touch an erased or suspended project.
    pub fn update(&self, expression: impl Into<String>) -> Write {
        Write::update(self.key(), expression).only_if_equal("status", Status::Live)
    }
}

pub(crate) fn project_not_found() -> Error {
    Kind::ProjectNotFound.because("No project has this channel id.")
}

pub(super) fn erased() -> Error {
    Kind::ProjectErased.because("This project was erased, and its channel id cannot be used again.")
}
