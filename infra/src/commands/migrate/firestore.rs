use std::fmt::Write;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, ensure};
use datablock_migrate::firestore::{Confirmed, Database, Migration, Pass, Selection};
use datablock_migrate::loader::Loader;
use datablock_model::Channel;
use datablock_store::{Cache, Store};

use super::options::{Google, Links, Rehearsal};
use crate::commands::report::{Output, print};
use crate::commands::target::{Purpose, Target};
use crate::data_folder;

const NOTES_SHOWN: usize = 10;
/// A pass reads each column once, so a larger cache would only fill up.
const CACHE_MEGABYTES: u64 = 16;
const EXAMPLE: &str = "\
Example:
  gcloud auth application-default login
  datablock migrate firestore my-google-project --channel garden --watch";

/// Loads a Firestore database into a project, or applies what has changed since the last run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Firestore {
    /// A Google project's id, projects/PROJECT/databases/DATABASE, or the REST address that ends in
    /// /documents.
    database: Database,
    /// The project, which must be new or empty the first time.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Channel,
    /// Only these top-level collections, with all that lies under them. Commas separate them.
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    only: Vec<String>,
    /// Not these collections, at any depth, nor what lies under them.
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    skip: Vec<String>,
    /// Let the first pass delete most or all of the project's records.
    #[arg(long)]
    confirm_loss: bool,
    /// Make the project follow this database, in place of the one that it has followed.
    #[arg(long)]
    confirm_source: bool,
    /// Go on to listen for changes, until stopped.
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,
    /// Instead of listening, make passes with this pause. Firestore bills each for every document.
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, requires = "watch")]
    every: Option<Duration>,
    /// The most DynamoDB write units to use in a second.
    #[arg(long, value_name = "N")]
    max_write_units: Option<NonZeroU32>,
    #[command(flatten)]
    links: Links,
    #[command(flatten)]
    google: Google,
    #[command(flatten)]
    rehearsal: Rehearsal,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Firestore {
    pub(super) async fn run(self) -> Result<()> {
        let (client, is_dry_run) =
            (self.google.client(self.database.endpoint.clone())?, self.rehearsal.dry_run);
        if !is_dry_run {
            data_folder::create(self.target.folder()?)?;
        }
        let store =
            self.target.open(if is_dry_run { Purpose::Rehearse } else { Purpose::Add }).await?;
        let store = Store { cache: Cache::of_megabytes(CACHE_MEGABYTES), ..store };
        let ids = |ids: &[String]| ids.iter().filter(|id| !id.is_empty()).cloned().collect();
        let migration = Migration {
            client,
            database: self.database.clone(),
            selection: Selection::new(ids(&self.only), ids(&self.skip))?,
            links: self.links.homes(),
            loader: Loader::new(&store, self.max_write_units),
            channel: self.channel.clone(),
            is_dry_run,
            folder: self.target.folder()?.to_owned(),
            report: self.rehearsal.report().map(Into::into),
            notes_kept: if self.output.json { usize::MAX } else { NOTES_SHOWN },
        };
        let confirmed = Confirmed { loss: self.confirm_loss, source: self.confirm_source };
        if self.watch {
            return migration.watch(confirmed, self.every, &|pass| self.tell(pass)).await;
        }
        let pass = migration.pass(confirmed).await?;
        self.tell(&pass)?;
        ensure!(pass.left_out == 0, "{} documents were left out.", pass.left_out);
        Ok(())
    }

    fn tell(&self, pass: &Pass) -> Result<()> {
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
            dollars,
            as_of,
            ..
        } = pass;
        let counts = format!(
            "{created} created, {updated} updated, {deleted} deleted, {changed_here} changed here and left alone, {left_out} left out."
        );
        if pass.is_update {
            return Ok(format!("{as_of}: {counts}"));
        }
        let mut text = format!(
            "Read {documents} documents for {tables} tables, at a cost of {billed_reads} billed reads.\n"
        );
        match pass.dry_run {
            true => write!(
                text,
                "This dry run wrote nothing. A run would cost about ${dollars:.2}, and leave {counts}"
            )?,
            false => text += &counts,
        }
        pass.notes.iter().try_for_each(|note| write!(text, "\n  {note}"))?;
        match self.rehearsal.report().filter(|_| pass.reported > NOTES_SHOWN as u64) {
            Some(path) => {
                write!(text, "\n  All {} notes are in {}.", pass.reported, path.display())?
            }
            None if pass.reported > NOTES_SHOWN as u64 => {
                write!(text, "\n  Give --report FILE for all {} notes.", pass.reported)?
            }
            None => {}
        }
        if pass.old_links > 0 {
            write!(
                text,
                "\n{} documents link to files at Google. See --rewrite-links.",
                pass.old_links
            )?;
        }
        if let Some(time) = &pass.resumed_from {
            write!(text, "\nThis run went on from one of {time}, and has caught up.")?;
        }
        Ok(format!("{text}\n{}", pass.readers))
    }
}
