//! Reading a project's pinned schema. [`crate::pin`] writes it.

use std::sync::Arc;

use datablock_model::schema::ProjectSchema;
use datablock_model::{Digest, Result, json};
use serde::{Deserialize, Serialize};

use super::state::{Pin, ProjectState};
use crate::schema::key;
use crate::store::Store;

/// The Schema item. It can be far larger than the Project item, which only names it.
#[derive(Serialize, Deserialize)]
pub(crate) struct SchemaItem {
    pub pin: Pin,
    pub json: String,
}

impl SchemaItem {
    pub(crate) fn new(version: u64, json: String) -> Self {
        Self { pin: Pin { version, digest: Digest::of(&json) }, json }
    }
}

impl Store {
    /// An instance reads each schema once.
    pub async fn pinned_schema(&self, state: &ProjectState) -> Result<Option<Arc<ProjectSchema>>> {
        let Some(pin) = state.pin else { return Ok(None) };
        if let Some(schema) = self.cache.get(pin.digest) {
            return Ok(Some(schema));
        }
        let mut attempts = self.db.attempts();
        loop {
            let item = self.db.get::<SchemaItem>(key::schema(state.channel.digest())).await?;
            // The Project item can show before the rest of its transaction.
            if let Some(item) = item.filter(|item| item.pin.version >= pin.version) {
                let schema: ProjectSchema = json::parse_stored(&item.json)?;
                return Ok(Some(self.cache.put(item.pin.digest, 8 * item.json.len(), schema)));
            }
            attempts.back_off().await?;
        }
    }
}
