//! Reading every document into the mirror, in parallel ranges and at one read time.

use std::cell::Cell;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::StatusCode;

use super::queries::FIRST_PAGE_SIZE;
use super::source::Source;
use crate::firestore::document::{DocumentPath, Time};
use crate::firestore::mirror::{Mirror, Part};
use crate::firestore::selection::{Range, Span};
use crate::google::Refusal;

const PARALLEL_RANGES: usize = 8;
/// A smaller database is read as one range, since each further range costs a read.
const DOCUMENTS_BEFORE_SPLIT: u64 = 1_000;
/// With more top-level collections than this, each is one range.
const MAX_PARTITIONED: usize = 64;
/// These cut the ids that Firestore makes into even parts.
const FIRST_LETTERS: [char; 7] = ['8', 'G', 'O', 'V', 'd', 'l', 's'];

struct Scan<'a> {
    source: &'a Source<'a>,
    mirror: &'a Mirror,
    at: Time,
    counter: &'a ProgressBar,
    has_read: Cell<bool>,
}

impl Source<'_> {
    /// Reads all of it afresh, and says whether that was at one time.
    pub(crate) async fn scan(
        &self,
        mirror: &Mirror,
        began: impl Future<Output = Result<()>>,
    ) -> Result<bool> {
        let at = self.now().await?;
        if !mirror.selection.only.is_empty() {
            let present = self.top_collections().await?;
            let absent =
                Vec::from_iter(mirror.selection.only.iter().filter(|it| !present.contains(it)));
            ensure!(
                absent.is_empty(),
                "--only takes top-level collections. The database has {present:?}, and not {absent:?}."
            );
        }
        began.await?;
        mirror.change_progress(|progress| {
            progress.unread = mirror.selection.spans().iter().map(Span::range).collect();
            (progress.scanned_at, progress.as_of, progress.is_split) = (Some(at), at, false);
            progress.token.clear();
            progress.round += 1;
        })?;
        self.read_unread(mirror, at).await
    }

    /// Reads what an earlier run's scan did not get to.
    pub(crate) async fn finish_scan(&self, mirror: &Mirror) -> Result<()> {
        if !mirror.progress()?.unread.is_empty() {
            self.read_unread(mirror, self.now().await?).await?;
        }
        Ok(())
    }

    async fn read_unread(&self, mirror: &Mirror, first_time: Time) -> Result<bool> {
        let style =
            ProgressStyle::with_template("{spinner} Read {human_pos} documents in {elapsed}")?;
        let (counter, mut at) = (&ProgressBar::new_spinner().with_style(style), first_time);
        loop {
            let scan = Scan { source: self, mirror, at, counter, has_read: Cell::new(false) };
            let is_bad_request = |error| Refusal::status_of(error) == Some(StatusCode::BAD_REQUEST);
            match scan.run().await {
                // That is how Firestore refuses a read time once it is an hour old.
                Err(ref error) if is_bad_request(error) && scan.has_read.get() => {}
                outcome => break outcome?,
            }
            at = self.now().await?;
        }
        counter.finish_and_clear();
        let transaction = mirror.db.unchecked_transaction()?;
        let round = mirror.change_progress(|progress| progress.unread.clear())?.round;
        mirror.sweep(&Part::Span(Span { first: None, before: None }), round)?;
        transaction.commit()?;
        Ok(at == first_time)
    }
}

impl Scan<'_> {
    async fn run(&self) -> Result<()> {
        let mut progress = self.mirror.progress()?;
        if !progress.is_split {
            for (position, range) in progress.unread.into_iter().enumerate() {
                self.read(position, range, DOCUMENTS_BEFORE_SPLIT).await?;
            }
            if self.counter.position() < DOCUMENTS_BEFORE_SPLIT {
                return Ok(());
            }
            let points = self.split_points().await?;
            progress = self.mirror.change_progress(|progress| {
                let split = progress.unread.drain(..).flat_map(|range| range.split(&points));
                (progress.unread, progress.is_split) = (split.collect(), true);
            })?;
        }
        let ranges = stream::iter(progress.unread.into_iter().enumerate());
        let reads = ranges.map(|(position, range)| self.read(position, range, u64::MAX));
        reads.buffer_unordered(PARALLEL_RANGES).try_collect().await
    }

    /// Reads to the range's end, or until the scan has so many documents.
    async fn read(&self, position: usize, mut range: Range, enough: u64) -> Result<()> {
        let (mut size, round) = (FIRST_PAGE_SIZE, self.mirror.progress()?.round);
        while !range.is_read && self.counter.position() < enough {
            let page = self.source.page(&range, Some(self.at), &mut size).await?;
            self.has_read.set(true);
            self.counter.inc(page.documents.len() as u64);
            match page.documents.last() {
                Some(last) => range.pass(&last.path)?,
                None => range.is_read = true,
            }
            let transaction = self.mirror.db.unchecked_transaction()?;
            page.documents.iter().try_for_each(|document| self.mirror.put(document, round))?;
            self.mirror.change_progress(|progress| progress.unread[position] = range.clone())?;
            transaction.commit()?;
        }
        Ok(())
    }

    async fn split_points(&self) -> Result<Vec<DocumentPath>> {
        let mut collections = self.source.top_collections().await?;
        collections.retain(|id| self.mirror.selection.includes_top(id));
        let step = collections.len().div_ceil(MAX_PARTITIONED).max(1);
        let mut points = Vec::new();
        for id in collections.iter().step_by(step) {
            points.push(DocumentPath::start_of(id));
            if step == 1 {
                let guess = |_| FIRST_LETTERS.map(|it| DocumentPath(format!("{id}/{it}"))).into();
                // Emulators cannot partition, and any points will do.
                points.extend(
                    self.source.partition(id, 2 * PARALLEL_RANGES).await.unwrap_or_else(guess),
                );
            }
        }
        points.sort_by(|a, b| a.order().cmp(&b.order()));
        Ok(points)
    }
}
