//! When a dataset is due for a check, and when it calls for an operator.

use datablock_model::quoted;
use datablock_model::time::{DAY, MINUTE, Millis, rfc3339};

use super::dataset_state::{DatasetState, Summary};
use super::status::Trouble;
use crate::source::Source;

/// A dataset may be half a period late, and at least this, before it is overdue.
const MIN_GRACE: Millis = 30 * MINUTE;

const REMIND_AFTER: Millis = DAY;

impl DatasetState {
    /// The source, unless the dataset is retired.
    pub(crate) fn active_source(&self) -> Option<&Source> {
        self.status.source.as_ref().filter(|_| !self.is_retired())
    }

    pub(crate) fn next_check_at(&self) -> Option<Millis> {
        self.active_source().filter(|source| !source.is_pushed()).map(|_| self.status.next_check_at)
    }

    pub(crate) fn is_due(&self) -> bool {
        self.next_check_at().is_some_and(|at| at <= self.now)
    }

    pub(crate) fn is_overdue(&self) -> bool {
        let Some(source) = self.active_source() else { return false };
        let (every, status) = (source.every.0, &self.status);
        let deadline =
            status.confirmed_at.unwrap_or(status.live_since) + every + MIN_GRACE.max(every / 2);
        let stale_at = source.stale_after.zip(self.dataset.as_ref());
        self.now > deadline
            || stale_at.is_some_and(|(age, dataset)| self.now > dataset.as_of + age.0)
    }

    /// The last time at which what is here was known to be the latest.
    pub fn fresh_at(&self) -> Option<Millis> {
        self.dataset.as_ref().map(|dataset| dataset.as_of).max(self.status.confirmed_at)
    }

    pub(crate) fn troubles(&self) -> Vec<Trouble> {
        let signs = [
            (Trouble::Failed, self.status.failures > 0),
            (Trouble::Overdue, self.is_overdue()),
            (Trouble::Waiting, self.status.draft.is_some()),
        ];
        let holding = signs.into_iter().filter(|(_, holds)| *holds && !self.is_retired());
        holding.map(|(trouble, _)| trouble).collect()
    }

    /// Whether it has a trouble that is new to the operators, or of which they need reminding.
    pub fn has_news(&self) -> bool {
        let is_forgotten = self.now >= self.status.told_at + REMIND_AFTER;
        self.troubles().iter().any(|trouble| is_forgotten || !self.status.told.contains(trouble))
    }

    /// A sentence for each of a dataset's troubles.
    pub fn describe_troubles(&self) -> Vec<String> {
        let Summary { name, changed_at, draft, last_check, failures, .. } = self.summary();
        let name = quoted(&name);
        let error = last_check.and_then(|check| check.error).unwrap_or_default();
        let reason = draft.map(|draft| draft.reason).unwrap_or_default();
        let sentence = |trouble| match (trouble, changed_at) {
            (Trouble::Failed, _) if failures == 1 => {
                format!("{name} failed its last check. {error}")
            }
            (Trouble::Failed, _) => format!("{name} failed its last {failures} checks. {error}"),
            (Trouble::Overdue, Some(at)) => {
                format!("{name} is overdue. Its rows date from {}.", rfc3339(at))
            }
            (Trouble::Overdue, None) => format!("{name} is overdue, and has no rows yet."),
            (Trouble::Waiting, _) => format!("{name} has a draft that waits for review. {reason}"),
        };
        self.troubles().into_iter().map(sentence).collect()
    }
}
