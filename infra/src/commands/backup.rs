use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::report::Output;
use super::target::Target;
use crate::engine;

/// Copies the embedded store into one file, as it was at one moment. A server may be running on it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock backup monday.sqlite --data .datablock")]
pub(super) struct Backup {
    /// It must not exist yet.
    file: PathBuf,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Backup {
    pub(super) async fn run(self) -> Result<()> {
        let (file, name) = (path::absolute(&self.file)?, self.file.display());
        let database = self.target.database()?.context(
            "This copies an embedded store. DynamoDB keeps the stack's table for 35 days, and can restore it.",
        )?;
        self.target.check_exists()?;
        ensure!(!file.exists(), "{name} exists already. Name a new file.");
        engine::back_up(&database, &file).with_context(|| format!("Cannot write {name}"))?;
        let bytes = file.metadata()?.len();
        self.output.report(
            &json!({"file": file, "bytes": bytes}),
            format_args!("Wrote {bytes} bytes to {name}."),
        )
    }
}
