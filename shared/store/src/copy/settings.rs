//! What makes a project behave as it does, beside its tables and keys. API keys are no part of
//! that: each belongs to one project.

use std::collections::BTreeSet;

use datablock_model::limits::Overrides;
use datablock_model::schema::ProjectSchema;
use datablock_model::{Kind, Result};
use serde::{Deserialize, Serialize};

use crate::project::{Origin, ProjectState, Rules};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Without any, a project keeps its own, and a new one is private.
    pub rules: Option<Rules>,
    /// Those that were set for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Overrides>,
    /// If one is pinned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<ProjectSchema>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The tables that answer to Firebase's spelling.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub escaped_tables: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub escaped_keys: BTreeSet<String>,
}

impl Settings {
    /// They may come from a file.
    pub(super) fn check(&self) -> Result<()> {
        self.limits.unwrap_or_default().over(Overrides::default())?;
        self.rules.iter().try_for_each(Rules::check)?;
        match self.rules.as_ref().is_some_and(Rules::opens_graphql) && self.schema.is_none() {
            true => Err(Kind::BadRequest.because("Rules that open GraphQL need a pinned schema.")),
            false => Ok(()),
        }
    }

    /// The state with these, but for the schema, which has an item of its own.
    pub(super) fn applied_to(&self, state: ProjectState) -> ProjectState {
        match &self.rules {
            Some(rules) => {
                let (rules, origin, overrides) = (Some(rules.clone()), self.origin, self.limits);
                ProjectState { rules, origin, overrides, pin: None, ..state }
            }
            None => ProjectState {
                origin: self.origin.or(state.origin),
                overrides: self.limits.or(state.overrides),
                ..state
            },
        }
    }
}
