//! One project as its source has it, and how far that source can be trusted.

use std::collections::HashSet;

use datablock_model::{Channel, Digest, Grid};
use datablock_store::loading::SourceProject;
use datablock_store::project::Origin;

#[derive(Debug, Clone)]
pub struct Load {
    pub source: SourceProject,
    /// Set if the source does not say whose data it is. Another student's may have the same tables
    /// and keys, so a record or value that differs then counts as lost.
    pub anonymous: Option<RecordDigests>,
    /// Whether the operator has said that this data is right, however old or small it is.
    pub(crate) is_confirmed: bool,
}

impl Load {
    pub fn empty(channel: Channel, origin: Origin) -> Self {
        Self { source: SourceProject::empty(channel, origin), anonymous: None, is_confirmed: false }
    }
}

/// A digest of each record of a source, with its table and id.
#[derive(Debug, Clone, Default)]
pub struct RecordDigests(HashSet<Digest>);

impl RecordDigests {
    pub fn add(&mut self, table: &str, grid: &Grid) {
        self.0.extend(digests(table, grid));
    }

    /// How many of a table's records it lacks.
    pub(super) fn count_missing(&self, table: &str, grid: &Grid) -> u64 {
        digests(table, grid).filter(|record| !self.0.contains(record)).count() as u64
    }
}

fn digests(table: &str, grid: &Grid) -> impl Iterator<Item = Digest> {
    grid.records().map(move |(id, record)| {
        let (id, mut cells) = (id.to_string(), Vec::from_iter(record.cells()));
        cells.sort_unstable();
        let cells = cells.into_iter().flat_map(|(name, cell)| [name, cell]);
        Digest::of_parts([table, id.as_str()].into_iter().chain(cells))
    })
}
