//! A project's data, printed a few row groups at a time.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use datablock_files::csv;
use datablock_migrate::{mysql, project_file};
use datablock_model::{Deadline, Grid};
use datablock_store::project::{Party, Project, Rules};

use super::find::find_unerased;
use crate::commands::report::Output;
use crate::commands::target::{Purpose, Target};

const EXAMPLES: &str = "\
Examples:
  datablock project export demo > demo.json
  datablock project export demo --csv Pets > pets.csv
  datablock project export demo --mysql channels.csv | mysql dashboard";

/// Prints all of a project as JSON, which `project import` takes.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Export {
    /// The channel id, or its digest as the logs give it.
    #[arg(allow_hyphen_values = true)]
    id: String,
    /// Print only this table, as CSV.
    #[arg(long, value_name = "TABLE", conflicts_with = "json")]
    csv: Option<String>,
    /// Print SQL that replaces its rows in App Lab's MySQL tables. FILE is the channels file of
    /// `migrate mysql`, which has its project_id.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "csv"])]
    mysql: Option<PathBuf>,
    /// Print that even though it has rules, which MySQL would not enforce.
    #[arg(long, requires = "mysql")]
    drop_rules: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    _output: Output,
}

impl Export {
    pub(super) async fn run(self) -> Result<()> {
        // A reader that has had enough, such as `head`, is no error.
        let has_left = |it: &io::Error| it.kind() == ErrorKind::BrokenPipe;
        match self.write(&mut BufWriter::new(io::stdout())).await {
            Err(error) if error.downcast_ref().is_some_and(has_left) => Ok(()),
            written => written,
        }
    }

    async fn write(&self, out: &mut impl Write) -> Result<()> {
        let store = self.target.open(Purpose::Read).await?;
        let state = find_unerased(&store, &self.id).await?;
        let project = store.project_as_operator(state.channel.digest());
        match (&self.csv, &self.mysql) {
            (Some(table), _) => write_csv(out, &project, table).await?,
            (None, Some(channels)) => {
                // What is here of a project that was not switched is older than what it would replace.
                state.check_here()?;
                ensure!(
                    self.drop_rules || *state.rules() == Rules::all(Party::Anyone),
                    "The project has rules, and MySQL would let in anyone who knows its channel id. \
                     If that is right, give --drop-rules."
                );
                mysql::dump(out, &project.original().await?, &mysql::Channels::read(channels)?)
                    .await?
            }
            (None, None) => project_file::write(out, &project.original().await?).await?,
        }
        Ok(out.flush()?)
    }
}

async fn write_csv(out: &mut impl Write, project: &Project, name: &str) -> Result<()> {
    let table = project.table(name).open().await?;
    let mut batches = table.batches().await?;
    out.write_all(&csv::write(&Grid::empty(batches.columns()), table.limits, Deadline::NONE)?)?;
    while let Some(batch) = batches.next().await? {
        out.write_all(&csv::write_records(&batch, table.limits, Deadline::NONE)?)?;
    }
    Ok(())
}
