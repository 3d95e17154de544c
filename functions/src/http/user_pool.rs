//! The users of a Cognito pool, whose tokens are checked against the keys that it publishes.

use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::byte_stream::ByteStream;
use datablock_model::time::{HOUR, MINUTE, Millis, SECOND};
use datablock_model::{Error, Kind, Result};
use datablock_store::project::User;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::env;

const SUBJECT: &str = "sub";
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
/// Anyone can send a token with an unknown key, and must not cause a fetch each time.
const BETWEEN_FETCHES: Millis = MINUTE;
const AFTER_FAILURE: Millis = 5 * SECOND;
/// A key that the pool has withdrawn is trusted for this long at most.
const KEYS_LIFE: Millis = HOUR;

#[derive(Debug, Clone)]
pub struct PoolSettings {
    pub issuer: String,
    /// The app clients whose tokens count.
    pub clients: Vec<String>,
    /// By default, they are under the issuer.
    pub keys_url: Option<String>,
    /// The claim that holds a user's id, where they have it. By default, `sub`.
    pub id_claim: Option<String>,
}

pub struct UserPool {
    settings: PoolSettings,
    keys: Mutex<Keys>,
}

#[derive(Default)]
struct Keys {
    all: Vec<Jwk>,
    fetched_at: Millis,
    failed_at: Millis,
}

#[derive(Deserialize)]
struct Jwk {
    kid: String,
    n: String,
    e: String,
}

#[derive(Deserialize)]
struct JwkSet {
    keys: Vec<Jwk>,
}

impl PoolSettings {
    pub(super) fn from_env() -> Option<Self> {
        let clients = env::optional("DATABLOCK_USER_POOL_CLIENTS").unwrap_or_default();
        Some(Self {
            issuer: env::optional("DATABLOCK_USER_POOL_ISSUER")?,
            clients: clients.split_terminator(',').map(str::to_owned).collect(),
            keys_url: env::optional("DATABLOCK_USER_POOL_KEYS"),
            id_claim: env::optional("DATABLOCK_USER_ID_CLAIM"),
        })
    }
}

impl UserPool {
    pub fn new(mut settings: PoolSettings) -> Self {
        settings.issuer = settings.issuer.trim_end_matches('/').to_owned();
        Self { settings, keys: Mutex::default() }
    }

    /// The key that a token names, if it is signed as a pool's are.
    pub(super) fn key_id(token: &str) -> Option<String> {
        jsonwebtoken::decode_header(token).ok().filter(|it| it.alg == Algorithm::RS256)?.kid
    }

    /// Gives the user, and when the token expires. An invalid token counts as none.
    pub(super) async fn verify(
        &self,
        token: &str,
        key_id: &str,
        now: Millis,
    ) -> Result<Option<(User, Millis)>> {
        let Some(key) = self.key(key_id, now).await? else { return Ok(None) };
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_required_spec_claims(&["iss", "exp"]);
        // An access token names its client in another claim.
        (validation.validate_aud, validation.validate_nbf, validation.leeway) = (false, true, 0);
        Ok(jsonwebtoken::decode(token, &key, &validation).ok().and_then(|it| self.user(&it.claims)))
    }

    fn user(&self, claims: &Value) -> Option<(User, Millis)> {
        let id_claim = self.settings.id_claim.as_deref().unwrap_or(SUBJECT);
        let client = match claims["token_use"].as_str()? {
            "id" => &claims["aud"],
            // It has no attributes, so it would give the same person another id.
            "access" if id_claim == SUBJECT => &claims["client_id"],
            _ => return None,
        };
        self.settings.clients.iter().find(|known| client == *known)?;
        let id = [id_claim, SUBJECT]
            .iter()
            .find_map(|name| claims[name].as_str().filter(|it| !it.is_empty()))?;
        let groups = claims["cognito:groups"].as_array().into_iter().flatten();
        let groups = groups.filter_map(Value::as_str).map(str::to_owned).collect();
        Some((User { id: id.to_owned(), groups }, claims["exp"].as_u64()?.saturating_mul(SECOND)))
    }

    async fn key(&self, id: &str, now: Millis) -> Result<Option<DecodingKey>> {
        let mut keys = self.keys.lock().await;
        let is_known = |keys: &Keys| keys.all.iter().any(|key| key.kid == id);
        let life = if is_known(&keys) { KEYS_LIFE } else { BETWEEN_FETCHES };
        let is_due = |keys: &Keys| keys.fetched_at + life <= now;
        if is_due(&keys) && keys.failed_at + AFTER_FAILURE <= now {
            match self.fetch().await {
                Ok(all) => (keys.all, keys.fetched_at) = (all, now),
                Err(error) => {
                    keys.failed_at = now;
                    tracing::warn!("{}", serde_json::json!({"user_pool": error.message}));
                }
            }
        }
        // While the pool cannot be reached, the keys that are known go on working.
        if is_due(&keys) && !is_known(&keys) {
            return Err(Kind::Busy.because("The user pool's keys could not be fetched. Try again."));
        }
        let key = keys.all.iter().find(|key| key.kid == id);
        Ok(key.and_then(|key| DecodingKey::from_rsa_components(&key.n, &key.e).ok()))
    }

    /// Through the SDK's own HTTP client, which every function links already.
    async fn fetch(&self) -> Result<Vec<Jwk>> {
        let PoolSettings { issuer, keys_url, .. } = &self.settings;
        let url = keys_url.clone().unwrap_or_else(|| format!("{issuer}/.well-known/jwks.json"));
        let failed = |cause: &dyn std::fmt::Display| Error::internal(format!("{url}: {cause}"));
        let fetch = async {
            let client =
                Connector::builder().tls_provider(Provider::Rustls(CryptoMode::AwsLc)).build();
            let request = HttpRequest::get(&url).map_err(|it| failed(&it))?;
            let response = client.call(request).await.map_err(|it| failed(&it))?;
            if !response.status().is_success() {
                return Err(failed(&response.status()));
            }
            let body =
                ByteStream::new(response.into_body()).collect().await.map_err(|it| failed(&it))?;
            serde_json::from_slice::<JwkSet>(&body.into_bytes()).map_err(|it| failed(&it))
        };
        Ok(tokio::time::timeout(FETCH_TIMEOUT, fetch).await.map_err(|it| failed(&it))??.keys)
    }
}
