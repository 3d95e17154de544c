//! An API key, as the Project item holds it.

use datablock_model::Digest;
use datablock_model::time::Millis;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApiKey {
    /// A key is 128 random bits, so a quick hash is enough to keep it from whoever reads the table.
    pub(crate) digest: Digest,
    pub name: String,
    pub created_at: Millis,
    pub expires_at: Millis,
}

impl ApiKey {
    /// What it is listed and revoked by. It is no secret.
    pub fn id(&self) -> String {
        format!("{:08x}", self.digest.number() as u32)
    }
}
