use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, bail};
use datablock_files::text;
use datablock_sign_in::Accounts;
use serde_json::json;

use super::report::Output;
use super::target::{Purpose, Target};

#[derive(clap::Subcommand)]
pub(super) enum UsersCommand {
    /// Reads a password from standard input, and says whether the sign-in trigger would let its user in.
    #[command(
        after_help = "Example:\n  read -rs password && echo \"$password\" | datablock users check ada@example.com"
    )]
    Check {
        email: String,
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        output: Output,
    },
}

impl UsersCommand {
    pub(super) async fn run(self) -> Result<()> {
        let Self::Check { email, target, output } = self;
        let store = target.open(Purpose::Read).await?;
        let Some(account) = Accounts(&store).admit(&email, &password()?).await? else {
            output.report(&json!({"admitted": false}), "Refused.")?;
            bail!(
                "The password is wrong, or no such user is waiting to move, or they are disabled."
            );
        };
        let report = json!({"admitted": true, "uid": account.uid});
        output
            .report(&report, format_args!("Admitted, with the uid {}.", account.uid.escape_debug()))
    }
}

/// Spaces count, and the line's ending does not.
fn password() -> Result<String> {
    let (mut input, mut bytes) = (io::stdin(), Vec::new());
    if input.is_terminal() {
        eprint!("Password (it will show): ");
        return Ok(input.lines().next().transpose()?.unwrap_or_default());
    }
    input.read_to_end(&mut bytes)?;
    let text = text::decode(&bytes).context("Cannot read the password")?;
    Ok(text.lines().next().unwrap_or_default().to_owned())
}
