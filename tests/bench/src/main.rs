//! The benchmark. `tests/bench/run` builds what it measures, and `docs/benchmark.md` explains it.

mod actions;
mod baseline;
mod chart;
mod costs;
mod functions;
mod heaviest;
mod lesson;
mod migration;
mod nested;
mod prices;
mod report;
mod series;
mod side;
mod targets;
mod wire;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Parser, ValueEnum};
use report::{Figures, Section};
use tempfile::TempDir;

/// Measures, and prints the results as Markdown.
#[derive(Parser)]
struct Arguments {
    /// The parts to run. The default is all of them.
    parts: Vec<Part>,
    /// The folder of real datasets.
    #[arg(long, env = "DATABLOCK_SAMPLES")]
    samples: PathBuf,
    /// Also puts the results in this page.
    #[arg(long, value_name = "PAGE")]
    write: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Targets,
    Lesson,
    Actions,
    Heaviest,
    Nested,
    Functions,
    Migration,
    /// Needs `actions` and `migration` before it.
    Costs,
}

/// What every part has to work with.
pub struct Context {
    pub samples: PathBuf,
    /// The `datablock` command, from the same build.
    pub binary: PathBuf,
    pub scratch: TempDir,
    /// From the parts that have run.
    pub figures: Figures,
}

impl Context {
    pub fn sample(&self, name: &str) -> Result<String> {
        let path = self.samples.join(name);
        fs::read_to_string(&path).with_context(|| format!("Cannot read {}", path.display()))
    }
}

impl Part {
    async fn run(self, context: &Context) -> Result<Section> {
        match self {
            Self::Targets => targets::run(context).await,
            Self::Lesson => lesson::run(context).await,
            Self::Actions => actions::run(context).await,
            Self::Heaviest => heaviest::run(context).await,
            Self::Nested => nested::run(context).await,
            Self::Functions => functions::run(),
            Self::Migration => migration::run(context).await,
            Self::Costs => costs::run(context),
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { parts, samples, write } = Arguments::parse();
    let binary = std::env::current_exe()?.with_file_name("datablock");
    let mut context =
        Context { samples, binary, scratch: TempDir::new()?, figures: Figures::new() };
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        let name = part.to_possible_value().context("A part has no name")?.get_name().to_owned();
        let section = part.run(&context).await.with_context(|| format!("In the part {name}"))?;
        println!("## {name}\n{}", section.markdown);
        if let Some(page) = &write {
            fs::write(page, section.placed_in(&fs::read_to_string(page)?, &name)?)?;
            if let Some((path, svg)) = &section.image {
                fs::write(page.with_file_name(path), svg)?;
            }
        }
        context.figures.extend(section.figures);
    }
    Ok(())
}
