use anyhow::Result;
use serde_json::json;

use super::report::Output;
use super::target::{Purpose, Target};

/// Shows or sets the share of new projects that use this backend. No existing project moves.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock rollout 0.5 --table datablock-production")]
pub(super) struct Rollout {
    /// From 0 to 100. 0.5 is one project in 200.
    #[arg(value_parser = percentage, allow_negative_numbers = true)]
    percent: Option<f64>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Rollout {
    pub(super) async fn run(self) -> Result<()> {
        let purpose = if self.percent.is_some() { Purpose::Add } else { Purpose::Read };
        let store = self.target.open(purpose).await?;
        if let Some(percent) = self.percent {
            store.rollout().set_percent(percent).await?;
        }
        let percent = store.rollout().percent().await?;
        let description = format!("{percent}% of new projects use Datablock.");
        self.output.report(&json!({"percent": percent}), description)
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.strip_suffix('%').unwrap_or(text).parse().map_err(|_| "it is not a number such as 0.5")
}
