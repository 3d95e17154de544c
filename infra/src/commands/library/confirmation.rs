//! Asking an author before a change that may not be meant.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, ensure};
use datablock_library::OnLoss;

#[derive(clap::Args)]
pub(crate) struct Confirmation {
    /// Agree to a loss without being asked: no rows, less for the projects that follow a dataset,
    /// or a seed over something newer.
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    /// Fails unless the loss, if there is one, is agreed to.
    pub(crate) fn require(&self, loss: Option<&str>) -> Result<OnLoss> {
        if let Some(loss) = loss.filter(|_| !self.yes) {
            let is_agreed = ask(&format!("{loss} Go on?"))?;
            ensure!(is_agreed, "{loss} Nothing was changed. Pass --yes to go on.");
        }
        Ok(OnLoss::allow_if(self.yes || loss.is_some()))
    }
}

/// Without a terminal, the answer is no.
pub(super) fn ask(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if stdin().is_terminal() {
        eprint!("{question} [y/N] ");
        stdin().read_line(&mut answer)?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
