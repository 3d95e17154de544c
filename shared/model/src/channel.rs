use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::digest::{ChannelDigest, Digest};
use crate::error::{Error, Kind, Result};
use crate::limits::MAX_CHANNEL_BYTES;

/// A project's id on the host site. Knowing it lets anyone use the project's app, so logs and keys
/// hold only its digest.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Channel(String);

impl Channel {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn digest(&self) -> ChannelDigest {
        ChannelDigest(Digest::of(&self.0))
    }
}

impl FromStr for Channel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_base64url =
            text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_');
        if is_base64url && (1..=MAX_CHANNEL_BYTES).contains(&text.len()) {
            return Ok(Self(text.to_owned()));
        }
        Err(Kind::ProjectNotFound.because(format!(
            "A channel id is 1 to {MAX_CHANNEL_BYTES} letters, digits, hyphens and underscores."
        )))
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
