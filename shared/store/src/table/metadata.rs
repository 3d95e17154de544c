//! A table's name, and the columns that its snapshot does not have.
//!
//! They are in the head while they are short, and otherwise in an item of the generation. Within a
//! generation columns are only appended, so the head need only say how many there are.

use datablock_dynamo::Item;
use datablock_model::{Error, Generation, Result};
use serde::{Deserialize, Serialize};

use crate::schema::{index, key};
use crate::store::Store;

const INLINE_BYTES: usize = 320;
/// About four seconds of waiting for a transaction that takes milliseconds.
const TRIES_BEFORE_DAMAGED: usize = 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableMetadata {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum StoredMetadata {
    Inline(TableMetadata),
    Apart { columns: usize },
}

impl StoredMetadata {
    pub(super) fn bytes(&self) -> usize {
        if let Self::Inline(metadata) = self { metadata.bytes() } else { 0 }
    }

    pub(super) async fn read(
        &self,
        store: &Store,
        generation: Generation,
    ) -> Result<TableMetadata> {
        let count = match self {
            StoredMetadata::Inline(metadata) => return Ok(metadata.clone()),
            StoredMetadata::Apart { columns } => *columns,
        };
        let mut known = store.cache.get::<TableMetadata>(generation);
        let mut attempts = store.db.attempts();
        loop {
            if let Some(metadata) = known.filter(|metadata| metadata.columns.len() >= count) {
                return Ok(TableMetadata {
                    name: metadata.name.clone(),
                    columns: metadata.columns[..count].to_vec(),
                });
            }
            let stored = store.db.get::<TableMetadata>(key::table_metadata(generation)).await?;
            known =
                stored.map(|metadata| store.cache.put(generation, 4 * metadata.bytes(), metadata));
            // The head of a transaction can show before the rest of it.
            if known.as_ref().is_none_or(|metadata| metadata.columns.len() < count) {
                if attempts.failed() == TRIES_BEFORE_DAMAGED {
                    let key = key::table_metadata(generation);
                    return Err(Error::damaged(format!("the item {key} is missing, or too short")));
                }
                attempts.back_off().await?;
            }
        }
    }
}

impl TableMetadata {
    fn bytes(&self) -> usize {
        self.name.len() + self.columns.iter().map(|name| name.len() + 1).sum::<usize>()
    }

    /// What goes in the head, and the item to write with it if they do not fit.
    pub(super) fn place(self, generation: Generation) -> Result<(StoredMetadata, Option<Item>)> {
        if self.bytes() <= INLINE_BYTES {
            return Ok((StoredMetadata::Inline(self), None));
        }
        let item = index::item(key::table_metadata(generation), &self)?;
        Ok((StoredMetadata::Apart { columns: self.columns.len() }, Some(item)))
    }
}
