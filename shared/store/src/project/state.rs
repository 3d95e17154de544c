use std::borrow::Cow;
use std::collections::BTreeMap;

use datablock_dynamo::{Key, Write};
use datablock_model::limits::{Limits, Overrides};
use datablock_model::time::Millis;
use datablock_model::{Channel, ChannelDigest, Digest, Error, Generation, Kind, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::api_key::ApiKey;
use super::rules::{Party, Rules};
use crate::schema::{Allocation, UnknownFields, key};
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
    pub created_at: Millis,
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
            created_at: store.now(),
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
        match (self.status, self.backend) {
            (Status::Erased, _) => Err(project_not_found()),
            (_, Backend::Firebase) => {
                Err(Kind::ProjectOnFirebase.because("This project keeps its data on Firebase."))
            }
            (Status::Suspended, _) => {
                Err(Kind::ProjectSuspended.because("This project's data is suspended."))
            }
            (Status::Live, Backend::Datablock) => Ok(()),
        }
    }

    /// Other names under which Firebase may have kept a key or table, the likeliest first. It could
    /// not hold `$#[]/`, and until June 2020 it could not hold `.` either. Only a key or table that
    /// was migrated answers to one of these, and not one that was made here.
    pub(crate) fn other_spellings(&self, name: &str) -> Vec<String> {
        if self.origin != Some(Origin::Firebase) {
            return Vec::new();
        }
        let escaped = name.replace(['$', '#', '[', ']', '/'], "-");
        // The migration read every `%2E` as a full stop, including those that the app wrote itself.
        let mut spellings =
            vec![escaped.replace("%2E", "."), escaped.replace('.', "-").replace("%2E", ".")];
        spellings.dedup();
        spellings.retain(|spelling| spelling != name);
        spellings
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

    /// An update of this item that cannot touch an erased or suspended project.
    pub fn update(&self, expression: impl Into<String>) -> Write {
        Write::update(self.key(), expression).only_if_equal("status", Status::Live)
    }
}

pub(crate) fn project_not_found() -> Error {
    Kind::ProjectNotFound.because("No project has this channel id.")
}
