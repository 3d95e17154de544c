//! The signed tokens that say who is calling.

use std::time::Duration;

use datablock_model::{Channel, Error, Result};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

const AUDIENCE: &str = "datablock";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The student whose project it is.
    Owner,
    /// A teacher: an owner's reads, and none of an owner's writes.
    Viewer,
    Librarian,
    Admin,
    /// Signed in, as something that means nothing here.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Claims {
    pub role: Role,
    pub channel: Option<Channel>,
}

/// The secret that signs, and during a rotation the one before it, which is still accepted.
#[derive(Clone)]
pub struct Secrets {
    signing: EncodingKey,
    accepted: Vec<DecodingKey>,
    validation: Validation,
}

/// As Secrets Manager holds them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    current: String,
    previous: Option<String>,
}

impl Secrets {
    pub(crate) fn from_json(json: &str) -> Result<Self> {
        // The parser's complaint could quote a secret.
        let Stored { current, previous } = serde_json::from_str(json).map_err(|_| {
            Error::internal(r#"The secret must be {"current": "…"}, with an optional "previous"."#)
        })?;
        Self::new(&current, previous.as_deref())
    }

    pub fn new(current: &str, previous: Option<&str>) -> Result<Self> {
        let unusable = |cause| Error::internal(format!("The secret cannot be used: {cause}."));
        let current = current.as_bytes();
        let previous = previous.map(str::as_bytes).filter(|secret| !secret.is_empty());
        let accepted = [current].into_iter().chain(previous).map(DecodingKey::from_secret);
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_audience(&[AUDIENCE]);
        validation.set_required_spec_claims(&["aud", "exp"]);
        validation.validate_nbf = true;
        validation.leeway = 0;
        Ok(Self {
            signing: EncodingKey::from_secret(current).map_err(unusable)?,
            accepted: accepted.collect::<Result<_, _>>().map_err(unusable)?,
            validation,
        })
    }

    pub fn sign(&self, role: Role, channel: Option<&Channel>, life: Duration) -> Result<String> {
        let expires = jsonwebtoken::get_current_timestamp().saturating_add(life.as_secs());
        let mut claims = serde_json::json!({"aud": AUDIENCE, "exp": expires, "role": role});
        if let Some(channel) = channel {
            claims["channel"] = channel.as_str().into();
        }
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing)
            .map_err(Error::internal)
    }

    /// An invalid token counts as none.
    pub fn verify(&self, token: &str) -> Option<Claims> {
        let decode = |key| jsonwebtoken::decode(token, key, &self.validation).ok();
        self.accepted.iter().find_map(decode).map(|token| token.claims)
    }
}
