//! What a check of the stored data found.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use datablock_model::{ChannelDigest, Error, Kind, Result};
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    pub items: u64,
    pub projects: u64,
    pub problems: BTreeSet<Problem>,
    /// Projects that were written to while they were read, and so could not be judged.
    pub changing: BTreeSet<ChannelDigest>,
}

/// It names items by their keys, and holds none of a student's data.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub item: String,
    pub cause: String,
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.item, self.cause)
    }
}

impl Verdict {
    pub fn report(&mut self, item: impl Display, cause: impl Into<String>) {
        self.problems.insert(Problem { item: item.to_string(), cause: cause.into() });
    }

    /// Reports damage, and passes on any other failure, which ends the check.
    pub fn note(&mut self, item: impl Display, checked: Result<()>) -> Result<()> {
        match checked {
            Err(Error { kind: Kind::DataDamaged, message, .. }) => self.report(item, message),
            other => other?,
        }
        Ok(())
    }
}

pub fn require(holds: bool, otherwise: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::damaged(otherwise)) }
}
