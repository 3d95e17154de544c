//! How each migration last went, and whether together they allow a cutover.

use std::fmt;

use anyhow::Result;
use datablock_model::time::{HOUR, MINUTE, Millis};
use datablock_model::{ChannelDigest, Digest};
use datablock_store::Store;
use datablock_store::loading::LedgerKey;
use datablock_store::project::Status;
use serde::{Deserialize, Serialize};

/// A listener says twice a minute that it is there.
const SILENCE: Millis = 2 * MINUTE;
/// Four rounds of the sync stack's schedules.
const MAX_LAG: Millis = HOUR;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Firestore,
    Users,
    Files,
    Secrets,
}

/// One source and its destination.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub kind: Kind,
    pub source: String,
    pub destination: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<ChannelDigest>,
    /// When it last wrote this.
    pub heard_at: Millis,
    /// Absent until a run has reached its end.
    pub outcome: Option<Outcome>,
    /// Why the last run stopped short, if it did.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// It has whatever was written to the source before this.
    pub as_of: Millis,
    pub is_listening: bool,
    /// What has moved, such as `12 documents`.
    pub contents: String,
    /// How many things it could not move.
    pub left_out: u64,
    /// What the operator should know, though it need not stop a cutover.
    pub remarks: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    InStep,
    Lagging,
    /// Its first run is under way, or was killed.
    Unfinished,
    Incomplete,
    Failed,
}

/// Records the runs of one job.
pub struct Tracker {
    store: Store,
    job: Job,
}

impl Job {
    /// Those of erased projects are left out.
    pub async fn all(store: &Store) -> Result<Vec<Self>> {
        let mut jobs = Vec::new();
        for job in store.ledger().list::<Self>(LedgerKey::of_job("")).await? {
            let state = match job.project {
                Some(project) => store.projects().state(project).await?,
                None => None,
            };
            jobs.extend(Some(job).filter(|_| state.is_none_or(|it| it.status != Status::Erased)));
        }
        jobs.sort_by_key(|job| (job.kind, job.source.clone()));
        Ok(jobs)
    }

    /// `frozen_at` is when writes to the source stopped, if they have.
    pub fn standing(&self, now: Millis, frozen_at: Option<Millis>) -> Standing {
        let is_fresh = |outcome: &Outcome| match frozen_at {
            Some(frozen_at) => outcome.as_of >= frozen_at,
            None if outcome.is_listening => now <= self.heard_at + SILENCE,
            None => now <= outcome.as_of + MAX_LAG,
        };
        match &self.outcome {
            _ if self.failure.is_some() => Standing::Failed,
            None => Standing::Unfinished,
            Some(outcome) if outcome.left_out > 0 => Standing::Incomplete,
            Some(outcome) if is_fresh(outcome) => Standing::InStep,
            Some(_) => Standing::Lagging,
        }
    }

    pub async fn forget(&self, store: &Store) -> Result<()> {
        Ok(store.ledger().delete(&[self.key()]).await?)
    }

    /// A project follows one database at a time, so a new one takes the old one's place.
    fn key(&self) -> LedgerKey {
        let source = if self.project.is_some() { "" } else { &self.source };
        let id = Digest::of_parts([&self.kind.to_string(), source, &self.destination]);
        LedgerKey::of_job(&id.to_string())
    }
}

impl Tracker {
    pub fn new(store: &Store, kind: Kind, source: String, destination: String) -> Self {
        let (project, outcome, failure) = (None, None, None);
        let job = Job { kind, source, destination, project, heard_at: 0, outcome, failure };
        Self { store: store.clone(), job }
    }

    pub(crate) fn of_project(mut self, project: ChannelDigest) -> Self {
        self.job.project = Some(project);
        self
    }

    pub(crate) fn now(&self) -> Millis {
        self.store.now()
    }

    /// For once the source has answered, so that a mistyped one is never listed.
    pub(crate) async fn began(&self) -> Result<()> {
        match self.stored().await? {
            Some(_) => Ok(()),
            None => self.put(self.job.clone()).await,
        }
    }

    pub(crate) async fn ended(&self, outcome: Outcome) -> Result<()> {
        self.put(Job { outcome: Some(outcome), ..self.job.clone() }).await
    }

    /// Passes a run's result on, and records it if it is a failure.
    pub(crate) async fn watch<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result
            && let Ok(Some(job)) = self.stored().await
        {
            // The run's own error matters more than one in recording it.
            _ = self.put(Job { failure: Some(format!("{error:#}")), ..job }).await;
        }
        result
    }

    async fn stored(&self) -> Result<Option<Job>> {
        let job: Option<Job> = self.store.ledger().get(self.job.key()).await?;
        Ok(job.filter(|job| job.source == self.job.source))
    }

    async fn put(&self, job: Job) -> Result<()> {
        Ok(self.store.ledger().put(job.key(), &Job { heard_at: self.now(), ..job }).await?)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_in_step_only_while_it_is_fresh_whole_and_sound() {
        let job = |is_listening, left_out, failure: Option<&str>| Job {
            kind: Kind::Files,
            source: String::new(),
            destination: String::new(),
            project: None,
            heard_at: 5 * HOUR,
            outcome: Some(Outcome { as_of: HOUR, is_listening, left_out, ..Outcome::default() }),
            failure: failure.map(str::to_owned),
        };
        let cases = [
            (job(false, 0, None), 2 * HOUR, None, Standing::InStep),
            (job(false, 0, None), 2 * HOUR + 1, None, Standing::Lagging),
            (job(false, 0, None), 9 * HOUR, Some(HOUR), Standing::InStep),
            (job(false, 0, None), HOUR + 2, Some(HOUR + 1), Standing::Lagging),
            (job(true, 0, None), 5 * HOUR + MINUTE, None, Standing::InStep),
            (job(true, 0, None), 5 * HOUR + 3 * MINUTE, None, Standing::Lagging),
            (job(true, 0, None), 5 * HOUR, Some(2 * HOUR), Standing::Lagging),
            (job(false, 1, None), HOUR, None, Standing::Incomplete),
            (job(false, 0, Some("Refused")), HOUR, None, Standing::Failed),
            (Job { outcome: None, ..job(false, 0, None) }, HOUR, None, Standing::Unfinished),
        ];
        for (job, now, frozen_at, standing) in cases {
            assert_eq!(job.standing(now, frozen_at), standing, "{job:?} at {now}");
        }
    }
}
