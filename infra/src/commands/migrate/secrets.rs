use anyhow::Result;
use datablock_migrate::secrets::{Migration, Prefix, Project};
use datablock_migrate::status::Kind;

use super::options::{Copying, Google};
use crate::commands::aws;

/// Copies a Google project's secrets to Parameter Store, or those that have changed since the last run.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock migrate secrets garden --to /garden/secrets")]
pub(crate) struct Secrets {
    /// The Google project's id. For regional secrets, projects/PROJECT/locations/REGION.
    project: Project,
    /// The path that the parameters' names start with.
    #[arg(long, value_name = "PREFIX")]
    to: Prefix,
    /// Secrets to leave where they are, separated by commas.
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    skip: Vec<String>,
    /// Put a secret of 4 to 8 KB in the advanced tier, which is billed monthly.
    #[arg(long)]
    advanced: bool,
    #[command(flatten)]
    google: Google,
    #[command(flatten)]
    copying: Copying,
}

impl Secrets {
    pub(super) async fn run(self) -> Result<()> {
        let Self { project: from, to, skip, advanced, google, copying } = self;
        let (client, aws) = (google.client(from.endpoint()?)?, aws::patient_config().await?);
        let tracker = copying.tracker(Kind::Secrets, from.to_string(), to.to_string()).await?;
        let skip = skip.into_iter().collect();
        let migration =
            Migration { client, from, aws, to, skip, may_be_advanced: advanced, tracker };
        copying.run(async |orphans, report| migration.run(orphans, report).await).await
    }
}
