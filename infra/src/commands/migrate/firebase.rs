use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use datablock_migrate::firebase::{Confirmed, Job, Selection, Shard, Sources, migrate};
use datablock_migrate::loader::{Loader, Then};
use datablock_migrate::report::Report;
use datablock_model::Channel;

use crate::commands::report::Output;
use crate::commands::target::{Purpose, Target};

const EXAMPLES: &str = "\
Examples:
  datablock migrate firebase backup.json.gz --library shared.json.gz --dry-run
  datablock migrate firebase backup.json.gz --library shared.json.gz --table datablock-production
  datablock migrate firebase channel.json --channel ID --verify --switch";

/// Loads a Realtime Database backup, or one channel's export. Run it again to resume or catch up.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Firebase {
    /// JSON, plain or gzipped. `-` is standard input.
    file: PathBuf,
    /// The library's export, if FILE does not hold it or is a pipe.
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Lessons' starter tables to share as library tables are: JSON, {"name": [records]}.
    #[arg(long, value_name = "FILE")]
    starters: Option<PathBuf>,
    /// Take only these channels, one id a line. Those that the backup lacks have no data.
    #[arg(long, value_name = "FILE", group = "listed")]
    channels: Option<PathBuf>,
    /// Take only this channel. If FILE is one channel's export, this says whose.
    #[arg(long, value_name = "ID", allow_hyphen_values = true, group = "listed")]
    channel: Option<Channel>,
    /// Take only part I of N of the channels, counting from 0.
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Put the projects on this backend. Freeze Firebase's writes first.
    #[arg(long)]
    switch: bool,
    /// The channels that you name have no data in Firebase, so FILE may hold none of them.
    #[arg(long, requires = "listed")]
    confirm_empty: bool,
    /// FILE is right about the channels that you name, even if it is older than what they hold, or
    /// deletes most or all of that.
    #[arg(long, requires = "listed")]
    confirm_loss: bool,
    /// Write nothing, and report what loading would take.
    #[arg(long, conflicts_with = "verify")]
    dry_run: bool,
    /// Write nothing, and compare each project with FILE. With --switch: load, compare, then switch.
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

impl Firebase {
    pub(super) async fn run(self) -> Result<()> {
        let listed = match &self.channels {
            Some(path) => Some(Selection::read_list(path)?),
            None => self.channel.as_ref().map(|channel| [channel.to_string()].into()),
        };
        let sources = Sources {
            export: self.file.clone(),
            library: self.library.clone(),
            starters: self.starters.clone(),
            selection: Selection { listed, shard: self.shard.unwrap_or_default() },
            confirmed: match (self.confirm_loss, self.confirm_empty) {
                (true, _) => Confirmed::Loss,
                (false, true) => Confirmed::Empty,
                (false, false) => Confirmed::Nothing,
            },
        };
        let path = self.report_path();
        let inputs = [&self.library, &self.starters, &self.channels].into_iter().flatten();
        let report = Report::beside(path.as_deref(), inputs.chain([&self.file]))?;
        let summary = migrate(sources, self.job().await?, &report).await?;
        self.output.report(&summary, &summary)?;
        match path {
            _ if summary.reported == 0 => {}
            Some(path) => {
                eprintln!("What was skipped, mended or refused is in {}.", path.display())
            }
            None => eprintln!("Add --report FILE to list what would be skipped or mended."),
        }
        summary.check()
    }

    async fn job(&self) -> Result<Job> {
        if self.dry_run {
            return Ok(Job::DryRun);
        }
        let purpose = match (self.verify, self.switch) {
            (false, _) => Purpose::Add,
            (true, false) => Purpose::Read,
            (true, true) => Purpose::Change,
        };
        let loader = Loader::new(&self.target.open(purpose).await?, self.max_write_units);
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
