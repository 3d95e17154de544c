use std::path::PathBuf;

use anyhow::Result;
use datablock_migrate::app_lab::Confirmed;
use datablock_migrate::mysql::{Channels, Migration, Server};
use datablock_model::Channel;

use super::app_lab::Options;

const EXAMPLES: &str = "\
Examples:
  datablock migrate mysql mysql://reader@replica/dashboard --channels channels.csv --dry-run
  datablock migrate mysql mysql://reader@replica/dashboard --channels channels.csv --table datablock-production
  datablock migrate mysql mysql://reader@primary/dashboard --channels channels.csv --channel ID --verify --switch";

/// Loads App Lab's projects and library from MySQL or MariaDB. Run it again to resume or catch up.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Mysql {
    /// mysql://USER@HOST:PORT/DATABASE. The password is in MYSQL_PWD, or after the user.
    url: String,
    /// The projects to take: CSV with the header project_id,channel_id.
    #[arg(long, value_name = "FILE", group = "listed")]
    channels: PathBuf,
    /// Take only this one of them.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Option<Channel>,
    /// Insist on TLS, and verify the server by this certificate authority.
    #[arg(long, value_name = "FILE")]
    ssl_ca: Option<PathBuf>,
    /// This is the right database, though earlier runs read another.
    #[arg(long)]
    confirm_source: bool,
    #[command(flatten)]
    options: Options,
}

impl Mysql {
    pub(super) async fn run(self) -> Result<()> {
        let Self { url, channels: path, channel, ssl_ca, confirm_source, options } = self;
        let (channels, confirmed) = (Channels::read(&path)?, options.confirmed());
        if let Some(channel) = &channel {
            channels.number_of(channel)?;
        }
        // Before the store is opened, so that the wrong database leaves nothing behind.
        let server = Server::connect(&url, ssl_ca.as_deref()).await?;
        if confirmed == Confirmed::Nothing {
            server.check_has_any(&channels).await?;
        }
        if options.switch && !options.dry_run {
            server.check_current().await?;
        }
        let migration = Migration {
            server,
            channels,
            channel,
            shard: options.shard.unwrap_or_default(),
            starters: options.starters.clone(),
            confirmed,
            confirms_source: confirm_source,
        };
        let report = options.report(ssl_ca.iter().chain([&path]))?;
        options.conclude(&migration.run(options.job().await?, &report).await?)
    }
}
