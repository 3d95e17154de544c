//! Who is calling, as far as one project is concerned.

use datablock_model::Digest;
use serde::{Deserialize, Serialize};

/// By default, a caller with no credentials.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub is_owner: bool,
    pub is_viewer: bool,
    pub user: Option<User>,
    /// The digest of the API key that they sent. Only the project's item says whether it is valid.
    pub api_key: Option<Digest>,
    /// Whether they sent a valid token, even one that counts for nothing here.
    pub has_token: bool,
}

/// Someone signed in: to the user pool, the host site, or IAM.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub id: String,
    pub groups: Vec<String>,
}

impl Identity {
    pub fn owner() -> Self {
        Self { is_owner: true, has_token: true, ..Self::default() }
    }
}
