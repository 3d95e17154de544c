//! Deciding many writes to a project's keys, for one commit. They all share one queue, since new
//! keys contend for the project's count.

use datablock_dynamo::Write;
use datablock_model::time::Millis;
use datablock_model::{NameDigest, Result};

use super::edit::KeyEdit;
use super::write::{KeyWrite, Sum};
use crate::project::Project;
use crate::queue::{Plan, Resource};

pub(super) struct KeyQueue<'a>(pub &'a Project);

impl Resource for KeyQueue<'_> {
    type Write = KeyWrite;
    type Answer = Sum;

    /// No table's name has this digest.
    fn id(&self) -> NameDigest {
        NameDigest::default()
    }

    async fn plan(&self, writes: &[KeyWrite], queue_until: Option<Millis>) -> Result<Plan<Sum>> {
        let (store, state) = (&self.0.store, self.0.state().await?);
        let keys = Vec::from_iter(writes.iter().map(|write| write.key.as_str()));
        let mut edit = KeyEdit::read(store, &state, &keys).await?;
        let answers = writes.iter().map(|write| edit.apply(write)).collect();
        let (recount, writes) = edit.into_writes(store, queue_until)?;
        Ok(Plan { answers, writes: [recount].into_iter().chain(writes).collect() })
    }

    fn divert(&self, until: Millis) -> Vec<Write> {
        vec![divert_keys(self.0, until)]
    }
}

/// An update that tells new key writes to queue until then.
pub(crate) fn divert_keys(project: &Project, until: Millis) -> Write {
    Write::update(project.key(), "SET #queue_until = :until")
        .only_if_present()
        .with(":until", until)
}
