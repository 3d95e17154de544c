//! Who may do what with a project's data. Its owner may always do everything, and a viewer read
//! everything, so the rules are about everyone else.

use std::borrow::Cow;
use std::fmt;

use datablock_model::limits::MAX_RULES_BYTES;
use datablock_model::{Error, Kind, Result, limits, quoted};
use indexmap::{IndexMap, IndexSet};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::schema::UnknownFields;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub default: Permissions<Who>,
    /// A list, since DynamoDB's maps cannot hold every name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<(String, Exceptions)>,
    #[serde(default, skip_serializing_if = "Exceptions::is_empty")]
    pub keys: Exceptions,
    /// Only the owner, unless it is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    graphql: Option<Who>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Permissions")]
pub struct Permissions<T> {
    pub read: T,
    pub create: T,
    pub update: T,
    pub delete: T,
}

/// Who may do some of the verbs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exceptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    read: Option<Who>,
    #[serde(skip_serializing_if = "Option::is_none")]
    create: Option<Who>,
    #[serde(skip_serializing_if = "Option::is_none")]
    update: Option<Who>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delete: Option<Who>,
}

/// Whatever is left out keeps its rule, so that no call opens more than it names. An unknown
/// parameter is refused, since ignoring it could leave open what it was meant to close.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleChanges {
    /// Who may `read`, `create`, `update` and `delete`, where a table or the keys do not say.
    default: Option<Exceptions>,
    /// The same by table. `default` makes a verb follow the default again.
    tables: Option<IndexMap<String, Exceptions>>,
    /// The same for the keys.
    keys: Option<Exceptions>,
    /// Who may use GraphQL, and so see every table's shape. Opening it pins the schema.
    graphql: Option<Who>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Who {
    One(Party),
    AnyOf(Vec<Party>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Party {
    Anyone,
    ApiKey,
    User,
    Group(String),
    /// The user whose id is in this column of the record.
    Column(String),
    Owner,
    /// A mistake, or a party of a newer release. It holds for nobody.
    Other(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Read,
    Create,
    Update,
    Delete,
}

/// In a change, it takes an exception away.
const INHERIT: &str = "default";

impl Rules {
    pub fn all(party: Party) -> Self {
        Self {
            default: Permissions::from_fn(|_| Who::One(party.clone())),
            tables: Vec::new(),
            keys: Exceptions::default(),
            graphql: None,
            unknown: UnknownFields::default(),
        }
    }

    pub fn graphql(&self) -> Who {
        self.graphql.clone().unwrap_or(Who::One(Party::Owner))
    }

    pub(crate) fn opens_graphql(&self) -> bool {
        self.graphql().parties().iter().any(|party| *party != Party::Owner)
    }

    /// Holds rules from a file to all that `set_access` would. A misspelt one could leave data open.
    pub(crate) fn check(&self) -> Result<()> {
        if self.unknown != UnknownFields::default() {
            return Err(
                Kind::BadRequest.because("Rules have only default, tables, keys and graphql.")
            );
        }
        let Permissions { read, create, update, delete } =
            Permissions::from_fn(|verb| Some(self.default.get(verb).clone()));
        let changes = RuleChanges {
            default: Some(Exceptions { read, create, update, delete }),
            tables: Some(self.tables.iter().cloned().collect()),
            keys: Some(self.keys.clone()),
            graphql: self.graphql.clone(),
        };
        self.clone().with(&changes).map(drop)
    }

    pub(crate) fn with(mut self, changes: &RuleChanges) -> Result<Self> {
        if let Some(changes) = &changes.default {
            let who = |verb| changes.get(verb).map(|who| who.checked(true)).transpose();
            for verb in Verb::ALL {
                if let Some(who) = who(verb).map_err(|error| error.at("default"))? {
                    *self.default.get_mut(verb) = who;
                }
            }
        }
        let mut tables: IndexMap<String, Exceptions> = self.tables.into_iter().collect();
        for (name, changes) in changes.tables.iter().flatten() {
            limits::check_table_name(name)?;
            let changed = tables.entry(name.clone()).or_default().change(changes, true);
            changed.map_err(|error| error.at(format_args!("The table {}", quoted(name))))?;
        }
        self.tables = tables.into_iter().filter(|(_, it)| !it.is_empty()).collect();
        if let Some(changes) = &changes.keys {
            self.keys.change(changes, false).map_err(|error| error.at("keys"))?;
        }
        if let Some(who) = &changes.graphql {
            self.graphql = Some(who.checked(false).map_err(|error| error.at("graphql"))?);
        }
        match serde_json::to_string(&self).map_err(Error::internal)?.len() {
            ..=MAX_RULES_BYTES => Ok(self),
            bytes => Err(Kind::BadRequest.because(format!(
                "A project's rules may be {MAX_RULES_BYTES} bytes, and these would be {bytes}. \
                 Put what most tables share in default."
            ))),
        }
    }
}

impl Verb {
    pub(super) const ALL: [Self; 4] = [Self::Read, Self::Create, Self::Update, Self::Delete];
}

impl<T> Permissions<T> {
    pub(super) fn from_fn(of: impl Fn(Verb) -> T) -> Self {
        let [read, create, update, delete] = Verb::ALL.map(of);
        Self { read, create, update, delete }
    }

    pub(super) fn get(&self, verb: Verb) -> &T {
        [&self.read, &self.create, &self.update, &self.delete][verb as usize]
    }

    fn get_mut(&mut self, verb: Verb) -> &mut T {
        match verb {
            Verb::Read => &mut self.read,
            Verb::Create => &mut self.create,
            Verb::Update => &mut self.update,
            Verb::Delete => &mut self.delete,
        }
    }
}

impl Exceptions {
    pub fn read(&self) -> Option<&Who> {
        self.read.as_ref()
    }

    pub(super) fn get(&self, verb: Verb) -> Option<&Who> {
        [&self.read, &self.create, &self.update, &self.delete][verb as usize].as_ref()
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn change(&mut self, changes: &Self, has_columns: bool) -> Result<()> {
        let rules = [&mut self.read, &mut self.create, &mut self.update, &mut self.delete];
        for (rule, verb) in rules.into_iter().zip(Verb::ALL) {
            match changes.get(verb) {
                Some(Who::One(Party::Other(word))) if word == INHERIT => *rule = None,
                Some(who) => *rule = Some(who.checked(has_columns)?),
                None => {}
            }
        }
        Ok(())
    }
}

impl Who {
    pub fn parties(&self) -> &[Party] {
        match self {
            Self::One(party) => std::slice::from_ref(party),
            Self::AnyOf(parties) => parties,
        }
    }

    /// Without repeats, unless one of its parties makes no sense.
    fn checked(&self, has_columns: bool) -> Result<Self> {
        for party in self.parties() {
            let why = match party {
                Party::Other(_) => {
                    "is not one of anyone, api_key, user, group:NAME, column:NAME and owner"
                }
                Party::Column(_) if !has_columns => "names a column, and only a table has those",
                Party::Column(name) if name == datablock_model::ID => "cannot hold a user's id",
                _ => continue,
            };
            return Err(Kind::BadRequest.because(format!("{} {why}.", quoted(&party.to_string()))));
        }
        Ok(match self {
            Self::One(_) => self.clone(),
            Self::AnyOf(all) => {
                Self::AnyOf(IndexSet::<&Party>::from_iter(all).into_iter().cloned().collect())
            }
        })
    }
}

impl From<String> for Party {
    fn from(text: String) -> Self {
        // A space after the colon is a slip, which would otherwise shut everyone out in silence.
        let named = text.split_once(':').filter(|(_, name)| name.starts_with(|it| it != ' '));
        match (text.as_str(), named) {
            ("anyone", _) => Self::Anyone,
            ("api_key", _) => Self::ApiKey,
            ("user", _) => Self::User,
            ("owner", _) => Self::Owner,
            (_, Some(("group", name))) => Self::Group(name.to_owned()),
            (_, Some(("column", name))) => Self::Column(name.to_owned()),
            _ => Self::Other(text),
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Anyone => out.write_str("anyone"),
            Self::ApiKey => out.write_str("api_key"),
            Self::User => out.write_str("user"),
            Self::Group(name) => write!(out, "group:{name}"),
            Self::Column(name) => write!(out, "column:{name}"),
            Self::Owner => out.write_str("owner"),
            Self::Other(text) => out.write_str(text),
        }
    }
}

impl From<Party> for String {
    fn from(party: Party) -> Self {
        party.to_string()
    }
}

impl JsonSchema for Party {
    fn schema_name() -> Cow<'static, str> {
        "Party".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "description": "`anyone`, `api_key`, `user`, `group:NAME`, `column:NAME` or `owner`.",
        })
    }
}
