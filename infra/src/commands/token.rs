use std::time::Duration;

use anyhow::{Result, ensure};
use datablock_functions::http::Role;
use datablock_model::Channel;

use super::report::Output;
use super::target::Target;

/// Prints a token.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock token --role owner --channel demo")]
pub(super) struct Token {
    #[arg(long, value_parser = ["owner", "viewer", "librarian", "admin"])]
    role: String,
    /// The project, for an owner or a viewer.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Option<Channel>,
    /// How long it is valid.
    #[arg(long, value_name = "DURATION", default_value = "1day", value_parser = humantime::parse_duration)]
    expires_in: Duration,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl Token {
    pub(super) fn run(self) -> Result<()> {
        let role = serde_json::from_value(self.role.as_str().into())?;
        let needs_channel = matches!(role, Role::Owner | Role::Viewer);
        ensure!(
            !needs_channel || self.channel.is_some(),
            "The role {} needs --channel.",
            self.role
        );
        let token = self.target.secrets()?.sign(role, self.channel.as_ref(), self.expires_in)?;
        self.output.report(&serde_json::json!({"token": token}), &token)
    }
}
