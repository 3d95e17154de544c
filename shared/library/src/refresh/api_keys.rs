//! Sources' API keys. The table holds only their names.

use aws_config::BehaviorVersion;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use datablock_model::{Kind, Result};

/// A key is filed under its host, so that an author cannot have it sent anywhere else.
#[derive(Clone)]
pub enum ApiKeys {
    /// The secret `<prefix><host>/<name>`.
    SecretsManager { client: Client, prefix: String },
    /// The variable `DATABLOCK_KEY_<HOST>_<NAME>`, as this function gives it.
    Environment(fn(&str) -> Option<String>),
}

impl ApiKeys {
    /// Secrets Manager if `DATABLOCK_SOURCE_SECRETS` gives a prefix, and otherwise the environment.
    pub async fn from_env() -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let Some(prefix) = variable("DATABLOCK_SOURCE_SECRETS") else {
            return Self::Environment(variable);
        };
        let config = aws_config::load_defaults(BehaviorVersion::v2026_12_14()).await;
        Self::SecretsManager { client: Client::new(&config), prefix }
    }

    pub(super) async fn get(&self, host: &str, name: &str) -> Result<String> {
        let key = match self {
            Self::SecretsManager { client, prefix } => {
                let id = format!("{prefix}{host}/{name}");
                match client.get_secret_value().secret_id(&id).send().await {
                    Ok(reply) => {
                        reply.secret_string.ok_or_else(|| format!("The secret {id} is not text."))
                    }
                    Err(error) => Err(format!(
                        "The secret {id} cannot be read: {}.",
                        error.code().unwrap_or("Secrets Manager did not answer")
                    )),
                }
            }
            Self::Environment(variable) => {
                let id = format!("DATABLOCK_KEY_{host}_{name}").to_uppercase();
                let id = id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                variable(&id).ok_or_else(|| format!("The variable {id} is not set."))
            }
        };
        key.map(|key| key.trim().to_owned()).map_err(|message| Kind::BadRequest.because(message))
    }
}
