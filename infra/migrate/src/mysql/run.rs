//! One run: a task for each project, which reads it on one of a few connections and then loads it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use datablock_model::Channel;
use datablock_store::loading::{LedgerKey, SourceProject};
use datablock_store::project::Origin;
use futures::{StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;

use super::channels::Channels;
use super::library;
use super::server::{Identity, Server, cause, is_passing, patiently};
use super::snapshot::Snapshot;
use crate::app_lab::{Confirmed, Done, Job, Library, Project, Room, Shard, Summary, Worker};
use crate::progress::Progress;
use crate::report::Report;

/// How often a switched project is loaded again, when MySQL turns out to have had more writes.
const CATCH_UPS: usize = 3;

pub struct Migration {
    pub server: Server,
    pub channels: Channels,
    /// Only this one of them.
    pub channel: Option<Channel>,
    pub shard: Shard,
    pub starters: Option<PathBuf>,
    pub confirmed: Confirmed,
    /// Whether it may be another database than that of earlier runs.
    pub confirms_source: bool,
}

struct Run {
    server: Server,
    worker: Worker,
    room: Room,
}

impl Migration {
    /// Does the job for the library and each selected project. [`Summary::check`] says how it went.
    pub async fn run(self, job: Job, report: &Report) -> Result<Summary> {
        let (job, starters) =
            (job.of_live_source(), Library::read_starters(self.starters.as_deref())?);
        self.bind(&job).await?;
        let Self { server, channels: Channels(mut pairs), channel, shard, confirmed, .. } = self;
        pairs.retain(|_, it| {
            shard.includes(it.as_str()) && channel.as_ref().is_none_or(|only| only == it)
        });
        let prepared = patiently(|| library::prepare(&server, &job, &starters)).await?;
        let (worker, mut tally) = Worker::new(prepared, job, confirmed, report)?;

        let run = Arc::new(Run { server, worker, room: Room::new() });
        let (mut progress, mut stopped) = (Progress::of_projects(pairs.len() as u64)?, None);
        let tasks = pairs
            .into_iter()
            .map(|(number, channel)| tokio::spawn(run.clone().take(number, channel)));
        let mut tasks = stream::iter(tasks).buffer_unordered(Room::PROJECTS);
        while let Some(done) = tasks.next().await {
            match done? {
                Ok(done) => tally.add(done)?,
                Err(error) => {
                    stopped = Some(format!("Lost {}: {}", run.server.name(), cause(&error)));
                    break;
                }
            }
            progress.add(1);
        }
        if stopped.is_none() {
            run.server.close().await;
        }
        Ok(tally.finish(&run.worker.job, stopped))
    }

    /// Project numbers repeat from one database to the next, with other students' data under them.
    async fn bind(&self, job: &Job) -> Result<()> {
        let Some(loader) = job.loader() else { return Ok(()) };
        let (ledger, identity) = (loader.store().ledger(), &self.server.identity);
        match ledger.get::<Identity>(LedgerKey::of_mysql()).await? {
            Some(earlier) if !identity.follows(&earlier) && !self.confirms_source => {
                let which = match earlier.database == identity.database {
                    true => {
                        "another database of that name, whose manifest was made at another time"
                            .to_owned()
                    }
                    false => format!("the database {}", earlier.database),
                };
                bail!(
                    "Earlier runs read {which}. If {} is the right one, give --confirm-source.",
                    self.server.name()
                )
            }
            earlier if earlier.as_ref() == Some(identity) || job.writer().is_none() => Ok(()),
            _ => Ok(ledger.put(LedgerKey::of_mysql(), identity).await?),
        }
    }
}

impl Run {
    /// It fails only if the server is gone.
    async fn take(self: Arc<Self>, number: i32, channel: Channel) -> Result<Done> {
        let mut done = Done::new(channel.to_string(), 0);
        match self.work(number, &channel, &mut done).await {
            Err(error) if is_passing(&error) => return Err(error),
            Err(error) => done.fail(error),
            Ok(()) => {}
        }
        Ok(done)
    }

    /// After a switch it reads the project once more, since a write that came in between would be lost.
    async fn work(&self, number: i32, channel: &Channel, done: &mut Done) -> Result<()> {
        let mut loaded = None;
        for _ in 0..=CATCH_UPS {
            let (project, _place) = patiently(|| self.read(number, channel)).await?;
            let digest = project.load.source.digest();
            if loaded.replace(digest) == Some(digest) {
                return Ok(());
            }
            self.worker.work(project, done).await?;
            if !done.outcome.is_switched || !done.outcome.problems.is_empty() {
                return Ok(());
            }
        }
        bail!(
            "It is switched, and MySQL is still taking its writes. Pause those, and run --switch again \
             before it is used here."
        )
    }

    /// It keeps its connection until there is room, so that reading waits for writing.
    async fn read(
        &self,
        number: i32,
        channel: &Channel,
    ) -> Result<(Project, OwnedSemaphorePermit)> {
        let (mut snapshot, library) =
            (Snapshot::take(&self.server, number).await?, &self.worker.library);
        let keys = std::mem::take(&mut snapshot.keys);
        let bytes = keys.iter().map(|(key, value)| (key.len() + value.len()) as u64).sum();
        let source = SourceProject {
            as_of: Some(snapshot.taken_at),
            keys,
            ..SourceProject::empty(channel.clone(), Origin::Mysql)
        };
        let mut project = Project::new(source, bytes);
        while let Some(mut table) = snapshot.next_table().await? {
            table.pointer = table.pointer.map(|name| library.spelling(&name).to_owned());
            project.size.bytes += table.bytes;
            project.add(table, library)?;
        }
        snapshot.end().await?;
        project.notes.append(&mut snapshot.notes);
        let place = self.room.take(project.size.bytes).await?;
        Ok((project, place))
    }
}
