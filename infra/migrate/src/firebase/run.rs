//! One run: a thread that reads, and a task for each project, with only so many bytes between them.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::export::{self, Export, RawChannel};
use super::library::Inputs;
use super::sources::Sources;
use crate::app_lab::{Confirmed, Done, Job, Room, Summary, Worker};
use crate::input::{self, cannot_read};
use crate::report::Report;

/// Does the job for the library and each selected project. [`Summary::check`] says how it went.
pub async fn migrate(sources: Sources, job: Job, report: &Report) -> Result<Summary> {
    let (inputs, confirmed) = (Inputs::read(&sources, &job).await?, sources.confirmed);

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
        return Ok(Summary { stopped: Some(cause), ..Summary::of(&job) });
    }

    let (worker, mut tally) = Worker::new(inputs.prepare(&job).await?, job, confirmed, report)?;
    // Always the same threads, since the allocator keeps a heap for each one that it has seen.
    // Without a handler, a panic on one project would end the whole run.
    let decoders =
        ThreadPoolBuilder::new().num_threads(Room::cores()).panic_handler(drop).build()?;
    let (worker, decoders, room) = (Arc::new(worker), Arc::new(decoders), Room::new());
    let mut tasks = JoinSet::new();
    while let Some(Ok(channel)) = next {
        let (place, worker, decoders) =
            (room.take(channel.bytes).await?, worker.clone(), decoders.clone());
        tasks.spawn(async move {
            let (_place, mut done) = (place, Done::new(channel.id.clone(), channel.bytes));
            if let Err(error) = work(worker, &decoders, channel, &mut done).await {
                done.fail(error);
            }
            done
        });
        while let Some(done) = tasks.try_join_next() {
            tally.add(done?)?;
        }
        next = channels.recv().await;
    }
    while let Some(done) = tasks.join_next().await {
        tally.add(done?)?;
    }

    reading.join().map_err(|_| anyhow!("The thread that reads the export failed"))?;
    Ok(tally.finish(&worker.job, next.and_then(Result::err)))
}

async fn work(
    worker: Arc<Worker>,
    decoders: &ThreadPool,
    channel: RawChannel,
    done: &mut Done,
) -> Result<()> {
    let ((sender, project), shared) = (oneshot::channel(), worker.clone());
    decoders.spawn(move || drop(sender.send(channel.into_project(&shared.library))));
    worker.work(project.await.context("Decoding failed")??, done).await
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
