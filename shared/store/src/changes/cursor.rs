//! How far a caller has followed a table.

use std::fmt;
use std::str::FromStr;

use datablock_model::{Digest, Error, Kind, Result};

use crate::datasets::Dataset;
use crate::project::RowFilter;
use crate::table::{Head, TableView};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cursor {
    pub(crate) position: Position,
    /// Which records its holder could see, if not all. When that changes, they must read again.
    pub(crate) filter: Option<Digest>,
}

impl Cursor {
    /// Whether its holder sees only some of the records.
    pub fn is_filtered(self) -> bool {
        self.filter.is_some()
    }
}

/// The default is one that no table has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    /// Names the table's contents at that revision.
    pub history: Digest,
    pub revision: u64,
}

impl Position {
    pub(super) fn at(head: &Head, dataset: Option<&Dataset>, revision: u64) -> Self {
        let (stamp, origin) = (head.stamp(revision), head.rows_digest(dataset));
        Self { history: Digest::of(format!("{} {origin}", stamp.unwrap_or_default())), revision }
    }

    pub(super) fn through(self, filter: Option<&RowFilter>) -> Cursor {
        Cursor { position: self, filter: filter.map(RowFilter::digest) }
    }
}

impl TableView {
    /// Where the feed goes on from, for a caller who has just read its current rows.
    pub fn cursor(&self) -> Cursor {
        Position::at(&self.head, self.followed.as_ref(), self.head.revision)
            .through(self.filter.as_ref())
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.position.history, self.position.revision)?;
        self.filter.iter().try_for_each(|filter| write!(out, ".{filter}"))
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let mut parts = text.splitn(3, '.');
            let (history, revision) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            let filter = parts.next().map(str::parse).transpose().ok()?;
            Some(Self { position: Position { history, revision }, filter })
        };
        parse().ok_or_else(|| Kind::BadRequest.because("cursor is not one that get_changes gave."))
    }
}
