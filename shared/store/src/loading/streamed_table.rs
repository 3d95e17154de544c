//! A table's next generation, written as its records come. Only a small table is held whole.

use datablock_model::snapshot::{Destination, GroupWriter, needs_groups};
use datablock_model::{Grid, GridBuilder, Result};

use super::pacer::Pacer;
use super::staging::Staging;
use crate::commit::StagedWrite;
use crate::project::Project;
use crate::table::{Base, EncodedTable, Parent, StagedTable, Step, TableView};

pub struct StreamedTable {
    project: Project,
    pacer: Pacer,
    columns: Vec<String>,
    rows: u64,
    text_bytes: usize,
    /// The records, for as long as they may turn out to be a small table.
    held: GridBuilder,
    groups: Option<(GroupWriter, Staging)>,
}

impl StreamedTable {
    /// `columns` are all that the records have.
    pub fn new(project: &Project, pacer: &Pacer, columns: Vec<String>) -> Self {
        let (project, pacer, held) = (project.clone(), pacer.clone(), GridBuilder::new(&columns));
        Self { project, pacer, columns, rows: 0, text_bytes: 0, held, groups: None }
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Records come in rising order of id.
    pub async fn push(&mut self, mut batch: Grid) -> Result<()> {
        self.rows += batch.rows();
        self.text_bytes += batch.text_bytes();
        let (writer, staging) = match &mut self.groups {
            Some(groups) => groups,
            absent => {
                self.held.append(&batch);
                if !needs_groups(self.rows, self.text_bytes) {
                    return Ok(());
                }
                batch = std::mem::take(&mut self.held).finish();
                let writer = GroupWriter::new(&self.columns, Destination::Project);
                absent.insert((writer, Staging::begin(&self.project, &self.pacer).await?))
            }
        };
        writer.push(batch)?;
        staging.put(writer.take_blocks()).await
    }

    /// `parent` is the table in which these ids mean the same records, if there is one.
    pub(crate) async fn finish(
        self,
        parent: Option<&TableView>,
    ) -> Result<(StagedWrite, StagedTable)> {
        let Self { project, pacer, columns, rows, held, groups, .. } = self;
        let Some((writer, mut staging)) = groups else {
            let encoded = EncodedTable::after(&held.finish(), parent)?;
            let (write, generations) = StagedWrite::reserve(&project, &[encoded.blocks()]).await?;
            let (items, staged) = encoded.into_items(generations[0])?;
            return pacer.stage_items(items).await.map(|()| (write, staged));
        };
        if let Some(table) = parent {
            staging.descend_from(&Parent::new(table, Step::Records)).await?;
        }
        let encoded = writer.finish()?;
        let last_id = encoded.layout.last_id().max(parent.map_or(0, TableView::last_id));
        let (write, allocation) = staging.finish(encoded).await?;
        let base = Base::Own { blocks: allocation.blocks };
        Ok((write, StagedTable { generation: allocation.generation, base, columns, rows, last_id }))
    }
}
