//! What a deployment decides.

use std::sync::Arc;

use datablock_model::{Error, Result};
use datablock_store::project::RateLimits;
use url::Url;

use super::secret::SecretSource;
use super::user_pool::{PoolSettings, UserPool};
use crate::env;

#[derive(Clone)]
pub struct Settings {
    pub secrets: SecretSource,
    pub user_pool: Option<Arc<UserPool>>,
    pub rate_limits: RateLimits,
    /// Whether an owner's request registers a channel that is not registered yet.
    pub register_on_first_use: bool,
    /// What a proxy sends to be believed about a visitor's address.
    pub proxy_key: Option<String>,
    /// What the link to a large reply starts with, if that is on another host. It ends in a slash.
    pub bucket_url: Option<Url>,
    /// Where sockets connect, if that is on another host.
    pub socket_url: Option<Url>,
    /// Whether replies say what they cost.
    pub server_timing: bool,
    /// Whether this is `datablock serve`, where a dataset's source may be on loopback.
    pub is_local: bool,
}

impl Settings {
    /// The settings that `template.yaml` gives every function.
    pub fn from_env() -> Result<Self> {
        Ok(Self {
            secrets: SecretSource::from_env()?,
            user_pool: PoolSettings::from_env().map(|pool| UserPool::new(pool).into()),
            rate_limits: rate_limits()?,
            register_on_first_use: env::flag("DATABLOCK_REGISTER_ON_FIRST_USE"),
            proxy_key: env::optional("DATABLOCK_PROXY_KEY"),
            bucket_url: Some(bucket_url()?),
            socket_url: Some(socket_url()?),
            server_timing: env::flag("DATABLOCK_SERVER_TIMING"),
            is_local: false,
        })
    }
}

pub fn rate_limits() -> Result<RateLimits> {
    let defaults = RateLimits::default();
    Ok(RateLimits {
        reads: env::number("DATABLOCK_READS_PER_MINUTE")?.unwrap_or(defaults.reads),
        writes: env::number("DATABLOCK_WRITES_PER_MINUTE")?.unwrap_or(defaults.writes),
    })
}

/// An endpoint other than AWS's has no host for each bucket, and takes its name in the path.
pub(crate) fn bucket_url() -> Result<Url> {
    let host = env::required("DATABLOCK_BUCKET_HOST")?;
    let name = host.split('.').next().unwrap_or_default();
    let url = match env::endpoint("S3") {
        Some(endpoint) => format!("{}/{name}/", endpoint.trim_end_matches('/')),
        None => format!("https://{host}/"),
    };
    url.parse().map_err(|_| Error::internal(format!("The bucket cannot be at {url}.")))
}

pub(crate) fn socket_url() -> Result<Url> {
    let url = env::required("DATABLOCK_SOCKET_URL")?;
    url.parse().map_err(|_| Error::internal(format!("Sockets cannot be at {url}.")))
}
