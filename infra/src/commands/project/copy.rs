//! Making a project from another, or from an export.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use datablock_migrate::project_file::ProjectFile;
use datablock_model::{Channel, Error, Kind};
use datablock_store::Store;
use datablock_store::copy::IfInUse;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::find::find_unerased;
use crate::commands::report::Output;
use crate::commands::target::{Purpose, Target};
use crate::data_folder;

const COPY_EXAMPLES: &str = "\
Examples:
  datablock project copy template ada,bo,cy
  datablock project copy demo demo --from-table restored --table datablock-production --replace";

/// Copies a project, with its ids, library pointers, rules and limits.
#[derive(clap::Args)]
#[command(after_help = COPY_EXAMPLES)]
pub(crate) struct CopyProject {
    /// The channel id, or its digest.
    #[arg(allow_hyphen_values = true)]
    from: String,
    /// The copy's channel id. For several copies, separate them by commas.
    #[arg(allow_hyphen_values = true, required = true, num_args = 1, value_delimiter = ',', action = clap::ArgAction::Set)]
    to: Vec<Channel>,
    /// Read it from this DynamoDB table, such as one that was restored.
    #[arg(long, value_name = "NAME")]
    from_table: Option<String>,
    /// Read it from this data folder, or from a file that `backup` wrote.
    #[arg(long, value_name = "PATH", conflicts_with = "from_table")]
    from_data: Option<PathBuf>,
    #[command(flatten)]
    destination: Destination,
}

/// Makes a project from what `project export` printed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock project import demo.json --channel demo2")]
pub(crate) struct ImportProject {
    /// Plain or gzipped. `-` is standard input.
    file: PathBuf,
    /// The project to make.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Channel,
    #[command(flatten)]
    destination: Destination,
}

#[derive(clap::Args)]
struct Destination {
    /// If the project holds data, replace that and its rules. The data becomes an undo point.
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl CopyProject {
    pub(super) async fn run(self) -> Result<()> {
        let Destination { target, output, .. } = &self.destination;
        let (other, _scratch) = self.other_store().await?;
        let store =
            target.open(if other.is_some() { Purpose::Add } else { Purpose::Change }).await?;
        let source = other.as_ref().unwrap_or(&store);
        let state = find_unerased(source, &self.from).await?;
        state.check_here().with_context(|| format!("Cannot copy {}", state.channel))?;
        let original = source.project_as_operator(state.channel.digest()).original().await?;
        let (mut reports, mut lines, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for channel in &self.to {
            let copied = original.copy_to(&store, channel, self.destination.if_in_use()).await;
            match conclude(&store, channel, copied.map_err(Into::into)).await {
                Ok((report, line)) => {
                    reports.push(report);
                    lines.push(line);
                }
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        if !reports.is_empty() {
            output.report(&reports, lines.join("\n"))?;
        }
        if failures.is_empty() { Ok(()) } else { Err(anyhow!(failures.join("\n"))) }
    }

    /// Opening a store writes to its file, so a backup is read from a copy in a temporary folder.
    async fn other_store(&self) -> Result<(Option<Store>, Option<TempDir>)> {
        let (mut data, mut scratch) = (self.from_data.clone(), None);
        if let Some(backup) = data.as_ref().filter(|path| path.is_file()) {
            let folder = scratch.insert(TempDir::new()?).path();
            let mut copy = fs::File::create(data_folder::database(folder)?)?;
            fs::File::open(backup)
                .and_then(|mut file| std::io::copy(&mut file, &mut copy))
                .with_context(|| format!("Cannot read {}", backup.display()))?;
            data = Some(folder.to_owned());
        }
        match Target::named(data, self.from_table.clone()) {
            Some(target) => Ok((Some(target.open(Purpose::Read).await?), scratch)),
            None => Ok((None, None)),
        }
    }
}

impl ImportProject {
    pub(super) async fn run(self) -> Result<()> {
        let Self { file, channel, destination } = self;
        let file = ProjectFile::read(&file)?;
        let store = destination.target.open(Purpose::Add).await?;
        let imported = file.import(&store, &channel, destination.if_in_use()).await;
        let (report, line) = conclude(&store, &channel, imported).await?;
        destination.output.report(&report, line)
    }
}

impl Destination {
    fn if_in_use(&self) -> IfInUse {
        if self.replace { IfInUse::Replace } else { IfInUse::Refuse }
    }
}

/// `outcome` has the tables that no longer follow a dataset. Gives a report, as JSON and in words.
async fn conclude(
    store: &Store,
    channel: &Channel,
    outcome: Result<Vec<String>>,
) -> Result<(Value, String)> {
    let unfollowed =
        outcome.map_err(|error| match error.downcast_ref::<Error>().map(|it| it.kind) {
            Some(Kind::ProjectNotEmpty) => {
                anyhow!("The project {channel} holds data. To replace that, give --replace.")
            }
            _ => error.context(format!("Cannot write the project {channel}")),
        })?;
    for name in &unfollowed {
        eprintln!(
            "warning: This library lacks the dataset that {name:?} followed, so it holds those rows itself."
        );
    }
    let state = store.project_as_operator(channel.digest()).state().await?;
    let (tables, keys) = (state.table_count, state.key_count);
    let report =
        json!({"channel": channel, "tables": tables, "keys": keys, "unfollowed": unfollowed});
    Ok((report, format!("The project {channel} now has {tables} tables and {keys} keys.")))
}
