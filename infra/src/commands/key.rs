use std::time::Duration;

use anyhow::{Result, ensure};
use datablock_model::Channel;
use datablock_model::time::{DAY, Millis, rfc3339};
use datablock_store::project::{ApiKey, Project};
use serde_json::{Value, json};

use super::report::{self, Output};
use super::target::{Purpose, Target};

const HEADINGS: [&str; 4] = ["Id", "Name", "Created", "Expires"];
const LONGEST_LIFE: Duration = Duration::from_millis(100 * 365 * DAY);

#[derive(clap::Subcommand)]
pub(super) enum KeyCommand {
    /// Prints a new key, which cannot be shown again. It may do what the rules allow `api_key`.
    #[command(after_help = "Example:\n  datablock key create --channel demo --name scoreboard")]
    Create {
        /// What it is for, to know it by in the list.
        #[arg(long, default_value = "")]
        name: String,
        /// How long it is valid.
        #[arg(long, value_name = "DURATION", default_value = "365days", value_parser = humantime::parse_duration)]
        expires_in: Duration,
        #[command(flatten)]
        of: Which,
    },
    /// Lists the keys' ids, names and times.
    #[command(after_help = "Example:\n  datablock key list --channel demo")]
    List(Which),
    /// Ends a key at once, with the subscriptions that rest on it.
    #[command(after_help = "Example:\n  datablock key revoke 9f3c02ab --channel demo")]
    Revoke {
        /// Its id in the list, or the key itself.
        id: String,
        #[command(flatten)]
        of: Which,
    },
}

#[derive(clap::Args)]
pub(super) struct Which {
    /// The project.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    channel: Channel,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl KeyCommand {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Create { name, expires_in, of } => {
                ensure!(expires_in <= LONGEST_LIFE, "A key may be valid for 100 years.");
                let project = of.open(Purpose::Change).await?;
                let (secret, key) =
                    project.create_api_key(&name, expires_in.as_millis() as Millis).await?;
                eprintln!("Its id is {}, and it expires at {}.", key.id(), rfc3339(key.expires_at));
                let mut described = describe(&key);
                described["key"] = secret.as_str().into();
                of.output.report(&described, secret)
            }
            Self::List(of) => {
                let project = of.open(Purpose::Read).await?;
                let (keys, now) = (project.state().await?.api_keys, project.store.now());
                let row = |key: &ApiKey| {
                    let expired = if key.expires_at <= now { " (expired)" } else { "" };
                    [
                        key.id(),
                        key.name.clone(),
                        rfc3339(key.created_at),
                        rfc3339(key.expires_at) + expired,
                    ]
                };
                let text = match keys.is_empty() {
                    true => format!("The project {} has no API keys.", of.channel),
                    false => report::table(
                        [HEADINGS.map(String::from)].into_iter().chain(keys.iter().map(row)),
                    )
                    .trim_fmt(),
                };
                of.output.report(&Vec::from_iter(keys.iter().map(describe)), text)
            }
            Self::Revoke { id, of } => {
                let key = of.open(Purpose::Change).await?.revoke_api_key(&id).await?;
                of.output.report(&describe(&key), format_args!("The key {} is revoked.", key.id()))
            }
        }
    }
}

impl Which {
    async fn open(&self, purpose: Purpose) -> Result<Project> {
        Ok(self.target.open(purpose).await?.project_as_operator(self.channel.digest()))
    }
}

fn describe(key: &ApiKey) -> Value {
    json!({"id": key.id(), "name": key.name, "created_at": key.created_at, "expires_at": key.expires_at})
}
