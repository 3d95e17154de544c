//! One write of a batch, as its caller spells it.

use std::collections::HashSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::precondition::{KEY_COLUMN, check_form};
use crate::error::{Error, Kind, Result, quoted};
use crate::json;
use crate::json::Canonical;
use crate::limits::{MAX_BATCH_TABLES, MAX_BATCH_WRITES};
use crate::name::Name;
use crate::query::Condition;
use crate::record::{ID, Record};

pub type Cells = IndexMap<String, Canonical>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Write {
    Create {
        table_name: Name,
        record: Cells,
        /// Cells that take the id of an earlier `create`, which is named by its position from 0.
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        ids: IndexMap<String, usize>,
    },
    /// Replaces the record that has this one's `id`.
    Update {
        table_name: Name,
        record: Cells,
        #[serde(default, rename = "if")]
        conditions: Vec<Condition>,
    },
    /// Changes only the cells that it names.
    Patch {
        table_name: Name,
        id: u64,
        #[serde(default)]
        set: Cells,
        /// Cells to take away.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unset: Vec<String>,
        /// A cell that is missing or `null` counts as 0.
        #[serde(default)]
        add: IndexMap<String, Number>,
        #[serde(default, rename = "if")]
        conditions: Vec<Condition>,
    },
    Delete {
        table_name: Name,
        id: u64,
        #[serde(default, rename = "if")]
        conditions: Vec<Condition>,
    },
    /// `null` deletes the key.
    SetKey {
        key: Name,
        // Serde would take a missing value for `null`, and delete the key.
        #[serde(deserialize_with = "Canonical::deserialize")]
        value: Canonical,
        #[serde(default, rename = "if")]
        conditions: Vec<Condition>,
    },
    Increment {
        key: Name,
        /// 1 unless given.
        by: Option<Number>,
        #[serde(default, rename = "if")]
        conditions: Vec<Condition>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target<'a> {
    /// A table, and a record's id unless the record is new.
    Record(&'a str, Option<u64>),
    Key(&'a str),
}

/// Reads the write at some position of a batch.
pub fn parse(text: &str, position: usize) -> Result<Write> {
    let place = format!("writes[{position}]");
    // Serde would also fill a variant from a list.
    if !text.starts_with('{') {
        return Err(bad(format!("{place} must be an object, with an op.")));
    }
    serde_json::from_str(text).map_err(|cause| {
        // Its line and column would be those within this write, and not within the body.
        let cause = cause.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        bad(format!("{place} cannot be read: {}.", &cause[..cause.floor_char_boundary(300)]))
    })
}

/// Refuses a batch that is wrong whatever is stored.
pub fn check(writes: &[Write]) -> Result<()> {
    let tables = HashSet::<&str>::from_iter(writes.iter().filter_map(Write::table));
    if writes.len() > MAX_BATCH_WRITES || tables.len() > MAX_BATCH_TABLES {
        return Err(bad(format!(
            "A batch may have {MAX_BATCH_WRITES} writes over {MAX_BATCH_TABLES} tables. This one has {} over {}.",
            writes.len(),
            tables.len()
        )));
    }
    let check = |(at, write): (usize, &Write)| write.check(&writes[..at]).map_err(write.blame(at));
    writes.iter().enumerate().try_for_each(check)
}

/// A record with some cells taken away, some set, and some added to.
pub fn patched(
    old: &Record,
    unset: &[String],
    set: &Cells,
    add: &IndexMap<String, Number>,
) -> Result<Record> {
    let mut cells: IndexMap<&str, String> =
        old.cells().map(|(name, cell)| (name, cell.to_owned())).collect();
    let unset = HashSet::<&str>::from_iter(unset.iter().map(String::as_str));
    cells.retain(|name, _| !unset.contains(name));
    cells.extend(set.iter().map(|(name, cell)| (name.as_str(), cell.as_str().to_owned())));
    for (name, by) in add {
        let old = cells.get(name.as_str()).map(String::as_str).filter(|cell| *cell != "null");
        let sum = json::sum(old.unwrap_or("0"), Canonical::of(by.clone()).as_str());
        cells.insert(name, sum.map_err(|why| bad(format!("The cell {} {why}.", quoted(name))))?);
    }
    Ok(cells.into_iter().collect())
}

impl Write {
    pub fn target(&self) -> Target<'_> {
        match self {
            Self::Create { table_name, .. } => Target::Record(table_name, None),
            Self::Update { table_name, record, .. } => Target::Record(table_name, id_of(record)),
            Self::Patch { table_name, id, .. } | Self::Delete { table_name, id, .. } => {
                Target::Record(table_name, Some(*id))
            }
            Self::SetKey { key, .. } | Self::Increment { key, .. } => Target::Key(key),
        }
    }

    pub fn table(&self) -> Option<&str> {
        if let Target::Record(table, _) = self.target() { Some(table) } else { None }
    }

    pub fn conditions(&self) -> &[Condition] {
        match self {
            Self::Create { .. } => &[],
            Self::Update { conditions, .. }
            | Self::Patch { conditions, .. }
            | Self::Delete { conditions, .. }
            | Self::SetKey { conditions, .. }
            | Self::Increment { conditions, .. } => conditions,
        }
    }

    /// Whether it gives this column a cell.
    pub fn writes_to(&self, column: &str) -> bool {
        match self {
            Self::Create { record, .. } | Self::Update { record, .. } => {
                record.contains_key(column)
            }
            Self::Patch { set, add, .. } => set.contains_key(column) || add.contains_key(column),
            Self::Delete { .. } | Self::SetKey { .. } | Self::Increment { .. } => false,
        }
    }

    /// Makes an error say that it is about this write, at this position.
    pub fn blame(&self, position: usize) -> impl FnOnce(Error) -> Error {
        move |error| {
            error.at(match self.target() {
                Target::Record(table, None) => format!("writes[{position}], to {}", quoted(table)),
                Target::Record(table, Some(id)) => {
                    format!("writes[{position}], to record {id} of {}", quoted(table))
                }
                Target::Key(key) => format!("writes[{position}], to the key {}", quoted(key)),
            })
        }
    }

    fn check(&self, earlier: &[Self]) -> Result<()> {
        check_form(self.conditions())?;
        let is_create = |at: &usize| matches!(earlier.get(*at), Some(Self::Create { .. }));
        Err(bad(match self {
            Self::Create { ids, .. } if !ids.values().all(is_create) => {
                "Each of its ids must be the position of an earlier create.".to_owned()
            }
            Self::Update { record, .. } if id_of(record).is_none() => {
                "Its record needs an id, which is a whole number.".to_owned()
            }
            Self::Patch { .. } if self.writes_to(ID) => "An id cannot be changed.".to_owned(),
            Self::Patch { set, add, .. } if add.keys().any(|name| set.contains_key(name)) => {
                "A cell cannot be both set and added to.".to_owned()
            }
            Self::SetKey { conditions, .. } | Self::Increment { conditions, .. }
                if conditions.iter().any(|condition| condition.0 != KEY_COLUMN) =>
            {
                format!("A condition on a key names the column \"{KEY_COLUMN}\".")
            }
            _ => return Ok(()),
        }))
    }
}

/// As in `update_record`, it may be digits in a string.
fn id_of(record: &Cells) -> Option<u64> {
    record.get(ID)?.as_str().trim_matches('"').parse().ok()
}

fn bad(message: String) -> Error {
    Kind::BadRequest.because(message)
}
