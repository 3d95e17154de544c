//! Reading and replacing the stored manifest.

use datablock_dynamo::{Item, Write};
use datablock_model::limits::MAX_MANIFEST_BYTES;
use datablock_model::snapshot::{compress, decompress};
use datablock_model::time::Millis;
use datablock_model::{Digest, Error, Kind, Result, json};
use datablock_store::Store;
use datablock_store::schema::{index, key};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::Value;

use super::document::{EMPTY_MANIFEST, Manifest};
use crate::handle::Library;

#[derive(Clone, Copy)]
pub struct ManifestHandle<'a>(&'a Store);

#[derive(Serialize, Deserialize)]
struct ManifestItem {
    data: ByteBuf,
    revision: Digest,
    /// When it was last edited, so that a seed can tell an older one.
    as_of: Option<Millis>,
}

impl<'a> Library<'a> {
    pub fn manifest(self) -> ManifestHandle<'a> {
        ManifestHandle(self.store)
    }
}

impl ManifestHandle<'_> {
    /// The manifest as JSON, as it was stored.
    pub async fn text(self) -> Result<String> {
        let Some(item) = self.0.db.get::<ManifestItem>(key::manifest()).await? else {
            return Ok(EMPTY_MANIFEST.to_owned());
        };
        String::from_utf8(decompress(&item.data, MAX_MANIFEST_BYTES)?)
            .map_err(|_| Error::damaged("the manifest is not text"))
    }

    pub async fn read(self) -> Result<Manifest> {
        json::parse_stored(&self.text().await?).map(Manifest)
    }

    /// When the manifest was last edited, if that is known.
    pub async fn as_of(self) -> Result<Option<Millis>> {
        Ok(self.0.db.get::<ManifestItem>(key::manifest()).await?.and_then(|item| item.as_of))
    }

    /// Replaces the manifest, whatever it says now.
    pub async fn set(self, manifest: &Value) -> Result<()> {
        self.0
            .db
            .write(Write::put(Manifest::new(manifest.clone())?.to_item(self.0.now())?))
            .await
            .map(drop)
    }

    /// Replaces the manifest, unless someone else has since it was read at this revision.
    /// `as_of` is when the new one was written, if that was before now.
    pub async fn edit(
        self,
        manifest: &Manifest,
        revision: Digest,
        as_of: Option<Millis>,
    ) -> Result<()> {
        let as_of = as_of.unwrap_or(Millis::MAX).min(self.0.now());
        if self.0.db.write(manifest.replacing(revision, as_of)?).await?
            || self.read().await?.revision() == manifest.revision()
        {
            return Ok(());
        }
        Err(Kind::EditConflict.because(
            "Someone else has changed the manifest since you read it. Read it again, and repeat your edit.",
        ))
    }
}

impl Manifest {
    /// Stores it, unless the stored one is no longer at this revision.
    pub(crate) fn replacing(&self, revision: Digest, as_of: Millis) -> Result<Write> {
        let condition = if revision == Digest::of(EMPTY_MANIFEST) {
            "attribute_not_exists(#pk) OR #revision = :read"
        } else {
            "#revision = :read"
        };
        Ok(Write::put(self.to_item(as_of)?).only_if(condition).with(":read", revision).may_recur())
    }

    fn to_item(&self, as_of: Millis) -> Result<Item> {
        let text = self.checked_text()?;
        let data = compress(text.as_bytes())?.into();
        index::item(
            key::manifest(),
            &ManifestItem { data, revision: Digest::of(text), as_of: Some(as_of) },
        )
    }
}
