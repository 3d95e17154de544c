//! A batch's first try, which it makes alone, and the queue that it joins if that is lost.

use datablock_dynamo::Write;
use datablock_model::limits::MAX_BATCH_BYTES;
use datablock_model::time::Millis;
use datablock_model::{Digest, Error, NameDigest, Result, batch, json};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::decide::{Batch, Results, too_large};
use super::plan::{Planned, plan};
use crate::key_values::divert_keys;
use crate::project::Project;
use crate::queue::{Plan, Resource, enqueue};
use crate::records::divert_table;

/// A batch as JSON, since DynamoDB's own numbers and maps would alter its cells.
#[derive(Serialize, Deserialize)]
struct Queued(String);

struct BatchQueue<'a> {
    project: &'a Project,
    /// This instance's own.
    batch: &'a Batch,
}

impl Project {
    /// Gives each write's result as JSON. A delete's is `null`, or with `shows_deleted` as much of its
    /// record as the caller may read.
    pub async fn write_batch(
        &self,
        writes: Vec<batch::Write>,
        shows_deleted: bool,
    ) -> Result<Results> {
        batch::check(&writes)?;
        if writes.is_empty() {
            return self.state().await.map(|_| Vec::new());
        }
        let batch = Batch { caller: self.caller.clone(), writes, shows_deleted };
        let queued = Queued(serde_json::to_string(&batch).map_err(Error::internal)?);
        if queued.0.len() > MAX_BATCH_BYTES {
            return Err(too_large());
        }
        match try_alone(&self.failing_fast(), &batch).await? {
            Some(results) => Ok(results),
            None => enqueue(self, &BatchQueue { project: self, batch: &batch }, &queued).await,
        }
    }
}

/// Gives nothing if the batch must queue.
async fn try_alone(project: &Project, batch: &Batch) -> Result<Option<Results>> {
    let Planned { plan: Plan { mut answers, writes }, is_contended } =
        plan(project, std::slice::from_ref(batch), None).await?;
    // A refusal is confirmed by a transaction too, since its reads were not made at one moment.
    if writes.is_empty() || (!is_contended && project.store.db.transact(writes).await?.is_applied())
    {
        return answers.remove(0).map(Some);
    }
    Ok(None)
}

impl Resource for BatchQueue<'_> {
    type Write = Queued;
    type Answer = Results;

    /// No table's name has this digest, since a name is text and these bytes are not.
    fn id(&self) -> NameDigest {
        NameDigest(Digest::of(b"\xFFbatches"))
    }

    async fn plan(&self, queued: &[Queued], queue_until: Option<Millis>) -> Result<Plan<Results>> {
        let batches: Result<Vec<Batch>> =
            queued.iter().map(|it| json::parse_stored(&it.0)).collect();
        Ok(plan(self.project, &batches?, queue_until).await?.plan)
    }

    fn divert(&self, until: Millis) -> Vec<Write> {
        let tables =
            IndexSet::<Option<&str>>::from_iter(self.batch.writes.iter().map(batch::Write::table));
        let divert = |table| match table {
            Some(name) => divert_table(self.project, name, until),
            None => divert_keys(self.project, until),
        };
        tables.into_iter().map(divert).collect()
    }
}
