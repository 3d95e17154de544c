//! Who may do what with a project's data. Its owner may always do everything, and a viewer read
//! everything, so the rules are about everyone else.

use datablock_model::{Kind, Result};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::UnknownFields;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    /// For every table, and for the keys.
    pub default: Permissions,
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: UnknownFields,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Permissions {
    pub read: Who,
    pub create: Who,
    pub update: Who,
    pub delete: Who,
}

/// A verb that is left out keeps its rule, so that no call opens more than it names.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionChanges {
    read: Option<Who>,
    create: Option<Who>,
    update: Option<Who>,
    delete: Option<Who>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Who {
    One(Party),
    AnyOf(Vec<Party>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Anyone,
    Owner,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verb {
    Read,
    Create,
    Update,
    Delete,
}

/// A caller who is neither the owner nor a viewer, and so may do only what the rules allow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Visitor {
    pub is_writing: bool,
    /// Whether they sent a valid token, though not one that counts here.
    pub has_credentials: bool,
}

/// What one caller may do in one project. This alone decides, for every route.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Rights {
    denied: Vec<Verb>,
    has_credentials: bool,
}

impl Rules {
    pub fn all(party: Party) -> Self {
        let [read, create, update, delete] = [party; 4].map(Who::One);
        Self { default: Permissions { read, create, update, delete }, unknown: Default::default() }
    }

    pub(super) fn with(self, changes: &PermissionChanges) -> Self {
        let Permissions { read, create, update, delete } = self.default;
        let default = Permissions {
            read: changes.read.as_ref().map_or(read, Who::distinct),
            create: changes.create.as_ref().map_or(create, Who::distinct),
            update: changes.update.as_ref().map_or(update, Who::distinct),
            delete: changes.delete.as_ref().map_or(delete, Who::distinct),
        };
        Self { default, ..self }
    }

    pub(super) fn rights_of(self, Visitor { has_credentials, .. }: Visitor) -> Rights {
        let Permissions { read, create, update, delete } = self.default;
        let rules = [
            (Verb::Read, read),
            (Verb::Create, create),
            (Verb::Update, update),
            (Verb::Delete, delete),
        ];
        let denied = rules.into_iter().filter(|(_, who)| !who.is_anyone()).map(|(verb, _)| verb);
        Rights { denied: denied.collect(), has_credentials }
    }
}

impl Who {
    /// Every request reads the rules, so repeats must not make them large.
    fn distinct(&self) -> Self {
        match self {
            Self::One(party) => Self::One(*party),
            Self::AnyOf(parties) => {
                Self::AnyOf(IndexSet::<Party>::from_iter(parties.clone()).into_iter().collect())
            }
        }
    }

    fn is_anyone(&self) -> bool {
        match self {
            Self::One(party) => *party == Party::Anyone,
            Self::AnyOf(parties) => parties.contains(&Party::Anyone),
        }
    }
}

impl Rights {
    pub(crate) fn allows(&self, verb: Verb) -> bool {
        !self.denied.contains(&verb)
    }

    pub(crate) fn check(&self, verb: Verb) -> Result<()> {
        let action = match verb {
            _ if self.allows(verb) => return Ok(()),
            Verb::Read => "read",
            Verb::Create => "add to",
            Verb::Update => "change",
            Verb::Delete => "delete",
        };
        let kind = if self.has_credentials { Kind::Forbidden } else { Kind::Unauthorized };
        Err(kind.because(format!(
            "Only this project's owner may {action} its data. They can open it with set_access."
        )))
    }
}
