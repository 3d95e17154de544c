use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use datablock_model::time::{Millis, rfc3339};
use datablock_store::Overview;
use datablock_store::project::{Backend, ProjectState, Status};
use indicatif::{DecimalBytes, HumanCount};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::commands::report::{Output, table};
use crate::commands::target::{Purpose, Target};

const EXAMPLES: &str = "\
Examples:
  datablock project list --sort bytes --limit 20
  datablock project list --backend datablock --json";

/// Lists the projects, with their backends, sizes and last writes.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct List {
    /// Only those on datablock, firebase or mysql.
    #[arg(long, value_parser = word::<Backend>)]
    backend: Option<Backend>,
    /// Only those that are live, suspended or erased. The erased are left out otherwise.
    #[arg(long, value_parser = word::<Status>)]
    status: Option<Status>,
    /// Only those written to within this time, such as 7d.
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    written_within: Option<Duration>,
    /// Only those not written to for this long.
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    idle_for: Option<Duration>,
    /// The largest or the latest come first.
    #[arg(long, value_enum, default_value_t)]
    sort: Order,
    /// Only the first so many.
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Order {
    #[default]
    Channel,
    Rows,
    Bytes,
    LastWrite,
}

impl List {
    pub(super) async fn run(self) -> Result<()> {
        let store = self.target.open(Purpose::Read).await?;
        let is_wanted = |state: &ProjectState| {
            self.backend.is_none_or(|backend| state.backend == backend)
                && self
                    .status
                    .map_or(state.status != Status::Erased, |status| state.status == status)
        };
        let mut projects = store.fleet(is_wanted).await?;
        let damaged = projects
            .iter()
            .filter_map(|it| Some(format!("{}: {}", it.channel, it.problem.as_ref()?)));
        let damaged = Vec::from_iter(damaged);
        let ago = |time: Duration| store.now().saturating_sub(time.as_millis() as Millis);
        let (since, until) =
            (self.written_within.map_or(0, ago), self.idle_for.map_or(Millis::MAX, ago));
        projects.retain(|project| (since..until).contains(&project.last_write));
        projects.sort_by(|a, b| self.sort.key(a).cmp(&self.sort.key(b)));
        projects.truncate(self.limit.unwrap_or(usize::MAX));
        match self.output.json {
            true => self.output.report(&Vec::from_iter(projects.iter().map(as_json)), "")?,
            false => self.output.report(&(), describe(&projects))?,
        }
        ensure!(damaged.is_empty(), "Some figures are incomplete.\n{}", damaged.join("\n"));
        Ok(())
    }
}

impl Order {
    fn key(self, project: &Overview) -> (Reverse<u64>, &str) {
        let figure = match self {
            Self::Channel => 0,
            Self::Rows => project.rows,
            Self::Bytes => project.bytes,
            Self::LastWrite => project.last_write,
        };
        (Reverse(figure), project.channel.as_str())
    }
}

fn as_json(project: &Overview) -> Value {
    let Overview { channel, backend, status, tables, keys, rows, bytes, last_write, .. } = project;
    json!({
        "channel": channel, "backend": backend, "status": status, "tables": tables, "keys": keys,
        "rows": rows, "bytes": bytes, "last_write": rfc3339(*last_write),
    })
}

fn describe(projects: &[Overview]) -> String {
    let headings =
        ["Channel", "Backend", "Status", "Tables", "Keys", "Rows", "Bytes", "Last write"];
    let row = |it: &Overview| {
        let [backend, status] =
            [format!("{:?}", it.backend), format!("{:?}", it.status)].map(|it| it.to_lowercase());
        let [tables, keys, rows] =
            [it.tables, it.keys, it.rows].map(|it| HumanCount(it).to_string());
        let (bytes, written) = (DecimalBytes(it.bytes).to_string(), rfc3339(it.last_write));
        [it.channel.to_string(), backend, status, tables, keys, rows, bytes, written]
    };
    table([headings.map(str::to_owned)].into_iter().chain(projects.iter().map(row))).trim_fmt()
}

/// A value by the name that it has in JSON.
fn word<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.to_lowercase().into())
}
