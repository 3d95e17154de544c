//! The sweeper, which alone deletes generations. It is safe to repeat, overlap and interrupt.

use std::iter::Sum;

use datablock_dynamo::{Key, Range, Write};
use datablock_model::time::{MINUTE, Millis};
use datablock_model::{ChannelDigest, Error, Result};
use futures::{StreamExt, stream};
use serde::Serialize;

use crate::commit::Retention;
use crate::project::Status;
use crate::schema::index::Due;
use crate::schema::{Allocation, Segment, key, range};
use crate::store::Store;
use crate::table::Head;

const PARALLEL_SWEEPS: usize = 8;
/// An erased project is looked at again after this, for writes that were on their way.
const ERASURE_SETTLES: Millis = MINUTE;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Swept {
    /// Expired undo points, abandoned staged writes and erased projects that were cleared away.
    pub done: u64,
    /// How many of those were erased projects.
    pub erased: u64,
    /// Those that are left for the next sweep.
    pub failed: u64,
    pub items_deleted: u64,
}

impl Sum for Swept {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            done: sum.done + part.done,
            erased: sum.erased + part.erased,
            failed: sum.failed + part.failed,
            items_deleted: sum.items_deleted + part.items_deleted,
        })
    }
}

impl Store {
    pub async fn sweep(&self) -> Result<Swept> {
        Sweeper(self).run().await
    }
}

struct Sweeper<'a>(&'a Store);

impl Sweeper<'_> {
    async fn run(&self) -> Result<Swept> {
        let due = Due::Sweep.keys(&self.0.db, self.0.now()).await?;
        let sweeps =
            stream::iter(due).map(|key| self.sweep_one(key)).buffer_unordered(PARALLEL_SWEEPS);
        Ok(sweeps.collect::<Vec<_>>().await.into_iter().sum())
    }

    async fn sweep_one(&self, key: Key) -> Swept {
        let erased = key::owner(&key).filter(|_| key.kind() == "project");
        let deleted = match erased {
            Some(project) => self.sweep_erased(project).await,
            None => self.sweep_retention(&key, self.0.now()).await,
        };
        match deleted {
            Ok(items_deleted) => {
                Swept { done: 1, erased: erased.is_some().into(), failed: 0, items_deleted }
            }
            Err(error) => {
                tracing::warn!(
                    "{}",
                    serde_json::json!({"sweep": key.to_string(), "error": self.0.db.explain(&error)})
                );
                Swept { failed: 1, ..Swept::default() }
            }
        }
    }

    /// The index may be stale, so the item itself is claimed first. Once that succeeds, no commit can
    /// put its generations to use.
    async fn sweep_retention(&self, key: &Key, due_by: Millis) -> Result<u64> {
        let claim = Write::update(key.clone(), "SET #claimed = :claimed")
            .with(":claimed", true)
            .only_if("#due_at <= :due_by")
            .with(":due_by", due_by);
        if !self.0.db.write(claim.repeatable()).await? {
            return Ok(0);
        }
        let Some(retention) = self.0.db.get::<Retention>(key.clone()).await? else { return Ok(0) };
        let mut deleted = 0;
        for allocation in retention.allocations() {
            deleted += self.delete_generation(allocation).await?;
        }
        // Last, so that an interrupted sweep is taken up again.
        self.0.db.delete_all(vec![key.clone()]).await?;
        Ok(deleted + 1)
    }

    async fn sweep_erased(&self, project: ChannelDigest) -> Result<u64> {
        let state = self.0.projects().state(project).await?;
        let Some(state) = state.filter(|state| state.status == Status::Erased) else {
            return Ok(0);
        };
        let started = self.0.now();
        for head in self.0.db.list::<Head>(range::heads(project)).await? {
            self.retire_head(project, &head).await?;
        }
        let mut deleted = self.delete_generation(state.keys().allocation()).await?;
        let schema = Range(key::schema(project));
        for range in [range::ledger(project), range::inbox(project), range::queues(project), schema]
        {
            deleted += self.delete_range(range, Vec::new()).await?;
        }
        for retention in self.0.db.list::<Retention>(range::retentions(project)).await? {
            // One that is being staged keeps its hour, since blocks may still be on their way.
            let due_by = if retention.is_staging() { self.0.now() } else { retention.due_at };
            deleted += self.sweep_retention(&retention.key(project), due_by).await?;
        }
        let finish = Write::update(state.key(), "REMOVE #due, #due_at")
            .only_if("#due_at <= :settled")
            .with(":settled", started.saturating_sub(ERASURE_SETTLES));
        self.0.db.write(finish.repeatable()).await?;
        Ok(deleted)
    }

    /// The head goes before its generation, so that no record can be written to that afterwards.
    async fn retire_head(&self, project: ChannelDigest, head: &Head) -> Result<()> {
        let delete = Write::delete(key::head(project, head.name_digest))
            .only_if_equal("generation", head.generation);
        let retention = Retention::new(self.0, vec![head.allocation()], 0).put(project)?;
        let outcome = self.0.db.transact(vec![delete, retention]).await?;
        if outcome.is_applied() || outcome.refused(0) { Ok(()) } else { Err(Error::busy()) }
    }

    async fn delete_generation(&self, allocation: Allocation) -> Result<u64> {
        let mut deleted = 0;
        // First, since only the generation's partition lists them.
        for segment in self.0.db.list::<Segment>(range::segments(allocation.generation)).await? {
            deleted += self.delete_allocation(segment.allocation).await?;
        }
        Ok(deleted + self.delete_allocation(allocation).await?)
    }

    async fn delete_allocation(
        &self,
        Allocation { generation, blocks }: Allocation,
    ) -> Result<u64> {
        let blocks = (0..blocks).map(|part| key::own_block(generation, part)).collect();
        self.delete_range(range::generation(generation), blocks).await
    }

    /// A page at a time, since a generation's history has no limit.
    async fn delete_range(&self, range: Range, mut keys: Vec<Key>) -> Result<u64> {
        let (mut pages, mut count) = (self.0.db.pages(range), 0);
        loop {
            keys.extend(pages.next().await?.into_iter().flatten().map(|item| item.key));
            if keys.is_empty() {
                return Ok(count);
            }
            count += keys.len() as u64;
            self.0.db.delete_all(std::mem::take(&mut keys)).await?;
        }
    }
}
