//! What a project commit replaced, kept so that it can be put back.

use datablock_model::time::Millis;
use datablock_model::{Generation, NameDigest};
use serde::{Deserialize, Serialize};

use crate::project::KeySet;
use crate::schema::Allocation;
use crate::table::Head;

/// Identifies an undo point within its project. Ids sort by time.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct UndoPointId(pub String);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UndoPoint {
    pub action: String,
    pub table_name: Option<String>,
    pub at: Millis,
    /// Its place among the project's points, which clocks could not be trusted to give.
    pub number: u64,
    pub(crate) tables: Vec<KeptTable>,
    pub(crate) keys: Option<KeySet>,
    /// How many tables the project had. A migrated one may go back to being over the limit.
    pub table_count: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct KeptTable {
    #[serde(rename = "slot")]
    pub name_digest: NameDigest,
    /// `None` if there was no such table.
    pub head: Option<Head>,
    /// The generation that the action made from it, if the action can be reversed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child: Option<Generation>,
}

impl UndoPoint {
    pub(crate) fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let tables =
            self.tables.iter().filter_map(|table| table.head.as_ref().map(Head::allocation));
        tables.chain(self.keys.map(KeySet::allocation))
    }
}
