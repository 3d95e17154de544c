//! Reading a table for a caller who may see only their own records.
//!
//! The others are left out before anything is counted, typed or sorted, so that no answer or error
//! depends on them.

use std::collections::{BTreeMap, BTreeSet};

use datablock_model::limits::{MAX_SCANNED_BYTES, MAX_SCANNED_CELLS, MAX_WHOLE_BYTES};
use datablock_model::{Error, Grid, Kind, Result};

use super::merge::lay_over;
use super::overlay::Entry;
use super::view::{Rows, Select, TableView};
use crate::project::RowFilter;
use crate::snapshots::Stored;

impl TableView {
    pub(super) async fn read_visible(
        &self,
        filter: &RowFilter,
        select: Select<'_>,
    ) -> Result<Rows> {
        let base = async {
            match &self.base {
                Some(base) => self.visible_base(base, filter, select).await,
                None => Ok(Grid::default()),
            }
        };
        let overlay = self.overlay();
        let (base, overlay) = futures::try_join!(base, overlay.read())?;
        // A hidden record still hides what the snapshot has under its id.
        let seen = |(id, entry): (&u64, &Entry)| {
            let record = entry.record.clone().filter(|record| filter.admits(record));
            (*id, Entry { record, ..*entry })
        };
        let entries = BTreeMap::from_iter(overlay.entries.iter().map(seen));
        let columns = self.columns_with(&entries).into_iter().filter(|name| select.includes(name));
        Ok(Rows {
            grid: lay_over(base, entries.range(..), columns),
            is_current: overlay.revision >= self.head.revision,
        })
    }

    /// Scans the filter's columns, and then reads only the row groups that have the caller's records.
    async fn visible_base(
        &self,
        base: &Stored,
        filter: &RowFilter,
        select: Select<'_>,
    ) -> Result<Grid> {
        if base.layout.rows() * filter.columns.len() as u64 > MAX_SCANNED_CELLS {
            return Err(too_large());
        }
        let (snapshots, mut ids) = (self.store.snapshots(), BTreeSet::new());
        for batch in base.batches() {
            self.store.deadline().check()?;
            let tested = |name: &str| Select::Only(&filter.columns).includes(name);
            for grid in snapshots.read_at(base, &batch, tested).await? {
                ids.extend(filter.ids_in(&grid));
            }
        }
        if let Some(root) = self.root() {
            let bytes = self.json_bytes(select) as f64;
            let held = bytes * ids.len() as f64 / root.rows() as f64;
            let groups = base.positions(ids.iter().copied()).len();
            let scanned = bytes * groups as f64 / root.groups.len() as f64;
            if held as u64 > MAX_WHOLE_BYTES || scanned as u64 > MAX_SCANNED_BYTES {
                return Err(too_large());
            }
        }
        snapshots.records(base, &ids, |name| select.includes(name)).await
    }

    /// Leaves out of some whole records those that the caller may not see.
    pub(super) fn visible(&self, grid: Grid) -> Grid {
        let Some(filter) = &self.filter else { return grid };
        let ids = BTreeSet::from_iter(filter.ids_in(&grid));
        grid.with_ids(|id| ids.contains(&id))
    }
}

/// It gives no figure, since that would count other people's records.
fn too_large() -> Error {
    Kind::TableTooLarge.because(
        "Finding your records in this table would take more than one request may read. Name fewer columns.",
    )
}
