//! The options and the ending that `migrate firebase` and `migrate mysql` share.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use datablock_migrate::app_lab::{Confirmed, Job, Shard, Summary};
use datablock_migrate::loader::{Loader, Then};
use datablock_migrate::report::Report;

use crate::commands::report::Output;
use crate::commands::target::{Purpose, Target};
use crate::serve::demo;

/// The command that has these puts its ways of naming channels in the group `listed`.
#[derive(clap::Args)]
pub(super) struct Options {
    /// Lessons' starter tables to share as library tables are: JSON, {"name": [records]}.
    #[arg(long, value_name = "FILE")]
    pub starters: Option<PathBuf>,
    /// Take only part I of N of the channels, counting from 0.
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Put the projects on this backend. Stop their writes at the source first.
    #[arg(long)]
    pub switch: bool,
    /// The channels that you name have no data, so the source may hold none of them.
    #[arg(long, requires = "listed")]
    confirm_empty: bool,
    /// The source is right about the channels that you name, even if it is older than what they hold,
    /// or deletes most or all of that.
    #[arg(long, requires = "listed")]
    confirm_loss: bool,
    /// Write nothing, and report what loading would take.
    #[arg(long, conflicts_with = "verify")]
    pub dry_run: bool,
    /// Write nothing, and compare each project with the source. With --switch: load, compare, then switch.
    #[arg(long)]
    verify: bool,
    /// The most write units to use a second.
    #[arg(long, value_name = "N")]
    max_write_units: Option<NonZeroU32>,
    /// Where to list what was skipped, mended or refused [default: migration-report.jsonl]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub(super) fn confirmed(&self) -> Confirmed {
        match (self.confirm_loss, self.confirm_empty) {
            (true, _) => Confirmed::Loss,
            (false, true) => Confirmed::Empty,
            (false, false) => Confirmed::Nothing,
        }
    }

    pub(super) fn report<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Report> {
        Report::beside(self.report_path().as_deref(), inputs.into_iter().chain(&self.starters))
    }

    pub(super) fn conclude(&self, summary: &Summary) -> Result<()> {
        self.output.report(summary, summary)?;
        match self.report_path() {
            _ if summary.reported == 0 => {}
            Some(path) => {
                eprintln!("What was skipped, mended or refused is in {}.", path.display())
            }
            None => eprintln!("Add --report FILE to list what would be skipped or mended."),
        }
        summary.check()
    }

    pub(super) async fn job(&self) -> Result<Job> {
        if self.dry_run {
            return Ok(Job::DryRun);
        }
        let purpose = match (self.verify, self.switch) {
            (false, _) => Purpose::Add,
            (true, false) => Purpose::Read,
            (true, true) => Purpose::Change,
        };
        let mut loader = Loader::new(&self.target.open(purpose).await?, self.max_write_units);
        loader.samples = demo::digests()?.into();
        Ok(match (self.verify, self.switch) {
            (false, false) => Job::Load(loader, Then::Stay),
            (false, true) => Job::Load(loader, Then::Switch),
            (true, false) => Job::Verify(loader),
            (true, true) => Job::VerifyAndSwitch(loader),
        })
    }

    /// A dry run writes no file unless asked, and each shard has its own.
    fn report_path(&self) -> Option<PathBuf> {
        let shard = self.shard.map(|shard| format!("-{}", shard.index)).unwrap_or_default();
        let usual = (!self.dry_run).then(|| format!("migration-report{shard}.jsonl").into());
        self.report.clone().or(usual)
    }
}
