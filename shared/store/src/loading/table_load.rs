//! Changing one table's records under ids that the migration chooses. Each write is refused if anyone
//! else has written to the table since it was read, and says whether it was applied.

use std::collections::BTreeSet;

use datablock_dynamo::Attempts;
use datablock_model::limits::Overrides;
use datablock_model::{Grid, Record, Result};

use super::ledger::{LedgerWrite, writes};
use super::pacer::Pacer;
use super::streamed_table::StreamedTable;
use crate::commit::{ProjectCommit, back_off_with_lease};
use crate::project::{Project, ProjectState};
use crate::store::Store;
use crate::table::{Batches, Edit, TableLookup, TableView};

/// A guess at what each write of a transaction takes, which the pacer puts right afterwards.
const UNITS_A_WRITE: usize = 4;

/// A table as it was read, whether or not it exists.
pub struct TableLoad<'a> {
    project: &'a Project,
    state: ProjectState,
    lookup: TableLookup,
    table: Option<TableView>,
}

#[derive(Clone, Copy)]
pub enum RecordChange<'a> {
    /// Under an id above all that the table has had.
    Create(u64, &'a Record),
    Update(u64, &'a Record),
    Delete(u64),
}

impl<'a> TableLoad<'a> {
    pub async fn open(project: &'a Project, name: &str) -> Result<Self> {
        let (state, lookup) = project.table(name).look_up().await?;
        let table = TableView::find(&project.store, &lookup).await?;
        Ok(Self { project, state, lookup, table })
    }

    pub fn table(&self) -> Option<&TableView> {
        self.table.as_ref()
    }

    /// Every record, unless there is no such table. They are no older than the head.
    pub async fn batches(&self) -> Result<Option<Batches<'_>>> {
        let Some(table) = &self.table else { return Ok(None) };
        table.current_batches().await.map(Some)
    }

    /// The same for some records.
    pub async fn records(&self, ids: BTreeSet<u64>) -> Result<Grid> {
        let Some(table) = &self.table else { return Ok(Grid::default()) };
        table.current_records(ids).await
    }

    /// Raises the project's limits, if the table cannot be made or hold so many records without.
    /// Says whether it did, in which case the table must be read again.
    pub async fn make_room(&self, rows: u64) -> Result<bool> {
        let (limits, tables) = (self.state.limits(), self.state.table_count + 1);
        let raised = Overrides {
            tables: Some(tables).filter(|tables| self.table.is_none() && *tables > limits.tables),
            rows: Some(rows).filter(|rows| *rows > limits.rows),
            record_bytes: None,
        };
        if raised == Overrides::default() {
            return Ok(false);
        }
        self.project.set_limits(raised).await.map(|_| true)
    }

    /// Makes the records the table's next generation, which leaves an undo point for `action`.
    pub async fn replace(
        &self,
        pacer: &Pacer,
        action: &str,
        records: StreamedTable,
        last_id: u64,
        ledger: &[LedgerWrite],
    ) -> Result<bool> {
        let (write, mut staged) = records.finish(self.table()).await?;
        staged.last_id = last_id;
        let (staged, write) = (&staged, &write);
        let commit = |store: Store| async move {
            let commit =
                ProjectCommit::new(action).derive(&self.lookup, staged.named(&self.lookup.name)?);
            let commit = writes(ledger).fold(commit, ProjectCommit::also).releasing(write);
            Ok(commit.apply(&store, &self.state).await?.is_some())
        };
        pacer.paced(UNITS_A_WRITE * ledger.len(), commit).await
    }

    /// Waits after a refused write. After a few, it also holds off the table's other writers.
    pub async fn back_off(&self, attempts: &mut Attempts) -> Result<()> {
        back_off_with_lease(self.project, attempts, self.lookup.head.as_slice()).await
    }
}

impl Pacer {
    /// Applies a few changes as record writes, which the change feed lists. The old text of the
    /// records that they replace may be [`MAX_HISTORY_BYTES`](crate::MAX_HISTORY_BYTES) together.
    pub async fn edit(
        &self,
        table: &TableView,
        changes: &[RecordChange<'_>],
        ledger: &[LedgerWrite],
    ) -> Result<bool> {
        let commit = |store: Store| async move {
            let mut edit = Edit::new(table);
            edit.look_up(changes.iter().filter_map(RecordChange::replaces)).await?;
            for change in changes {
                match *change {
                    // Someone has deleted it since the table was read.
                    _ if change.replaces().is_some_and(|id| !edit.has(id)) => return Ok(false),
                    RecordChange::Create(id, record) => {
                        edit.create_as(id, record)?;
                    }
                    RecordChange::Update(id, record) => edit.update(id, record)?,
                    RecordChange::Delete(id) => edit.delete(id)?,
                }
            }
            edit.also(writes(ledger));
            edit.commit(&store).await
        };
        self.paced(UNITS_A_WRITE * (changes.len() + ledger.len()), commit).await
    }
}

impl RecordChange<'_> {
    fn replaces(&self) -> Option<u64> {
        match *self {
            Self::Create(..) => None,
            Self::Update(id, _) | Self::Delete(id) => Some(id),
        }
    }
}
