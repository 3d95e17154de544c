//! How far a run has come: a bar, or without a terminal, as in a batch job's log, a line now and then.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{
    DecimalBytes, HumanCount, HumanDuration, ProgressBar, ProgressFinish, ProgressStyle,
};

const LOG_EVERY: Duration = Duration::from_secs(30);
const FILE_BAR: &str =
    "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
const PIPE_BAR: &str = "{msg} {spinner} {decimal_bytes}, {decimal_bytes_per_sec}";
const PROJECTS_BAR: &str = "{msg} {wide_bar} {human_pos}/{human_len} projects, {eta} left";

pub(crate) struct Progress {
    bar: ProgressBar,
    amount: fn(u64) -> String,
    logged_at: Instant,
}

impl Progress {
    /// A pipe has no length.
    pub(crate) fn of_bytes(doing: &'static str, length: Option<u64>) -> Result<Self> {
        let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_message(doing);
        Self::new(bar, if length.is_some() { FILE_BAR } else { PIPE_BAR }, |it| {
            DecimalBytes(it).to_string()
        })
    }

    pub(crate) fn of_projects(count: u64) -> Result<Self> {
        let bar = ProgressBar::new(count).with_message("Migrating");
        Self::new(bar, PROJECTS_BAR, |it| format!("{} projects", HumanCount(it)))
    }

    fn new(bar: ProgressBar, template: &str, amount: fn(u64) -> String) -> Result<Self> {
        let bar = bar.with_style(ProgressStyle::with_template(template)?);
        Ok(Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            amount,
            logged_at: Instant::now(),
        })
    }

    pub(crate) fn add(&mut self, more: u64) {
        let bar = &self.bar;
        bar.inc(more);
        if self.logged_at.elapsed() >= LOG_EVERY && bar.is_hidden() {
            self.logged_at = Instant::now();
            let [done, speed] = [bar.position(), bar.per_sec() as u64].map(self.amount);
            let left = bar.length().map(|_| format!(", {} left", HumanDuration(bar.eta())));
            eprintln!("{}: {done}, {speed}/s{}", bar.message(), left.unwrap_or_default());
        }
    }
}
