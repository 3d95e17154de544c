use anyhow::{Result, ensure};
use comfy_table::CellAlignment;
use datablock_store::audit;
use indicatif::HumanBytes;

use super::report;
use super::report::Output;
use super::target::{Purpose, Target};

/// Counts the items of each facet, and the bytes that sharing the library saves.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock stats --table datablock-production --json")]
pub(super) struct Stats {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Stats {
    pub(super) async fn run(self) -> Result<()> {
        let stats = self.target.open(Purpose::Read).await?.audit().stats().await?;
        self.output.report(&stats, describe(&stats))
    }
}

fn describe(stats: &audit::Stats) -> String {
    let row = |name: &str, tally: &audit::Tally| {
        [name.to_owned(), tally.items.to_string(), HumanBytes(tally.bytes).to_string()]
    };
    let facets = stats.facets.iter().map(|(name, tally)| row(name, tally));
    let header = ["facet", "items", "size"].map(str::to_owned);
    let mut table =
        report::table([header].into_iter().chain(facets).chain([row("total", &stats.total)]));
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!(
        "{}\n\n\
         Erased projects: {}\n\
         Undo points: {}\n\
         Tables that follow a dataset: {}\n\
         Tables edited over a dataset: {}\n\
         Saved by sharing: {}",
        table.trim_fmt(),
        stats.erased_projects,
        stats.undo_points,
        stats.following_tables,
        stats.pinned_tables,
        HumanBytes(stats.bytes_saved_by_sharing)
    )
}

/// Checks every count, block and checksum, and that nothing is orphaned. It writes nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock verify --table datablock-production")]
pub(super) struct Verify {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Verify {
    pub(super) async fn run(self) -> Result<()> {
        let verdict =
            datablock_library::audit::verify(&self.target.open(Purpose::Read).await?).await?;
        let audit::Verdict { items, projects, problems, changing } = &verdict;
        let mut lines: Vec<String> = problems.iter().map(ToString::to_string).collect();
        lines.extend(
            changing.iter().map(|id| {
                format!("project#{id}: It was being written to, and could not be judged.")
            }),
        );
        lines.push(format!("Items: {items}. Projects: {projects}. Problems: {}.", problems.len()));
        self.output.report(&verdict, lines.join("\n"))?;
        ensure!(problems.is_empty(), "The stored data is damaged. The report says where.");
        Ok(())
    }
}
