//! One run: a thread that reads, and a task for each project, with only so many bytes between them.

use std::cell::Cell;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use datablock_model::limits::MAX_DATABASE_FAILURES_IN_A_ROW;
use datablock_model::{Error, Kind};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

use super::export::{Export, LIBRARY, RawChannel};
use super::input::cannot_read;
use super::job::{Job, Outcome};
use super::library::Library;
use super::prepare::{Inputs, Prepared};
use super::project::{Project, Size};
use super::sources::{Confirmed, Sources};
use super::summary::Summary;
use super::{export, input};
use crate::loader::Loaded;
use crate::report::{Note, Report};

/// How much of the export may be between being read and being written. A larger channel goes alone.
const BYTES_A_CORE: u64 = 16 * 1024 * 1024;
const PROJECTS_AT_ONCE: u64 = 128;

/// Does the job for the library and each selected project. [`Summary::check`] says how it went.
pub async fn migrate(sources: Sources, job: Job, report: &Report) -> Result<Summary> {
    let (inputs, confirmed) = (Inputs::read(&sources, &job).await?, sources.confirmed);
    let summary = Summary { dry_run: job.loader().is_none(), ..Summary::default() };

    let ((sender, mut channels), switches) = (mpsc::channel(1), job.switches());
    // Not one of the runtime's threads, which it would wait for while a pipe stays open.
    let reading = thread::spawn(move || {
        let send = |channel| match sender.blocking_send(Ok(channel)) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
        if let Err(error) =
            read(&sources, switches, send).with_context(|| cannot_read(&sources.export))
        {
            let _ = sender.blocking_send(Err(format!("{error:#}")));
        }
    });
    // A wrong source fails before its first channel, so even its library waits for that.
    let mut next = channels.recv().await;
    if let Some(Err(cause)) = next {
        return Ok(Summary { stopped: Some(cause), ..summary });
    }

    let Prepared { library, datasets, outcome, notes } = Prepared::new(inputs, &job).await?;
    let mut tally =
        Tally { summary: Summary { datasets, ..summary }, report, database_failures: 0 };
    tally.add(Done { channel: LIBRARY.to_owned(), outcome, notes, ..Done::default() })?;

    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let most_bytes = (cores as u64).min(PROJECTS_AT_ONCE) * BYTES_A_CORE;
    let room = Arc::new(Semaphore::new(most_bytes as usize));
    // Without a handler, a panic on one project would end the whole run.
    let decoders = ThreadPoolBuilder::new().num_threads(cores).panic_handler(drop).build()?;
    let worker = Arc::new(Worker { job, library, confirmed, decoders });
    let mut tasks = JoinSet::new();
    while let Some(Ok(channel)) = next {
        let bytes = channel.bytes.clamp(most_bytes / PROJECTS_AT_ONCE, most_bytes);
        let (place, worker) =
            (room.clone().acquire_many_owned(bytes as u32).await?, worker.clone());
        tasks.spawn(async move {
            let _place = place;
            worker.take(channel).await
        });
        while let Some(done) = tasks.try_join_next() {
            tally.add(done?)?;
        }
        next = channels.recv().await;
    }
    while let Some(done) = tasks.join_next().await {
        tally.add(done?)?;
    }

    let mut summary = tally.summary;
    reading.join().map_err(|_| anyhow!("The thread that reads the export failed"))?;
    summary.stopped = next.and_then(Result::err);
    summary.reported = report.entries();
    let cost = worker.job.loader().map(|loader| loader.pacer.cost()).unwrap_or_default();
    summary.add_cost(cost.write_units, cost.read_units);
    Ok(summary)
}

/// Sends each selected channel, and at the end an empty one for each that is listed and not there.
fn read(
    sources: &Sources,
    switches: bool,
    send: impl Fn(RawChannel) -> ControlFlow<()>,
) -> Result<()> {
    let Sources { export: path, selection, confirmed, .. } = sources;
    let lacks_library = sources.library.is_none() && input::is_pipe(path);
    let check_library = || {
        ensure!(!lacks_library, "a backup in a pipe can be read only once, so give --library FILE");
        Ok(())
    };
    let mut absent = selection.listed.clone().unwrap_or_default();
    let take = |channel: RawChannel| {
        absent.remove(&channel.id);
        check_library().map(|()| send(channel))
    };
    let knows_any = Cell::new(false);
    let is_wanted = |id: &str| {
        knows_any.set(knows_any.get() || selection.lists(id));
        selection.includes(id)
    };
    let open =
        if switches && input::is_pipe(path) { input::open_checked_pipe } else { input::open };
    let as_of = match export::read(open(path, "Migrating")?, is_wanted, take)? {
        Export::Channel(channel) => {
            let id = selection.only()?.clone();
            if selection.includes(&id) {
                let _ = send(RawChannel { id, is_anonymous: true, ..*channel });
            }
            return Ok(());
        }
        Export::Backup { as_of } => check_library().map(|()| as_of)?,
        Export::Nothing => {
            ensure!(selection.listed.is_some(), "it holds no data, and so is no backup");
            None
        }
    };
    ensure!(
        selection.listed.is_none() || knows_any.get() || *confirmed != Confirmed::Nothing,
        "it has none of the channels that were asked for, so it may be the wrong source. If they \
         have no data in Firebase, give --confirm-empty"
    );
    let empty = |id| RawChannel { id, server_time: as_of, ..RawChannel::default() };
    let absent = absent.into_iter().filter(|id| selection.includes(id));
    let _ = absent.map(empty).try_for_each(&send);
    Ok(())
}

struct Worker {
    job: Job,
    library: Library,
    confirmed: Confirmed,
    /// Always the same threads, since the allocator keeps a heap for each one that it has seen.
    decoders: ThreadPool,
}

#[derive(Default)]
struct Done {
    channel: String,
    size: Option<Size>,
    outcome: Outcome,
    notes: Vec<Note>,
    database_failure: Option<Error>,
}

impl Worker {
    async fn take(self: Arc<Self>, channel: RawChannel) -> Done {
        let size = Some(Size { bytes: channel.bytes, ..Size::default() });
        let mut done = Done { channel: channel.id.clone(), size, ..Done::default() };
        if let Err(error) = self.work(channel, &mut done).await {
            done.outcome.problems.push(Note::new(format!("{error:#}")));
            done.database_failure = (error.downcast().ok())
                .filter(|error: &Error| matches!(error.kind, Kind::Busy | Kind::Internal));
        }
        done
    }

    async fn work(self: Arc<Self>, channel: RawChannel, done: &mut Done) -> Result<()> {
        let ((sender, project), this) = (oneshot::channel(), self.clone());
        self.decoders.spawn(move || drop(sender.send(Project::new(channel, &this.library))));
        let Project { mut load, reordered, size, notes } =
            project.await.context("Decoding failed")??;
        load.is_confirmed = self.confirmed == Confirmed::Loss;
        (done.size, done.notes) = (Some(size), notes);
        for copy in reordered {
            self.library.keep_once(&copy, self.job.reordered(&copy, &mut done.outcome)).await?;
        }
        self.job.project(&load, &mut done.outcome).await?;
        if size.bytes == 0 && done.outcome.loaded == Some(Loaded::Updated) {
            done.notes.push(Note::new("The channel is no longer in the backup, and was emptied."));
        }
        Ok(())
    }
}

struct Tally<'a> {
    summary: Summary,
    report: &'a Report,
    database_failures: u32,
}

impl Tally<'_> {
    fn add(&mut self, done: Done) -> Result<()> {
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
}
