//! Holding off record writes, so that a busy app cannot keep a bulk action from ever committing.

use std::time::Duration;

use datablock_dynamo::{Attempts, Write};
use datablock_model::time::Millis;
use datablock_model::{Error, Result};
use futures::future::try_join_all;

use crate::project::Project;
use crate::schema::key;
use crate::table::Head;

const LOST_BEFORE_LEASE: usize = 3;
const SHORTEST_LEASE: Duration = Duration::from_secs(2);
/// The writes that wait for it must still be answered in time.
const LONGEST_LEASE: Duration = Duration::from_secs(12);

/// Waits after a lost commit. Once a few are lost, or a slow one, it also takes a lease on these
/// tables, which record writes wait out.
pub(crate) async fn back_off_with_lease(
    project: &Project,
    attempts: &mut Attempts,
    heads: &[Head],
) -> Result<()> {
    let length = (2 * attempts.elapsed()).clamp(SHORTEST_LEASE, LONGEST_LEASE);
    attempts.back_off().await?;
    if attempts.failed() >= LOST_BEFORE_LEASE || length > SHORTEST_LEASE {
        try_join_all(heads.iter().map(|head| lease(project, head, length))).await?;
    }
    Ok(())
}

async fn lease(project: &Project, head: &Head, length: Duration) -> Result<()> {
    let lease = Write::update(key::head(project.id, head.name_digest), "SET #lease = :until")
        .with(":until", project.store.now() + length.as_millis() as Millis)
        .only_if_equal("generation", head.generation)
        .only_if("#lease < :until");
    project.store.db.write(lease.repeatable()).await.map(drop).map_err(Error::unapplied)
}
