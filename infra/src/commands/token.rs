use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use datablock_functions::http::Role;
use datablock_model::Channel;
use datablock_store::project::User;

use super::report::Output;
use super::target::Target;

/// Prints a token.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock token --role owner --channel demo")]
pub(super) struct Token {
    #[arg(long, value_parser = ["owner", "viewer", "user", "librarian", "admin"])]
    role: String,
    /// The project, for an owner, a viewer or a user.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Option<Channel>,
    /// The user's id, which a rule on a column looks for.
    #[arg(long, value_name = "ID", required_if_eq("role", "user"), value_parser = NonEmptyStringValueParser::new())]
    sub: Option<String>,
    /// A group that the user is in. It can be repeated.
    #[arg(long, value_name = "NAME", requires = "sub")]
    group: Vec<String>,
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
        let needs_channel = matches!(role, Role::Owner | Role::Viewer | Role::User);
        ensure!(
            !needs_channel || self.channel.is_some(),
            "The role {} needs --channel.",
            self.role
        );
        ensure!(role == Role::User || self.sub.is_none(), "Only the role user takes --sub.");
        let (secrets, user) =
            (self.target.secrets()?, self.sub.map(|id| User { id, groups: self.group }));
        let token = match self.channel.as_ref().zip(user) {
            Some((channel, user)) => secrets.sign_user(channel, &user, self.expires_in)?,
            None => secrets.sign(role, self.channel.as_ref(), self.expires_in)?,
        };
        self.output.report(&serde_json::json!({"token": token}), &token)
    }
}
