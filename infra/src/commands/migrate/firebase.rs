use std::path::PathBuf;

use anyhow::Result;
use datablock_migrate::firebase::{Selection, Sources, migrate};
use datablock_model::Channel;

use super::app_lab::Options;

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
    /// Take only these channels, one id a line. Those that the backup lacks have no data.
    #[arg(long, value_name = "FILE", group = "listed")]
    channels: Option<PathBuf>,
    /// Take only this channel. If FILE is one channel's export, this says whose.
    #[arg(long, value_name = "ID", allow_hyphen_values = true, group = "listed")]
    channel: Option<Channel>,
    #[command(flatten)]
    options: Options,
}

impl Firebase {
    pub(super) async fn run(self) -> Result<()> {
        let listed = match &self.channels {
            Some(path) => Some(Selection::read_list(path)?),
            None => self.channel.as_ref().map(|channel| [channel.to_string()].into()),
        };
        let Self { file, library, channels, options, .. } = &self;
        let sources = Sources {
            export: file.clone(),
            library: library.clone(),
            starters: options.starters.clone(),
            selection: Selection { listed, shard: options.shard.unwrap_or_default() },
            confirmed: options.confirmed(),
        };
        let report = options.report(library.iter().chain(channels).chain([file]))?;
        options.conclude(&migrate(sources, options.job().await?, &report).await?)
    }
}
