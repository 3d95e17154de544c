//! Doing the job for one project after another, and summing up what became of them.

use std::num::NonZero;
use std::sync::Arc;

use anyhow::{Result, ensure};
use datablock_model::limits::MAX_DATABASE_FAILURES_IN_A_ROW;
use datablock_model::{Error, Kind};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::job::{Job, Outcome};
use super::library::Library;
use super::prepare::Prepared;
use super::project::{Project, Size};
use super::selection::Confirmed;
use super::summary::Summary;
use crate::loader::Loaded;
use crate::report::{Note, Report};

const BYTES_A_CORE: u64 = 16 * 1024 * 1024;
/// What the report has in place of a channel, for the library. It is Firebase's name for it.
const LIBRARY: &str = "shared";

pub(crate) struct Worker {
    pub job: Job,
    pub library: Library,
    confirmed: Confirmed,
}

/// What became of one project.
#[derive(Default)]
pub(crate) struct Done {
    channel: String,
    size: Option<Size>,
    pub outcome: Outcome,
    notes: Vec<Note>,
    database_failure: Option<Error>,
}

pub(crate) struct Tally<'a> {
    summary: Summary,
    report: &'a Report,
    database_failures: u32,
}

/// How much of the source may be between being read and being written.
pub(crate) struct Room {
    bytes: u64,
    free: Arc<Semaphore>,
}

impl Worker {
    /// Also gives the tally, which has the library's outcome.
    pub(crate) fn new(
        prepared: Prepared,
        job: Job,
        confirmed: Confirmed,
        report: &Report,
    ) -> Result<(Self, Tally<'_>)> {
        let Prepared { library, datasets, outcome, notes } = prepared;
        let summary = Summary { datasets, ..Summary::of(&job) };
        let mut tally = Tally { summary, report, database_failures: 0 };
        tally.add(Done { channel: LIBRARY.to_owned(), outcome, notes, ..Done::default() })?;
        Ok((Self { job, library, confirmed }, tally))
    }

    pub(crate) async fn work(&self, project: Project, done: &mut Done) -> Result<()> {
        let Project { mut load, reordered, size, notes } = project;
        load.is_confirmed = self.confirmed == Confirmed::Loss;
        (done.size, done.notes) = (Some(size), notes);
        for copy in reordered {
            self.library.keep_once(&copy, self.job.reordered(&copy, &mut done.outcome)).await?;
        }
        self.job.project(&load, &mut done.outcome).await?;
        if size.bytes == 0 && load.source.is_empty() && done.outcome.loaded == Some(Loaded::Updated)
        {
            done.notes.push(Note::new("The channel is no longer in the source, and was emptied."));
        }
        Ok(())
    }
}

impl Done {
    pub(crate) fn new(channel: String, bytes: u64) -> Self {
        Self { channel, size: Some(Size { bytes, ..Size::default() }), ..Self::default() }
    }

    pub(crate) fn fail(&mut self, error: anyhow::Error) {
        self.outcome.problems.push(Note::new(format!("{error:#}")));
        self.database_failure = (error.downcast().ok())
            .filter(|error: &Error| matches!(error.kind, Kind::Busy | Kind::Internal));
    }
}

impl Tally<'_> {
    pub(crate) fn add(&mut self, done: Done) -> Result<()> {
        for note in done.notes.iter().chain(&done.outcome.problems) {
            self.report.add(&done.channel, note)?;
        }
        if let Some(size) = done.size {
            self.summary.add_project(size);
        }
        self.summary.add_outcome(&done.channel, &done.outcome);
        let Some(error) = done.database_failure else {
            self.database_failures = 0;
            return Ok(());
        };
        self.database_failures += 1;
        ensure!(
            self.database_failures < MAX_DATABASE_FAILURES_IN_A_ROW,
            "Stopped after {MAX_DATABASE_FAILURES_IN_A_ROW} projects failed in a row: {error}"
        );
        Ok(())
    }

    /// `stopped` is why the run ended early, if it did.
    pub(crate) fn finish(self, job: &Job, stopped: Option<String>) -> Summary {
        let mut summary = Summary { stopped, reported: self.report.entries(), ..self.summary };
        let cost = job.loader().map(|loader| loader.pacer.cost()).unwrap_or_default();
        summary.add_cost(cost.write_units, cost.read_units);
        summary
    }
}

impl Room {
    pub(crate) const PROJECTS: usize = 128;

    pub(crate) fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, NonZero::get)
    }

    pub(crate) fn new() -> Self {
        let bytes = Self::cores().min(Self::PROJECTS) as u64 * BYTES_A_CORE;
        Self { bytes, free: Arc::new(Semaphore::new(bytes as usize)) }
    }

    /// A project that is larger than the whole room goes alone.
    pub(crate) async fn take(&self, bytes: u64) -> Result<OwnedSemaphorePermit> {
        let bytes = bytes.clamp(self.bytes / Self::PROJECTS as u64, self.bytes);
        Ok(self.free.clone().acquire_many_owned(bytes as u32).await?)
    }
}
