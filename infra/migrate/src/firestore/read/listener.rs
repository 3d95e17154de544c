//! Keeping the mirror up to date by listening. Changes are committed to it only at the points where
//! Firestore says that they are consistent, together with the token from which to go on.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use firestore_proto::google::firestore::v1 as proto;
use proto::listen_response::ResponseType;
use proto::target::ResumeType;
use proto::target_change::TargetChangeType;
use tonic::Status;

use super::source::Source;
use super::stream::{CannotListen, Rejected, Stream};
use super::value::TypedDocument;
use crate::firestore::document::{DocumentPath, Time};
use crate::firestore::mirror::{Mirror, Part};
use crate::google::{Pauses, Transient};

/// In a burst, points are gathered for this long before they are written.
const GATHERING: Duration = Duration::from_millis(250);

pub(crate) struct Listener<'a> {
    source: &'a Source<'a>,
    mirror: &'a Mirror,
    targets: Vec<Target>,
    stream: Option<Stream<'a>>,
    round: i64,
    has_been_current: bool,
    was_reset: bool,
}

struct Target {
    part: Part,
    is_current: bool,
    /// Whether it must be asked for whole, since the mirror cannot be brought up to date otherwise.
    starts_afresh: bool,
    /// While Firestore is sending all of it, the round in which that began.
    is_whole_since: Option<i64>,
}

impl<'a> Listener<'a> {
    /// Listens until the mirror is current. Gives the cause instead if Firestore cannot be listened
    /// to. With `by_collection` there is a target for each known collection, which misses new ones.
    pub(crate) async fn start(
        source: &'a Source<'a>,
        mirror: &'a Mirror,
        by_collection: bool,
    ) -> Result<Result<Self, String>> {
        let parts: Vec<_> = match by_collection {
            true => mirror.collections()?.into_iter().map(|(id, _)| Part::Group(id)).collect(),
            false => mirror.selection.spans().into_iter().map(Part::Span).collect(),
        };
        if parts.is_empty() {
            return Ok(Err("The database has no collection to listen to.".to_owned()));
        }
        let target =
            |part| Target { part, is_current: false, starts_afresh: false, is_whole_since: None };
        let targets = parts.into_iter().map(target).collect();
        let (stream, has_been_current, was_reset) = (None, false, false);
        let mut listener =
            Self { source, mirror, targets, stream, round: 0, has_been_current, was_reset };
        match listener.advance().await {
            Ok(()) => Ok(Ok(listener)),
            Err(error) if error.is::<CannotListen>() || error.is::<Rejected>() => {
                Ok(Err(error.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    /// Waits until Firestore has something to say. It can be given up at any time.
    pub(crate) async fn ready(&mut self) {
        if let Some(stream) = &mut self.stream {
            stream.ready().await;
        }
    }

    /// Whether Firestore has sent some documents whole since this was last asked.
    pub(crate) fn take_reset(&mut self) -> bool {
        std::mem::take(&mut self.was_reset)
    }

    pub(crate) fn is_by_collection(&self) -> bool {
        self.targets.iter().any(|target| matches!(target.part, Part::Group(_)))
    }

    /// Takes the mirror to the next consistent point, and on to those that have already arrived.
    pub(crate) async fn advance(&mut self) -> Result<()> {
        let (mut pauses, began) = (Pauses::new(), Instant::now());
        loop {
            let Err(error) = self.next_point().await else {
                if began.elapsed() < GATHERING && self.stream.as_mut().is_some_and(Stream::is_ready)
                {
                    continue;
                }
                return Ok(());
            };
            self.stream = None;
            if error.is::<Rejected>() && self.targets.iter().any(|target| !target.starts_afresh) {
                // It may be the token or the read time that is too old.
                self.targets.iter_mut().for_each(|target| target.starts_afresh = true);
            } else if error.is::<CannotListen>() && self.has_been_current {
                pauses.wait_out(Transient(error.to_string()).into()).await?;
            } else {
                pauses.wait_out(error).await?;
            }
        }
    }

    async fn next_point(&mut self) -> Result<()> {
        let transaction = self.mirror.db.unchecked_transaction()?;
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.connect().await?,
        };
        let (time, token) = loop {
            match stream.next().await? {
                Some(ResponseType::TargetChange(change)) => {
                    if let Some(point) = self.change_targets(change, &stream).await? {
                        break point;
                    }
                }
                Some(ResponseType::DocumentChange(change)) => self.change_document(change)?,
                Some(ResponseType::DocumentDelete(it)) => self.delete(&it.document)?,
                Some(ResponseType::DocumentRemove(it)) => self.delete(&it.document)?,
                Some(ResponseType::Filter(filter)) => self.check_count(&filter)?,
                None => {}
            }
        };
        for target in &mut self.targets {
            if let Some(round) = target.is_whole_since.take() {
                self.mirror.sweep(&target.part, round)?;
                self.was_reset = true;
            }
            target.starts_afresh = false;
        }
        self.mirror.change_progress(|progress| {
            (progress.as_of, progress.token) = (progress.as_of.max(time), token);
            progress.round = self.round;
            progress.listens_by_collection = self.is_by_collection();
        })?;
        (self.stream, self.has_been_current) = (Some(stream), true);
        Ok(transaction.commit()?)
    }

    async fn connect(&mut self) -> Result<Stream<'a>> {
        let progress = self.mirror.progress()?;
        let has_token =
            !progress.token.is_empty() && progress.listens_by_collection == self.is_by_collection();
        let resume = match has_token {
            true => ResumeType::ResumeToken(progress.token),
            false => ResumeType::ReadTime(progress.as_of.into()),
        };
        self.round = progress.round + 1;
        for target in &mut self.targets {
            (target.is_current, target.is_whole_since) =
                (false, target.starts_afresh.then_some(self.round));
        }
        let targets =
            self.targets.iter().map(|it| (&it.part, (!it.starts_afresh).then(|| resume.clone())));
        let stream = Stream::open(self.source, targets).await?;
        if !has_token {
            // A scan that was resumed has documents from later. Firestore sends those again, but
            // would say nothing of one that has both come and gone since.
            self.mirror.delete_newer_than(progress.as_of)?;
        }
        Ok(stream)
    }

    /// Gives the time and the token, if this is a consistent point.
    async fn change_targets(
        &mut self,
        change: proto::TargetChange,
        stream: &Stream<'_>,
    ) -> Result<Option<(Time, Vec<u8>)>> {
        let kind = change.target_change_type();
        if kind == TargetChangeType::Remove {
            let cause = change.cause.map(|cause| Status::new(cause.code.into(), cause.message));
            return Err(stream
                .failure(&cause.unwrap_or_else(|| Status::aborted("it was removed")))
                .await);
        }
        self.round += i64::from(kind == TargetChangeType::Reset);
        let is_named = |id: &i32| change.target_ids.is_empty() || change.target_ids.contains(id);
        for (target, _) in self.targets.iter_mut().zip(1..).filter(|(_, id)| is_named(id)) {
            match kind {
                TargetChangeType::Current => target.is_current = true,
                TargetChangeType::Reset => {
                    (target.is_current, target.is_whole_since) = (false, Some(self.round))
                }
                _ => {}
            }
        }
        let is_point = change.target_ids.is_empty() && self.targets.iter().all(|it| it.is_current);
        Ok(change.read_time.filter(|_| is_point).map(|time| (time.into(), change.resume_token)))
    }

    fn change_document(&self, change: proto::DocumentChange) -> Result<()> {
        let document = change.document.context("Firestore sent a change with no document.")?;
        if change.target_ids.is_empty() {
            return self.delete(&document.name);
        }
        let document = TypedDocument::from(document).plain()?;
        self.source.bill(1, document.fields.as_ref().map_or(0, String::len));
        self.mirror.put(&document, self.round)?;
        self.mirror.mark_changed(&document.path)
    }

    /// No target has a filter, so a document leaves one only by being deleted.
    fn delete(&self, name: &str) -> Result<()> {
        self.mirror.delete(&DocumentPath::of_name(name)?)
    }

    /// After a gap, Firestore may say how many documents there are, and not which were deleted.
    fn check_count(&mut self, filter: &proto::ExistenceFilter) -> Result<()> {
        let mut named = self.targets.iter_mut().zip(1..).filter(|(_, id)| *id == filter.target_id);
        let Some((target, _)) = named.next() else { return Ok(()) };
        let count = self.mirror.count(&target.part, target.is_whole_since.unwrap_or(0))?;
        if count != i64::from(filter.count) {
            target.starts_afresh = true;
            bail!(Transient(format!(
                "Firestore has {} documents where {count} are known, so they are read again.",
                filter.count
            )));
        }
        Ok(())
    }
}
