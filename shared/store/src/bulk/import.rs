//! Creating a table from a file's records, or replacing its records and columns with them.

use datablock_model::limits::Limits;
use datablock_model::{Grid, Result, limits};

use crate::commit::{ProjectCommit, StagedWrite, UndoPointId, back_off_with_lease};
use crate::loading::{Pacer, StreamedTable};
use crate::project::ProjectState;
use crate::table::{EncodedTable, StagedTable, Table, TableLookup};

/// An import that knows its project's limits, by which its file is to be read.
pub struct TableImport<'a> {
    table: Table<'a>,
    state: ProjectState,
    lookup: TableLookup,
}

impl<'a> Table<'a> {
    pub async fn begin_import(self) -> Result<TableImport<'a>> {
        let (state, lookup) = self.look_up().await?;
        Ok(TableImport { table: self, state, lookup })
    }

    pub async fn import(self, grid: &Grid) -> Result<Option<UndoPointId>> {
        self.begin_import().await?.write(grid).await
    }
}

impl TableImport<'_> {
    pub fn limits(&self) -> Limits {
        self.state.limits()
    }

    pub async fn write(self, grid: &Grid) -> Result<Option<UndoPointId>> {
        self.check_room()?;
        self.limits().check_rows(grid.rows())?;
        let (write, staged) =
            StagedWrite::of_one(self.table.project, EncodedTable::new(grid)?).await?;
        self.commit(&write, &staged).await
    }

    /// The same for records that come in batches, in rising order of id and with the same columns.
    /// A big table is written as they come, and gives how many there were.
    pub async fn write_batches(
        self,
        mut batches: impl Iterator<Item = Result<Grid>>,
    ) -> Result<u64> {
        self.check_room()?;
        let (project, first) =
            (self.table.project, batches.next().transpose()?.unwrap_or_default());
        let columns = Vec::from_iter(first.columns.keys().cloned());
        let mut table = StreamedTable::new(project, &Pacer::new(&project.store, None), columns);
        for batch in [Ok(first)].into_iter().chain(batches) {
            let batch = batch?;
            self.limits().check_rows(table.rows() + batch.rows())?;
            table.push(batch).await?;
        }
        let (write, staged) = table.finish(None).await?;
        self.commit(&write, &staged).await.map(|_| staged.rows)
    }

    /// Refuses before anything is staged. The commit counts the tables again.
    fn check_room(&self) -> Result<()> {
        if self.lookup.head.is_some() {
            return Ok(());
        }
        limits::check_table_name(self.table.name)?;
        self.limits().check_tables(self.state.table_count + 1)
    }

    async fn commit(
        self,
        write: &StagedWrite,
        staged: &StagedTable,
    ) -> Result<Option<UndoPointId>> {
        let Self { table, mut state, mut lookup } = self;
        let mut attempts = table.project.store.db.attempts();
        loop {
            let commit = ProjectCommit::new("import_csv")
                .replace(&lookup, Some(staged.named(&lookup.name)?));
            if let Some(committed) =
                commit.releasing(write).apply(&table.project.store, &state).await?
            {
                return Ok(committed.undo_point);
            }
            back_off_with_lease(table.project, &mut attempts, lookup.head.as_slice()).await?;
            (state, lookup) = table.look_up().await?;
        }
    }
}
