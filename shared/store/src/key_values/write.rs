//! What each write makes of a key's value.

use datablock_model::{Kind, Result, json, limits, quoted};
use serde::{Deserialize, Serialize};

use crate::project::{Rights, Verb};

/// An increment's sum, as JSON.
pub(crate) type Sum = Option<String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct KeyWrite {
    pub key: String,
    pub operation: Operation,
    /// What its sender may do. They travel with the write, since only the queue's leader finds out
    /// whether it creates the key or updates it.
    pub(crate) rights: Rights,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Operation {
    /// To this JSON.
    Set(String),
    /// By this number. It is text, since DynamoDB's numbers have a smaller range.
    Increment(String),
    Delete,
}

impl KeyWrite {
    /// The value that replaces `old`. Both are JSON, and `None` is an absent key.
    pub(super) fn apply(&self, old: Option<&str>) -> Result<Option<String>> {
        self.rights.check(match (&self.operation, old) {
            (Operation::Delete, _) => Verb::Delete,
            (_, None) => Verb::Create,
            (_, Some(_)) => Verb::Update,
        })?;
        let new = match &self.operation {
            Operation::Delete => return Ok(None),
            Operation::Set(json) => json.clone(),
            Operation::Increment(by) => {
                // An increment's answer reveals the value.
                self.rights.check(Verb::Read)?;
                json::sum(old.unwrap_or("0"), by).map_err(|why| {
                    Kind::BadRequest.because(format!("The value of {} {why}.", quoted(&self.key)))
                })?
            }
        };
        if old.is_none() {
            limits::check_key(&self.key)?;
        }
        // A migrated value may be over the limit already, and may stay so while it shrinks.
        let size = json::size(&new);
        if old.is_none_or(|old| size > json::size(old)) {
            limits::check_value(size)?;
        }
        Ok(Some(new))
    }

    /// What the sender needs to be told of the new value.
    pub(super) fn answer(&self, new: Option<String>) -> Sum {
        new.filter(|_| matches!(self.operation, Operation::Increment(_)))
    }
}
