//! Following a database until stopped: by listening, or failing that by passes.

use std::time::{Duration, Instant};

use anyhow::Result;
use datablock_model::time::DAY;

use super::pass::{Migration, Run};
use super::read::{Listener, Source};
use super::summary::Pass;
use super::write::{Confirmed, Superseded};

/// A watch that only warned could fall behind for days, while it looked alive.
const MAX_FAILURES: u32 = 5;
const AFTER_FAILURE: Duration = Duration::from_secs(2);
/// Between passes, where Firestore cannot be listened to.
const USUAL_PAUSE: Duration = Duration::from_secs(5 * 60);
/// How often `migrate status` hears from a listener.
const HEARTBEAT: Duration = Duration::from_secs(30);
/// Changes are summed up at most this often, since that counts every document.
const BETWEEN_SUMMARIES: Duration = Duration::from_secs(1);

/// It is given each summary.
pub type Observer<'a> = &'a dyn Fn(&Pass) -> Result<()>;

impl Migration {
    /// With `every`, it makes passes that far apart, and does not listen. It ends only with an error.
    pub async fn watch(
        &self,
        confirmed: Confirmed,
        every: Option<Duration>,
        tell: Observer<'_>,
    ) -> Result<()> {
        let (mirror, tracker) = (self.begin(confirmed).await?, self.tracker());
        let source = Source::new(&self.client, &self.database);
        let mut run = Run::new(self, &source, &mirror, &tracker, confirmed)?;
        // The first pass has no second try, since its failure is usually a mistake in the command.
        let mut failures = None;
        loop {
            let outcome = run.pass_and_listen(every, tell, &mut failures).await;
            let pause = match (tracker.watch(outcome).await, &mut failures) {
                (Ok(pause), _) => pause,
                (Err(error), None) => return Err(error),
                (Err(error), Some(failures)) => {
                    *failures += 1;
                    if *failures == MAX_FAILURES {
                        return Err(error.context(format!("{failures} passes in a row failed")));
                    }
                    eprintln!("warning: this pass failed, and the next will try again: {error:#}");
                    every.unwrap_or(AFTER_FAILURE * *failures)
                }
            };
            tokio::time::sleep(pause).await;
        }
    }
}

impl Run<'_> {
    /// Gives how long to wait before the next pass.
    async fn pass_and_listen(
        &mut self,
        every: Option<Duration>,
        tell: Observer<'_>,
        failures: &mut Option<u32>,
    ) -> Result<Duration> {
        let listener = self.pass(every.is_none()).await?;
        let pass = self.summary().await?;
        self.record(&pass, every.is_none() && listener.is_ok()).await?;
        tell(&pass)?;
        *failures = Some(0);
        let pause = match (every, listener) {
            (Some(every), _) => every,
            (None, Ok(listener)) => {
                self.listen(listener, pass, tell).await.map(|()| Duration::ZERO)?
            }
            (None, Err(cause)) => {
                eprintln!("warning: {cause}. So every document is read again in 5 minutes.");
                USUAL_PAUSE
            }
        };
        self.mirror.change_progress(|progress| progress.scanned_at = None)?;
        Ok(pause)
    }

    /// It returns when a scan is due, to look for collections that it does not listen to.
    async fn listen(
        &mut self,
        mut listener: Listener<'_>,
        mut pass: Pass,
        tell: Observer<'_>,
    ) -> Result<()> {
        let (mut told_at, mut has_news, mut needs_all) = (Instant::now(), false, false);
        let scanned_at = self.mirror.progress()?.scanned_at.unwrap_or_default().millis();
        listener.take_reset();
        while !listener.is_by_collection() || self.tracker.now() < scanned_at + DAY {
            let due = |has_news| told_at + if has_news { BETWEEN_SUMMARIES } else { HEARTBEAT };
            if tokio::time::timeout_at(due(has_news).into(), listener.ready()).await.is_ok() {
                listener.advance().await?;
                needs_all = match self.write_news(needs_all || listener.take_reset()).await {
                    // The listener will soon be as far on as that other run.
                    Err(error) if error.is::<Superseded>() => true,
                    written => written.map(|()| false)?,
                };
                has_news |= self.source.has_bill() || self.writer.written.records() > 0;
            }
            if due(has_news) <= Instant::now() {
                if std::mem::take(&mut has_news) {
                    pass = Pass { is_update: true, ..self.summary().await? };
                    tell(&pass)?;
                }
                if !needs_all {
                    self.record(&pass, true).await?;
                }
                told_at = Instant::now();
            }
        }
        Ok(())
    }

    async fn write_news(&mut self, needs_all: bool) -> Result<()> {
        if needs_all {
            return self.write_all().await;
        }
        // A database that was empty is followed from its first document on.
        match self.refresh_links().await? {
            (None, _) => self.write_all().await,
            (Some(_), _) => self.writer.write_changes().await,
        }
    }
}
