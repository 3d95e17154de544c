//! A dataset's versions, and how one is named.

use std::str::FromStr;

use datablock_model::time::Millis;
use datablock_model::{ContentDigest, Error, Kind, Result, quoted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The Version item. Versions and their snapshots are never deleted, so a pin cannot dangle.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    pub number: u64,
    #[schemars(with = "String")]
    pub content: ContentDigest,
    pub rows: u64,
    pub published_at: Millis,
    /// When its rows were new.
    pub as_of: Millis,
    pub origin: Origin,
    /// What its author wrote about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    Upload,
    Source,
    Rollback,
    Seed,
}

/// A version's number, or `draft`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Spelling")]
pub enum VersionName {
    Number(u64),
    Draft,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a version is a number or `draft`")]
enum Spelling {
    Number(u64),
    Text(String),
}

impl VersionName {
    pub(crate) fn not_found(self, name: &str) -> Error {
        let name = quoted(name);
        Kind::VersionNotFound.because(match self {
            Self::Number(0) => format!("{name} has no version before its first."),
            Self::Number(number) => format!("{name} has no version {number}."),
            Self::Draft => format!("{name} has no draft."),
        })
    }
}

impl FromStr for VersionName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "draft" => Ok(Self::Draft),
            _ => text.parse().map(Self::Number).map_err(|_| "a version is a number or `draft`"),
        }
    }
}

impl TryFrom<Spelling> for VersionName {
    type Error = &'static str;

    fn try_from(spelling: Spelling) -> Result<Self, Self::Error> {
        match spelling {
            Spelling::Number(number) => Ok(Self::Number(number)),
            Spelling::Text(text) => text.parse(),
        }
    }
}
