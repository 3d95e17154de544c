//! A table of what was measured, beside its targets.

use crate::report::{Table, number};
use crate::stopwatch::{MOST_MEGABYTES, Timed};
use crate::targets::met;

pub(crate) struct Results(pub Table<4>);

impl Results {
    pub(crate) fn new() -> Self {
        Self(Table::new(["What", "Measured", "Target", "Met"]))
    }

    pub(crate) fn add(&mut self, what: &str, measured: String, target: &str, is_met: bool) {
        self.0.row([what.to_owned(), measured, target.to_owned(), met(is_met)]);
    }

    pub(crate) fn add_memory(&mut self, what: &str, Timed { megabytes, .. }: &Timed) {
        let target = format!("Under {MOST_MEGABYTES} MB");
        self.add(what, format!("{} MB", number(*megabytes)), &target, *megabytes < MOST_MEGABYTES);
    }
}
