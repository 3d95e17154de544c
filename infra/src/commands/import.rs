use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use datablock_files::nested::Batch;
use datablock_files::{csv, text};
use datablock_model::{Channel, Grid};
use datablock_store::project::Project;
use serde_json::json;

use super::report::Output;
use super::target::{Purpose, Target};

const EXAMPLES: &str = "\
Examples:
  datablock import pets.csv --channel demo --name Pets
  datablock import authors.json --channel demo";

/// Replaces a table with a CSV file, or appends the nested records of a .json file to their tables.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Import {
    file: PathBuf,
    /// The project, which is registered as private if it is new.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Channel,
    /// The table of a CSV file or a JSON list. It is named after the file unless given.
    #[arg(long, value_name = "TABLE")]
    name: Option<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Import {
    pub(super) async fn run(self) -> Result<()> {
        let stem = || self.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = self.name.clone().unwrap_or_else(stem);
        match self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
            true => self.import_json(&name).await,
            false => self.import_csv(&name).await,
        }
    }

    async fn import_csv(&self, name: &str) -> Result<()> {
        let grid = read_csv(&self.file)?;
        self.project().await?.table(name).import(&grid).await?;
        let report = json!({"table_name": name, "records": grid.rows()});
        self.output.report(&report, format_args!("Imported {} records into {name:?}.", grid.rows()))
    }

    async fn import_json(&self, name: &str) -> Result<()> {
        let cannot_read = || format!("Cannot read {}", self.file.display());
        let bytes = std::fs::read(&self.file).with_context(cannot_read)?;
        let text = text::decode(&bytes).with_context(cannot_read)?;
        let batch = Batch::read_file(&text, name).with_context(cannot_read)?;
        let ids = self.project().await?.tables().import_nested(&batch).await?;
        if self.name.is_some() && !ids.is_empty() && !ids.contains_key(name) {
            eprintln!("warning: --name was not used, since the file names its own tables.");
        }
        let lines =
            ids.iter().map(|(name, ids)| format!("Imported {} records into {name:?}.", ids.len()));
        let lines = lines.collect::<Vec<_>>().join("\n");
        self.output.report(&ids, if ids.is_empty() { "The file holds no records." } else { &lines })
    }

    async fn project(&self) -> Result<Project> {
        let store = self.target.open(Purpose::Add).await?;
        if store.projects().state(self.channel.digest()).await?.is_none() {
            store.projects().register_private(&self.channel).await?;
            eprintln!(
                "The project {} is new, and private until set_access opens it.",
                self.channel
            );
        }
        Ok(store.project(&self.channel))
    }
}

/// Reads a CSV file, and says on standard error what may surprise.
fn read_csv(file: &Path) -> Result<Grid> {
    let read = || anyhow::Ok(csv::read_with_warnings(&std::fs::read(file)?)?);
    let (grid, warnings) = read().with_context(|| format!("Cannot read {}", file.display()))?;
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    Ok(grid)
}
