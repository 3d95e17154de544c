//! Where a function gets the secret that tokens are signed with.
//!
//! It is not in the function's configuration, since whoever may read that could then sign an
//! admin's token. It is fetched when a token first needs checking, so a visitor never waits for it.

use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::config::timeout::TimeoutConfig;
use aws_sdk_secretsmanager::config::{BehaviorVersion, Builder, Region};
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use datablock_model::{Error, Result};
use tokio::sync::OnceCell;

use super::token::Secrets;
use crate::env;

/// The SDK makes three attempts, which must leave time for the request itself.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub enum SecretSource {
    Given(Secrets),
    /// Kept for the instance's life once it is fetched.
    SecretsManager {
        id: String,
        fetched: OnceCell<Secrets>,
    },
}

impl SecretSource {
    /// `DATABLOCK_SECRETS` is for `sam local`, which has no Secrets Manager.
    pub fn from_env() -> Result<Self> {
        Ok(match env::optional("DATABLOCK_SECRETS") {
            Some(json) => Self::Given(Secrets::from_json(&json)?),
            None => {
                let id = env::required("DATABLOCK_SECRET_ID")?;
                Self::SecretsManager { id, fetched: OnceCell::new() }
            }
        })
    }

    pub async fn get(&self) -> Result<&Secrets> {
        match self {
            Self::Given(secrets) => Ok(secrets),
            // Boxed, so that this rare step does not enlarge the future of every request.
            Self::SecretsManager { id, fetched } => {
                fetched.get_or_try_init(|| Box::pin(fetch(id))).await
            }
        }
    }
}

async fn fetch(id: &str) -> Result<Secrets> {
    let mut config = Builder::new()
        .behavior_version(BehaviorVersion::v2026_12_14())
        .region(Region::new(env::required("AWS_REGION")?))
        .credentials_provider(EnvironmentVariableCredentialsProvider::new())
        .timeout_config(
            TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build(),
        );
    config.set_endpoint_url(env::endpoint("SECRETS_MANAGER"));
    let reply = Client::from_conf(config.build()).get_secret_value().secret_id(id).send().await;
    let reply = reply.map_err(|error| {
        let cause = error.code().map_or_else(|| error.to_string(), str::to_owned);
        Error::internal(format!("Secrets Manager did not give the signing secret: {cause}."))
    })?;
    Secrets::from_json(reply.secret_string().unwrap_or_default())
}
