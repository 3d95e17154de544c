use std::fmt::Write;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use datablock_migrate::firestore::{Client, Confirmed, Database, Migration, Pass, Token};
use datablock_migrate::loader::Loader;
use datablock_migrate::report::{Note, Report};
use datablock_model::Channel;

use super::report::{Output, print};
use super::target::{Purpose, Target};
use crate::data_folder;

/// A watch that only warned could fall behind for days, while it looked alive.
const MAX_FAILED_PASSES: u32 = 5;
const NOTES_SHOWN: usize = 10;
const EXAMPLE: &str = "\
Example:
  export FIRESTORE_ACCESS_TOKEN=$(gcloud auth print-access-token)
  datablock migrate firestore --channel garden \\
    'https://firestore.googleapis.com/v1/projects/garden/databases/(default)/documents'";

/// Loads a Firestore database into a project, or applies what has changed since the last run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct Firestore {
    /// The database's REST address, which ends in /documents.
    url: Database,
    /// The project, which must be new or empty the first time.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Channel,
    /// A file that holds the access token, in place of FIRESTORE_ACCESS_TOKEN. It may be renewed
    /// while the command runs.
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Let the first pass delete most or all of the project's records.
    #[arg(long)]
    confirm_loss: bool,
    /// Make the project follow this database, in place of the one that it has followed.
    #[arg(long)]
    confirm_source: bool,
    /// Repeat until stopped. Firestore bills every pass for every document.
    #[arg(long)]
    watch: bool,
    /// The pause between passes.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = humantime::parse_duration, requires = "watch")]
    every: Duration,
    /// Where to list what was left out, left alone or renamed, as JSON lines.
    #[arg(long, value_name = "FILE", default_value = "migration-report.jsonl")]
    report: PathBuf,
    /// The most DynamoDB write units to use in a second.
    #[arg(long, value_name = "N")]
    max_write_units: Option<NonZeroU32>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Firestore {
    pub(super) async fn run(self) -> Result<()> {
        let token = self.token_file.clone().map_or(Token::Environment, Token::File);
        data_folder::create(self.target.folder()?)?;
        let migration = Migration {
            client: Client::new(self.url.clone(), token)?,
            loader: Loader::new(&self.target.open(Purpose::Add).await?, self.max_write_units),
            channel: self.channel.clone(),
            journal_folder: self.target.folder()?.to_owned(),
        };
        let confirmed = Confirmed { loss: self.confirm_loss, source: self.confirm_source };
        let first = migration.pass(confirmed).await?;
        self.tell(&first)?;
        if !self.watch {
            ensure!(
                first.left_out == 0,
                "{} documents were left out. See {}.",
                first.left_out,
                self.report.display()
            );
            return Ok(());
        }
        let mut failures = 0;
        loop {
            tokio::time::sleep(self.every).await;
            let pass = migration.pass(Confirmed::default()).await;
            failures = if pass.is_ok() { 0 } else { failures + 1 };
            match pass {
                Ok(pass) => self.tell(&pass)?,
                Err(error) if failures == MAX_FAILED_PASSES => {
                    return Err(error.context(format!("{failures} passes in a row failed")));
                }
                Err(error) => {
                    eprintln!("warning: this pass failed, and the next will try again: {error:#}")
                }
            }
        }
    }

    fn tell(&self, pass: &Pass) -> Result<()> {
        let report = Report::create(Some(&self.report))?;
        pass.notes.iter().try_for_each(|note| report.add(self.channel.as_str(), note))?;
        match self.watch && self.output.json {
            true => print(serde_json::to_string(pass)?),
            false => self.output.report(pass, self.describe(pass)?),
        }
    }

    fn describe(&self, pass: &Pass) -> Result<String> {
        let Pass {
            documents,
            tables,
            created,
            updated,
            deleted,
            changed_here,
            left_out,
            billed_reads,
            ..
        } = pass;
        let mut text = format!(
            "Read {documents} documents for {tables} tables, at a cost of {billed_reads} billed reads.\n\
             {created} created, {updated} updated, {deleted} deleted, {changed_here} changed here and left alone, {left_out} left out."
        );
        for Note { table, key, problem, text: path } in pass.notes.iter().take(NOTES_SHOWN) {
            let place: Vec<_> = [table, key, path]
                .into_iter()
                .flatten()
                .map(|part| part.escape_debug().to_string())
                .collect();
            write!(text, "\n  {}: {problem}", place.join(", "))?;
        }
        if pass.notes.len() > NOTES_SHOWN {
            write!(text, "\n  All {} notes are in {}.", pass.notes.len(), self.report.display())?;
        }
        if let Some(time) = &pass.resumed_from {
            write!(
                text,
                "\nThis run resumed one from {time}. Run it again to take the changes since then."
            )?;
        }
        Ok(text)
    }
}
