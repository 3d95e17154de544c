use anyhow::{Result, ensure};

use super::report::Output;
use super::target::{Purpose, Target};
use crate::engine;

/// Deletes expired undo points, abandoned staging and erased projects now.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock sweep --table datablock-production")]
pub(super) struct Sweep {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Sweep {
    pub(super) async fn run(self) -> Result<()> {
        let swept = self.target.open(Purpose::Change).await?.sweep().await?;
        if let Some(file) = self.target.database()? {
            engine::compact(&file).await?;
        }
        self.output.report(&swept, format_args!("Deleted {} items.", swept.items_deleted))?;
        ensure!(
            swept.failed == 0,
            "{} sweeps failed, and are left for the next run.",
            swept.failed
        );
        Ok(())
    }
}
