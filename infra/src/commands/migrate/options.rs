//! The options that several migrations take.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use datablock_migrate::google::{Client, Endpoint};
use datablock_migrate::status::{Kind, Tracker};
use datablock_migrate::tally::{Orphans, Tally};
use url::Url;

use crate::commands::report::{Output, print};
use crate::commands::target::{Purpose, Target};

#[derive(clap::Args)]
pub(super) struct Google {
    /// A file that holds an access token, in place of Google's usual credentials. It may be renewed
    /// while the command runs.
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Links {
    /// Point the download links of this Firebase bucket at the host that now serves its files.
    #[arg(long, value_name = "BUCKET=URL", value_parser = new_home)]
    rewrite_links: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub(super) struct Rehearsal {
    /// Say what it would do, and write nothing.
    #[arg(long)]
    pub dry_run: bool,
    /// Where to list what was left out or left alone, as JSON lines [default: migration-report.jsonl]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

/// For the files and the secrets.
#[derive(clap::Args)]
pub(super) struct Copying {
    /// Delete the copies whose originals are gone.
    #[arg(long)]
    delete: bool,
    /// Even if they are most of the copies.
    #[arg(long, requires = "delete")]
    confirm_loss: bool,
    /// Repeat with this pause, until stopped.
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, conflicts_with_all = ["dry_run", "confirm_loss"])]
    every: Option<Duration>,
    #[command(flatten)]
    rehearsal: Rehearsal,
    #[command(
        flatten,
        next_help_heading = "The store in which `migrate status` finds the outcome"
    )]
    target: Target,
    #[command(flatten, next_help_heading = None)]
    output: Output,
}

impl Google {
    pub(super) fn client(&self, endpoint: Endpoint) -> Result<Client> {
        Client::new(endpoint, self.token_file.clone())
    }
}

impl Links {
    pub(super) fn homes(&self) -> BTreeMap<String, String> {
        self.rewrite_links.iter().cloned().collect()
    }
}

impl Rehearsal {
    /// A dry run writes no file unless asked.
    pub(super) fn report(&self) -> Option<&Path> {
        self.report.as_deref().or((!self.dry_run).then_some(Path::new("migration-report.jsonl")))
    }
}

impl Copying {
    /// A schedule that only warned could fall behind for days, while it looked alive.
    const MAX_FAILURES: u32 = 5;

    pub(super) async fn tracker(
        &self,
        kind: Kind,
        from: String,
        to: String,
    ) -> Result<Option<Tracker>> {
        if self.rehearsal.dry_run {
            return Ok(None);
        }
        Ok(Some(Tracker::new(&self.target.open(Purpose::Note).await?, kind, from, to)))
    }

    pub(super) async fn run(
        &self,
        round: impl AsyncFn(Orphans, Option<&Path>) -> Result<Tally>,
    ) -> Result<()> {
        let orphans = match (self.delete, self.confirm_loss) {
            (false, _) => Orphans::Keep,
            (true, false) => Orphans::Delete,
            (true, true) => Orphans::DeleteAll,
        };
        let first = round(orphans, self.rehearsal.report()).await?;
        self.tell(&first)?;
        let mut failures = 0;
        while let Some(pause) = self.every {
            tokio::time::sleep(pause).await;
            let outcome = round(orphans, self.rehearsal.report()).await;
            failures = if outcome.is_ok() { 0 } else { failures + 1 };
            match outcome {
                Ok(tally) => self.tell(&tally)?,
                Err(error) if failures == Self::MAX_FAILURES => {
                    return Err(error.context(format!("{failures} rounds in a row failed")));
                }
                Err(error) => {
                    eprintln!("warning: this round failed, and the next will try again: {error:#}")
                }
            }
        }
        ensure!(first.left_out == 0, "{} were left out.", first.left_out);
        Ok(())
    }

    fn tell(&self, tally: &Tally) -> Result<()> {
        match self.every.is_some() && self.output.json {
            true => print(serde_json::to_string(tally)?),
            false => self.output.report(tally, tally),
        }
    }
}

fn new_home(text: &str) -> Result<(String, String)> {
    let form = "it must be like my-app.appspot.com=https://files.example.org";
    let (bucket, url) = text.split_once('=').context(form)?;
    let (bucket, url) =
        (bucket.trim_start_matches("gs://").trim_end_matches('/'), Url::parse(url).context(form)?);
    let is_plain =
        matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none();
    ensure!(
        is_plain && !url.as_str().contains('"') && !bucket.is_empty() && !bucket.contains('/'),
        form
    );
    Ok((bucket.to_owned(), url.as_str().trim_end_matches('/').to_owned()))
}
