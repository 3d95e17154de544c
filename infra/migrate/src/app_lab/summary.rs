//! What a run did, or would do.

use std::fmt;

use anyhow::{Result, bail};
use datablock_store::loading::Estimate;
use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;

use super::job::{Job, Outcome};
use super::project::Size;
use crate::loader::Loaded;
use crate::prices;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub dry_run: bool,
    /// The library's tables.
    pub datasets: u64,
    pub channels: u64,
    pub tables: u64,
    pub records: u64,
    pub keys: u64,
    /// What these channels take in the source.
    pub bytes: u64,
    /// Copies of library and starter tables, which are stored as pins.
    pub deduplicated_tables: u64,
    pub deduplicated_bytes: u64,
    pub deduplicated_share: f64,

    pub created: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub verified: u64,
    pub switched: u64,
    /// Projects that were left as they are.
    pub refused: u64,
    /// Projects and datasets that could not be read or written, or that differ from the source.
    pub failed: u64,
    /// Lines in the report.
    pub reported: u64,

    pub write_units: f64,
    pub read_units: f64,
    pub dollars: f64,
    /// Only a dry run works this out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_bytes: Option<u64>,
    /// Why the run ended before its source did.
    pub stopped: Option<String>,
    /// The first refusal or failure. The report has them all.
    #[serde(skip)]
    pub(crate) first_problem: Option<String>,
}

impl Summary {
    pub(crate) fn of(job: &Job) -> Self {
        Self { dry_run: job.loader().is_none(), ..Self::default() }
    }

    /// An error unless every project is as the run was asked to leave it.
    pub fn check(&self) -> Result<()> {
        match (&self.stopped, &self.first_problem) {
            (Some(cause), _) => bail!("{cause}"),
            (_, Some(first)) => {
                bail!("{} refused and {} failed. The first was {first}", self.refused, self.failed)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn add_project(&mut self, size: Size) {
        self.channels += 1;
        self.tables += size.tables;
        self.records += size.records;
        self.keys += size.keys;
        self.bytes += size.bytes;
        self.deduplicated_tables += size.pinned_tables;
        self.deduplicated_bytes += size.pinned_bytes;
        self.deduplicated_share = self.deduplicated_bytes as f64 / self.bytes.max(1) as f64;
    }

    pub(crate) fn add_outcome(&mut self, channel: &str, outcome: &Outcome) {
        use Loaded::*;
        match outcome.loaded {
            Some(Created) => self.created += 1,
            Some(Updated) => self.updated += 1,
            Some(Unchanged) => self.unchanged += 1,
            Some(Refused(_)) => self.refused += 1,
            None => {}
        }
        self.verified += u64::from(outcome.is_verified);
        self.switched += u64::from(outcome.is_switched);
        if let Some(first) = outcome.problems.first() {
            self.failed += u64::from(!matches!(outcome.loaded, Some(Refused(_))));
            self.first_problem.get_or_insert_with(|| format!("{channel}: {}", first.problem));
        }
        if self.dry_run {
            let Estimate { write_units, stored_bytes } = outcome.estimate;
            *self.stored_bytes.get_or_insert(0) += stored_bytes;
            self.add_cost(write_units as f64, 0.0);
        }
    }

    pub(crate) fn add_cost(&mut self, write_units: f64, read_units: f64) {
        self.write_units += write_units;
        self.read_units += read_units;
        self.dollars = self.write_units * prices::WRITE_UNIT + self.read_units * prices::READ_UNIT;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |count: u64| HumanCount(count).to_string();
        let (shared, percent) = (self.deduplicated_bytes, 100.0 * self.deduplicated_share);
        let mut lines = vec![
            ("Datasets", count(self.datasets)),
            ("Channels", count(self.channels)),
            ("Tables", count(self.tables)),
            ("Records", count(self.records)),
            ("Keys", count(self.keys)),
            ("Bytes", DecimalBytes(self.bytes).to_string()),
            ("Deduplicated", format!("{}, {percent:.1}%", DecimalBytes(shared))),
        ];
        let outcomes = [
            ("Created", self.created),
            ("Updated", self.updated),
            ("Unchanged", self.unchanged),
            ("Verified", self.verified),
            ("Switched", self.switched),
            ("Refused", self.refused),
            ("Failed", self.failed),
            ("Reported", self.reported),
        ];
        lines.extend(outcomes.iter().filter(|it| it.1 > 0).map(|&(name, n)| (name, count(n))));
        lines.extend(self.stored_bytes.map(|bytes| ("Stored", DecimalBytes(bytes).to_string())));
        lines.push(("Write units", count(self.write_units as u64)));
        lines.push(("Dollars", format!("{:.2}", self.dollars)));
        let mut lines: Vec<_> = lines.iter().map(|(name, it)| format!("{name:<14}{it}")).collect();
        lines.extend(self.dry_run.then(|| "This was a dry run. Nothing was written.".to_owned()));
        f.write_str(&lines.join("\n"))
    }
}
