use std::path::PathBuf;

use anyhow::{Result, ensure};
use datablock_downloads::Rewriter;
use datablock_migrate::report::Report;
use datablock_migrate::users::{Export, Migration, read_hash_config};
use datablock_sign_in::Pool;

use super::options::{Links, Rehearsal};
use crate::commands::aws;
use crate::commands::report::Output;
use crate::commands::target::{Purpose, Target};

const EXAMPLE: &str = "\
Example:
  firebase auth:export users.json --format=json
  datablock migrate users users.json --hash-config hash-config.txt --pool us-east-1_AbC123";

/// Loads Firebase's users, so that each can sign in to the Cognito pool with their old password.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Users {
    /// What `firebase auth:export` wrote, as JSON.
    file: PathBuf,
    /// The project's password hash parameters, as Firebase's console shows them or as JSON.
    #[arg(long, value_name = "FILE")]
    hash_config: PathBuf,
    /// The sign-in stack's pool, in which to make the users who have only Google sign-in.
    #[arg(long, value_name = "ID")]
    pool: Option<String>,
    /// Remove the waiting accounts that the file lacks, even if they are most of them.
    #[arg(long)]
    confirm_loss: bool,
    #[command(flatten)]
    links: Links,
    #[command(flatten)]
    rehearsal: Rehearsal,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Users {
    pub(super) async fn run(self) -> Result<()> {
        let config = read_hash_config(&self.hash_config)?;
        let export = Export::read(&self.file, &config, &Rewriter::new(self.links.homes()))?;
        let report = Report::beside(self.rehearsal.report(), [&self.file, &self.hash_config])?;
        let pool = match &self.pool {
            Some(id) => Some(Pool::new(&aws::patient_config().await?, id)),
            None => None,
        };
        let is_dry_run = self.rehearsal.dry_run;
        let store =
            self.target.open(if is_dry_run { Purpose::Rehearse } else { Purpose::Add }).await?;
        let summary = Migration { store, pool, confirms_loss: self.confirm_loss, is_dry_run }
            .run(export)
            .await?;
        summary.notes.iter().try_for_each(|note| report.add_alone(note))?;
        self.output.report(&summary, &summary)?;
        ensure!(summary.failed == 0, "{} users could not be settled in the pool.", summary.failed);
        Ok(())
    }
}
