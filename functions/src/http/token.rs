//! The signed tokens that say who is calling.

use std::time::Duration;

use datablock_model::time::{Millis, SECOND};
use datablock_model::{Channel, Error, Result};
use datablock_store::project::User;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const AUDIENCE: &str = "datablock";
/// A token for this opens a socket, and no route takes it.
const SOCKET_AUDIENCE: &str = "datablock-socket";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The student whose project it is.
    Owner,
    /// A teacher: an owner's reads, and none of an owner's writes.
    Viewer,
    /// Someone who is signed in to the host site, and uses the project's app.
    User,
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
    /// In any other role's token, these two may be whatever the host site likes.
    #[serde(default)]
    sub: Value,
    #[serde(default)]
    groups: Value,
    exp: f64,
}

impl Claims {
    /// A site whose ids are numbers may sign them as such.
    pub(super) fn user(&self) -> Option<User> {
        let id = match &self.sub {
            Value::String(id) if !id.is_empty() => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => return None,
        };
        let groups =
            self.groups.as_array().map_or(std::slice::from_ref(&self.groups), Vec::as_slice);
        let groups = groups.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        (self.role == Role::User).then_some(User { id, groups })
    }

    pub(super) fn expires_at(&self) -> Millis {
        (self.exp * SECOND as f64) as Millis
    }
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
        self.encode(claims(role, channel, life))
    }

    pub fn sign_user(&self, channel: &Channel, user: &User, life: Duration) -> Result<String> {
        let mut claims = claims(Role::User, Some(channel), life);
        (claims["sub"], claims["groups"]) = (json!(user.id), json!(user.groups));
        self.encode(claims)
    }

    /// A browser sends no cookie to the sockets' host. This says the same, and gives a script that
    /// could not read the cookie nothing but a socket.
    pub(super) fn sign_for_socket(&self, token: &Claims) -> Result<String> {
        let Claims { role, channel, sub, groups, exp } = token;
        self.encode(json!({
            "aud": SOCKET_AUDIENCE, "exp": *exp as u64, "role": role, "channel": channel, "sub": sub, "groups": groups,
        }))
    }

    /// An invalid token counts as none.
    pub fn verify(&self, token: &str) -> Option<Claims> {
        self.decode(token, &self.validation)
    }

    pub(super) fn verify_for_socket(&self, token: &str) -> Option<Claims> {
        let mut validation = self.validation.clone();
        validation.set_audience(&[AUDIENCE, SOCKET_AUDIENCE]);
        self.decode(token, &validation)
    }

    fn encode(&self, claims: Value) -> Result<String> {
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing)
            .map_err(Error::internal)
    }

    fn decode(&self, token: &str, validation: &Validation) -> Option<Claims> {
        let decode = |key| jsonwebtoken::decode(token, key, validation).ok();
        self.accepted.iter().find_map(decode).map(|token| token.claims)
    }
}

fn claims(role: Role, channel: Option<&Channel>, life: Duration) -> Value {
    let expires = jsonwebtoken::get_current_timestamp().saturating_add(life.as_secs());
    let mut claims = json!({"aud": AUDIENCE, "exp": expires, "role": role});
    if let Some(channel) = channel {
        claims["channel"] = channel.as_str().into();
    }
    claims
}
