//! A request's deadline, for work that makes no database call and so would not notice it.

use std::time::Duration;

use tokio::time::Instant;

use crate::error::{Kind, Result};

#[derive(Debug, Clone, Copy)]
pub struct Deadline(pub Option<Instant>);

impl Deadline {
    pub const NONE: Self = Self(None);

    /// This deadline, or that long from now if that is sooner.
    pub fn within(self, limit: Duration) -> Self {
        let end = Instant::now() + limit;
        Self(Some(self.0.map_or(end, |deadline| deadline.min(end))))
    }

    /// The same as [`Deadline::check`] at some turns only, for a loop whose turns are quicker than
    /// reading the clock.
    pub(crate) fn check_at(self, turn: usize) -> Result<()> {
        if turn.is_multiple_of(256) { self.check() } else { Ok(()) }
    }

    /// A long loop calls this at each turn. Nothing may have been written yet.
    pub fn check(self) -> Result<()> {
        if self.0.is_some_and(|deadline| Instant::now() >= deadline) {
            let message = "This ran out of time, and nothing was changed. Ask for less at a time.";
            return Err(Kind::Busy.because(message));
        }
        Ok(())
    }
}
