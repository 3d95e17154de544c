//! Staging one generation or segment a few blocks at a time, for a table that is too big to hold.

use datablock_dynamo::Item;
use datablock_model::snapshot::{Block, Encoded, Place};
use datablock_model::time::Millis;
use datablock_model::{Error, Result};

use super::pacer::Pacer;
use crate::commit::{STAGING_TIMEOUT, StagedWrite};
use crate::project::Project;
use crate::schema::Allocation;
use crate::snapshots;
use crate::table::Parent;

pub(crate) struct Staging {
    pacer: Pacer,
    write: StagedWrite,
    allocation: Allocation,
    /// When its retention was last extended.
    extended_at: Millis,
}

impl Staging {
    pub(crate) async fn begin(project: &Project, pacer: &Pacer) -> Result<Self> {
        let (write, generations) = StagedWrite::reserve(project, &[0]).await?;
        let allocation = Allocation { generation: generations[0], blocks: 0 };
        Ok(Self { pacer: pacer.clone(), write, allocation, extended_at: project.store.now() })
    }

    /// Blocks come in the order of their numbers.
    pub(crate) async fn put(&mut self, blocks: Vec<(Block, Vec<u8>)>) -> Result<()> {
        let count = blocks.len();
        self.put_items(snapshots::block_items(blocks, self.place())?, count).await
    }

    pub(crate) async fn descend_from(&mut self, parent: &Parent) -> Result<()> {
        self.put_items(vec![parent.to_item(self.allocation.generation)?], 0).await
    }

    /// Gives what a commit must release, and what it then owns.
    pub(crate) async fn finish(mut self, encoded: Encoded) -> Result<(StagedWrite, Allocation)> {
        let (mut items, snapshot) = snapshots::to_items(encoded, self.place())?;
        let blocks = items.len();
        items.push(snapshot);
        self.put_items(items, blocks).await?;
        Ok((self.write, self.allocation))
    }

    /// The retention learns of each block before it is written, so that none can be orphaned.
    async fn put_items(&mut self, items: Vec<Item>, blocks: usize) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let pacer = self.pacer.within(STAGING_TIMEOUT);
        self.allocation.blocks += blocks as u32;
        self.extended_at = pacer.store().now().max(self.extended_at + 1);
        let extend = self.write.extend(self.allocation, self.extended_at);
        if !pacer.store().db.write(extend).await.map_err(Error::unapplied)? {
            return Err(Error::busy());
        }
        pacer.put_all(items).await
    }

    fn place(&self) -> Place {
        Place::Own(self.allocation.generation)
    }
}
