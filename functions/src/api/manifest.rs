//! The library's manifest.

use datablock_library::{DatasetState, Library, Manifest};
use datablock_model::{Digest, Kind, Result, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::{Call, Reply, routes};
use crate::permissions::Action::*;
use crate::permissions::READ;

routes! {
    /// Gives the library's manifest, with the true age of live datasets and retired ones hidden.
    GET_LIBRARY_MANIFEST: GET get_library_manifest {
        effect: Read, caller: Anyone, input: Query, memory: Table, uses: READ,
        unknown_params: Ignore,
    }
    /// Replaces the library's manifest.
    SET_LIBRARY_MANIFEST: PUT set_library_manifest {
        effect: Write, caller: Librarian, input: Json, memory: Table,
        uses: &[BatchGetItem, PutItem],
        unknown_params: Ignore,
        example: r#"{"library_manifest": "{\"categories\": [{\"name\": \"Places\", \"published\": true, \"datasets\": [\"Lakes\"]}], \"tables\": [{\"name\": \"Lakes\", \"description\": \"Large lakes\", \"published\": true}]}"}"#,
    }
    /// Replaces the library's manifest, unless someone else has since it was read.
    EDIT_MANIFEST: PUT edit_manifest at "/library/manifest" {
        effect: Write, caller: Librarian, input: Json, memory: Table,
        uses: &[BatchGetItem, Query, PutItem],
        example: r#"{"manifest": {"categories": [{"name": "Places", "published": true, "datasets": ["Lakes"]}], "tables": [{"name": "Lakes", "description": "Large lakes", "published": true}]}, "revision": "from list_datasets"}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetManifest {
    /// Gives every dataset's entry `lastUpdated` and `rows`, and hides those that name no dataset.
    #[serde(default)]
    with_ages: bool,
}

async fn get_library_manifest(call: &Call, params: GetManifest) -> Result<Reply<Manifest>> {
    let (_, mut manifest, library) = futures::try_join!(
        call.project()?.state(),
        Library::of(&call.store).manifest().read(),
        Library::of(&call.store).states()
    )?;
    manifest.correct(&library, params.with_ages);
    Ok(Reply::rendered(manifest.to_json()))
}

#[derive(Deserialize, JsonSchema)]
pub struct SetManifest {
    /// JSON in a string: an object with the lists `categories` and `tables`.
    library_manifest: String,
}

async fn set_library_manifest(call: &Call, params: SetManifest) -> Result<Reply<bool>> {
    call.project()?.state().await?;
    let manifest =
        json::parse_tree(&params.library_manifest, "the manifest", Kind::ManifestInvalid)?;
    Library::of(&call.store).manifest().set(&manifest).await?;
    Reply::done()
}

#[derive(Deserialize, JsonSchema)]
pub struct EditManifest {
    /// An object with the lists `categories` and `tables`.
    manifest: Value,
    /// The `manifest_revision` that the edit started from.
    #[schemars(with = "String")]
    revision: Digest,
}

#[derive(Serialize, JsonSchema)]
pub struct SavedManifest {
    revision: String,
    /// The names in the manifest that are no dataset's.
    missing: Vec<String>,
}

async fn edit_manifest(call: &Call, params: EditManifest) -> Result<Reply<SavedManifest>> {
    let manifest = Manifest::new(params.manifest)?;
    let missing =
        manifest.missing(Library::of(&call.store).states().await?.iter().map(DatasetState::name));
    Library::of(&call.store).manifest().edit(&manifest, params.revision, None).await?;
    Reply::json(&SavedManifest { revision: manifest.revision().to_string(), missing })
}
