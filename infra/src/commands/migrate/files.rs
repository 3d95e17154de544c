use anyhow::Result;
use datablock_downloads::Location;
use datablock_migrate::files::{Bucket, Migration};
use datablock_migrate::status::Kind;

use super::options::{Copying, Google};
use crate::commands::aws;

/// Copies a Cloud Storage bucket to S3, or what has changed in it since the last run.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  datablock migrate files gs://garden.appspot.com --to s3://garden-files"
)]
pub(crate) struct Files {
    /// The bucket, or a folder in it.
    #[arg(value_name = "gs://BUCKET")]
    from: Bucket,
    /// The bucket, or a folder in it, under which each file keeps its whole name.
    #[arg(long, value_name = "s3://BUCKET")]
    to: Location,
    #[command(flatten)]
    google: Google,
    #[command(flatten)]
    copying: Copying,
}

impl Files {
    pub(super) async fn run(self) -> Result<()> {
        let Self { from, to, google, copying } = self;
        let (client, aws) = (google.client(Bucket::endpoint()?)?, aws::patient_config().await?);
        let tracker = copying.tracker(Kind::Files, from.to_string(), to.to_string()).await?;
        let migration = Migration::new(client, from, &aws, to, tracker)?;
        copying.run(async |orphans, report| migration.run(orphans, report).await).await
    }
}
