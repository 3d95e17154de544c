//! What each write makes of a key's value.

use datablock_model::{Kind, Result, json, limits, quoted};
use serde::{Deserialize, Serialize};

use crate::project::{Rights, Verb};

/// An increment's sum, as JSON.
pub(super) type Sum = Option<String>;

#[derive(Serialize, Deserialize)]
pub(super) struct KeyWrite {
    pub key: String,
    pub operation: Operation,
    /// What its sender may do. They travel with the write, since only the queue's leader finds out
    /// whether it creates the key or updates it.
    pub(crate) rights: Rights,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Operation {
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
                self.sum(old.unwrap_or("0"), by)?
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

    /// Whole numbers are added exactly. A sum that would round a whole number is refused.
    fn sum(&self, old: &str, by: &str) -> Result<String> {
        let refusal =
            |why| Kind::BadRequest.because(format!("The value of {} {why}.", quoted(&self.key)));
        let whole = |text: &str| text.parse::<i128>().ok();
        if let Some((old, by)) = whole(old).zip(whole(by)) {
            return json::whole_number(old + by)
                .ok_or_else(|| refusal("would be too long to keep every digit"));
        }
        if [old, by]
            .into_iter()
            .filter_map(whole)
            .any(|it| it.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS)
        {
            return Err(refusal("cannot take that increment without losing digits"));
        }
        let sum = old.parse::<f64>().ok().zip(by.parse::<f64>().ok()).map(|(old, by)| old + by);
        sum.filter(|sum| sum.is_finite())
            .map(json::number)
            .ok_or_else(|| refusal("is not a number, or the sum is too large"))
    }
}
