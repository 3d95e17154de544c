//! The loader, and loading one project.

use std::num::NonZeroU32;
use std::sync::Arc;

use datablock_model::{Digest, Error, Kind, Result};
use datablock_store::Store;
use datablock_store::loading::{Pacer, StoredProject};

use super::load::Load;
use super::loss::Loss;
use super::plan::{Plan, Refusal, Then};

/// Cheap to clone. Clones share the pace and the cost.
#[derive(Clone)]
pub struct Loader {
    pub pacer: Pacer,
    /// If so, a dataset that is as it once was has gone back, and is not from an older backup.
    pub(crate) has_live_source: bool,
    /// The digests of datasets and manifests that are no author's work, and give way to a source's.
    pub samples: Arc<[Digest]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loaded {
    Created,
    Updated,
    /// Its data was up to date. It may still have been switched.
    Unchanged,
    Refused(Refusal),
}

impl Loader {
    pub fn new(store: &Store, units_a_second: Option<NonZeroU32>) -> Self {
        Self {
            pacer: Pacer::new(store, units_a_second),
            has_live_source: false,
            samples: Arc::default(),
        }
    }

    pub fn store(&self) -> &Store {
        self.pacer.store()
    }

    /// Makes a project equal to its source, writing only the tables and keys that differ.
    pub async fn load(&self, load: &Load, then: Then) -> Result<Loaded> {
        let (project, mut loaded) = (load.source.channel.digest(), Loaded::Unchanged);
        let mut attempts = self.store().attempts();
        loop {
            let stored = self.pacer.paced(0, |store| StoredProject::read(store, project)).await?;
            let Plan { changes, is_last } = match Plan::new(&stored, load, then) {
                Ok(plan) => plan,
                Err(refusal) => return Ok(Loaded::Refused(refusal)),
            };
            if changes.changes_data() && !stored.is_empty() && !load.is_confirmed {
                let loss = self.pacer.paced(0, |store| Loss::of(store, &stored, load)).await?;
                if loss.is_most() {
                    return Ok(Loaded::Refused(Refusal::MostlyLost(loss)));
                }
            }
            if stored.last_load.is_none() {
                loaded = Loaded::Created;
            } else if changes.changes_data() && loaded == Loaded::Unchanged {
                loaded = Loaded::Updated;
            } else if !changes.changes_data() && !changes.switches {
                return Ok(loaded);
            }
            match changes.apply(&self.pacer).await {
                Ok(true) if is_last => return Ok(loaded),
                Ok(true) => {}
                // Reading the project again shows what became of a commit in doubt.
                Ok(false) | Err(Error { kind: Kind::OutcomeUnknown, .. }) => {
                    attempts.back_off().await?
                }
                Err(error) => return Err(error),
            }
        }
    }
}
