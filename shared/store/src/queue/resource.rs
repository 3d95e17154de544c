//! What a queue needs from the table or the keys that its writes are for.

use datablock_dynamo::Write;
use datablock_model::time::Millis;
use datablock_model::{NameDigest, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What writes contend for: one table, a project's keys, or whatever its batches write to.
pub(crate) trait Resource: Sync {
    type Write: Serialize + DeserializeOwned + Send + Sync;
    type Answer: Serialize + DeserializeOwned + Send + Sync;

    /// Names its queue among the project's.
    fn id(&self) -> NameDigest;

    /// Reads the resource, and decides the writes in order. If `queue_until` is given, the plan
    /// also tells new writes to queue until then.
    fn plan(
        &self,
        writes: &[Self::Write],
        queue_until: Option<Millis>,
    ) -> impl Future<Output = Result<Plan<Self::Answer>>> + Send;

    /// The updates that tell new writes to queue until then.
    fn divert(&self, until: Millis) -> Vec<Write>;
}

pub(crate) struct Plan<A> {
    /// One for each of the first writes, and at least one. The rest wait for the next commit. A
    /// refused write does not stop the others.
    pub answers: Vec<Result<A>>,
    /// Few enough to leave the queue two items of the transaction, and conditional on all that the answers rest on.
    pub writes: Vec<Write>,
}
