//! The library's datasets, for their authors.

use datablock_library::refresh::{Fetcher, Guard, Mode, check_now};
use datablock_library::{
    Check, Comparison, DatasetState, History, Library, Listing, Manifest, OnLoss, Publication,
    Receipt, Source, Summary, Upload, VersionName,
};
use datablock_model::limits::ROUTE_FETCH_TIMEOUT;
use datablock_model::query::{Origin, Query};

use datablock_model::{Digest, Result};
use datablock_store::TableView;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::FileParams;
use super::queries::{Format, Page, reply_with_page};
use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::Action::*;
use crate::permissions::{GET, PUBLISH, READ};

routes! {
    /// Gives every dataset with its status, and the manifest as it is stored.
    LIST_DATASETS: GET list_datasets at "/library/datasets" {
        effect: Read, caller: Librarian, input: Query, memory: Table, uses: READ,
    }
    /// Gives a dataset's status, columns and versions, and how many projects follow it.
    GET_DATASET: GET get_dataset at "/library/dataset" {
        effect: Read, caller: Librarian, input: Query, memory: Table,
        uses: &[BatchGetItem, Query, QueryIndex],
        example: r#"{"name": "Lakes"}"#,
    }
    /// Gives a page of any version of a dataset, as `query_records` does of a table.
    QUERY_DATASET: POST query_dataset at "/library/query" {
        effect: Read, caller: Librarian, input: Json, memory: Table, uses: GET,
        shown_as: BadRequest for [ColumnNotFound],
        example: r#"{"name": "Lakes"}"#,
    }
    /// Compares two versions of a dataset.
    DIFF_DATASET: GET diff_dataset at "/library/diff" {
        effect: Read, caller: Librarian, input: Query, memory: Table,
        uses: &[BatchGetItem, Query, QueryIndex],
        example: r#"{"name": "Lakes"}"#,
    }
    /// Publishes a dataset from the file in the body, by the rules of `import_file`.
    PUBLISH_DATASET: PUT publish_dataset at "/library/dataset" {
        effect: Write, caller: Librarian, input: File, memory: Bulk, uses: PUBLISH,
        example: r#"{"name": "Lakes", "body": "name,depth\nBaikal,1642\nMalawi,706\n"}"#,
    }
    /// Rolls back, approves, discards, retires or restores a dataset, or changes its source.
    CHANGE_DATASET: POST change_dataset at "/library/dataset" {
        effect: Write, caller: Librarian, input: Json, memory: Table,
        uses: &[BatchGetItem, Query, QueryIndex, PutItem, ConditionCheckItem],
        example: r#"{"name": "Lakes", "action": "retire"}"#,
    }
    /// Checks a live dataset's source now.
    REFRESH_DATASET: POST refresh_dataset at "/library/refresh" {
        effect: Write, caller: Librarian, input: Json, memory: Bulk,
        uses: &[BatchGetItem, PutItem, ConditionCheckItem, BatchWriteItem],
        fetches_sources: true,
        example: r#"{"name": "Lakes"}"#,
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Datasets {
    datasets: Vec<Summary>,
    manifest: Manifest,
    /// For `edit_manifest`.
    manifest_revision: String,
    /// The names in the manifest that are no dataset's.
    missing: Vec<String>,
}

async fn list_datasets(call: &Call, _: NoParams) -> Result<Reply<Datasets>> {
    let (library, manifest) = futures::try_join!(
        Library::of(&call.store).states(),
        Library::of(&call.store).manifest().read()
    )?;
    Reply::json(&Datasets {
        datasets: library.iter().map(DatasetState::summary).collect(),
        manifest_revision: manifest.revision().to_string(),
        missing: manifest.missing(library.iter().map(DatasetState::name)),
        manifest,
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct GetDataset {
    name: String,
    /// Lists the versions before this one. A reply has up to 100.
    before: Option<u64>,
}

async fn get_dataset(call: &Call, params: GetDataset) -> Result<Reply<History>> {
    Reply::json(&Library::of(&call.store).dataset(&params.name).history(params.before).await?)
}

#[derive(Deserialize, JsonSchema)]
pub struct QueryDataset {
    name: String,
    /// By default, the current one.
    version: Option<VersionName>,
    #[serde(flatten)]
    query: Query,
    #[serde(default)]
    format: Format,
}

async fn query_dataset(call: &Call, params: QueryDataset) -> Result<Reply<Page>> {
    let QueryDataset { name, version, query, format } = params;
    query.needs()?;
    let dataset = Library::of(&call.store).dataset(&name);
    let content = dataset.content_of(&dataset.state().await?, version).await?;
    let table = TableView::of_content(&call.store, content).await?;
    reply_with_page(call, &table, &Origin::of_version(content), &query, format).await
}

#[derive(Deserialize, JsonSchema)]
pub struct DiffDataset {
    name: String,
    /// By default, the version before `to`.
    from: Option<VersionName>,
    /// By default, the draft, or without one the current version.
    to: Option<VersionName>,
    /// The column on which to match rows.
    key: Option<String>,
}

async fn diff_dataset(call: &Call, params: DiffDataset) -> Result<Reply<Comparison>> {
    let DiffDataset { name, from, to, key } = params;
    Reply::json(&Library::of(&call.store).dataset(&name).diff(from, to, key.as_deref()).await?)
}

#[derive(Deserialize, JsonSchema)]
pub struct Publish {
    name: String,
    description: Option<String>,
    /// A link to more about the data.
    doc_url: Option<String>,
    category: Option<String>,
    /// What changed in this version, for other authors.
    note: Option<String>,
    /// Holds the rows for approval.
    #[serde(default)]
    draft: bool,
    /// Publishes only if this version is current. 0 means that there must be none.
    if_version: Option<u64>,
    /// Agrees to rows that are none, or that take something from the dataset's followers, or that replace a held upload.
    #[serde(default)]
    allow_loss: bool,
    /// Writes nothing, and says what would change, and for how many projects.
    #[serde(default)]
    dry_run: bool,
    /// The column on which a dry run matches rows.
    key: Option<String>,
    #[serde(flatten)]
    file: FileParams,
}

async fn publish_dataset(call: &Call, params: Publish) -> Result<Reply<Receipt>> {
    let Publish {
        name,
        description,
        doc_url,
        category,
        note,
        draft,
        if_version,
        allow_loss,
        dry_run,
        key,
        file,
    } = params;
    let listing = Listing { description, doc_url, category };
    let how = Publication { listing, is_draft: draft, if_version, note, ..Publication::default() };
    let (dataset, body) = (Library::of(&call.store).dataset(&name), call.body()?);
    let upload = Upload { file: call.file(&body, &file.file_name)?, options: &file.options };
    Reply::json(&match dry_run {
        true => dataset.preview_upload(upload, &how, key.as_deref()).await?,
        false => dataset.upload(upload, &how, OnLoss::allow_if(allow_loss)).await?,
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct ChangeDataset {
    name: String,
    #[serde(flatten)]
    change: DatasetChange,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
enum DatasetChange {
    /// Publishes an earlier version's rows again: by default, those before the current ones.
    Rollback {
        version: Option<u64>,
        #[serde(default)]
        allow_loss: bool,
    },
    /// Publishes the draft. It is refused unless `content` is given, and is still the draft's.
    Approve {
        #[schemars(with = "Option<String>")]
        content: Option<Digest>,
        #[serde(default)]
        allow_loss: bool,
    },
    /// Drops the draft, on the same condition.
    Discard {
        #[schemars(with = "Option<String>")]
        content: Option<Digest>,
    },
    /// Replaces a version's note.
    SetNote {
        version: u64,
        note: String,
    },
    Retire,
    Restore,
    SetSource {
        source: Box<Source>,
    },
    RemoveSource,
}

async fn change_dataset(call: &Call, params: ChangeDataset) -> Result<Reply<Summary>> {
    let dataset = Library::of(&call.store).dataset(&params.name);
    let state = match params.change {
        DatasetChange::Rollback { version, allow_loss } => {
            dataset.roll_back(version, OnLoss::allow_if(allow_loss)).await?
        }
        DatasetChange::Approve { content, allow_loss } => {
            dataset.approve(content, OnLoss::allow_if(allow_loss)).await?
        }
        DatasetChange::Discard { content } => dataset.discard(content).await?,
        DatasetChange::SetNote { version, note } => dataset.set_note(version, &note).await?,
        DatasetChange::Retire => dataset.set_retired(true).await?,
        DatasetChange::Restore => dataset.set_retired(false).await?,
        DatasetChange::SetSource { source } => {
            Guard::new(call.settings.is_local).check_source(&source)?;
            dataset.set_source(Some(&source)).await?
        }
        DatasetChange::RemoveSource => dataset.set_source(None).await?,
    };
    Reply::json(&state.summary())
}

#[derive(Deserialize, JsonSchema)]
pub struct Refresh {
    name: String,
    /// Says whether there is an update, and writes nothing.
    #[serde(default)]
    check_only: bool,
}

async fn refresh_dataset(call: &Call, params: Refresh) -> Result<Reply<Check>> {
    let mut fetcher = Fetcher::from_env(call.settings.is_local).await?;
    fetcher.timeout = ROUTE_FETCH_TIMEOUT;
    let mode = if params.check_only { Mode::CheckOnly } else { Mode::Publish };
    Reply::json(&check_now(&call.store, &fetcher, &params.name, mode).await?)
}
