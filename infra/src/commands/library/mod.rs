//! `datablock library`: what the librarian's routes do, and moving the library as files.

mod common;
mod confirmation;
mod folder;
mod live;
mod publish;
mod review;
mod seed;
mod text;
mod upstream;

use std::path::PathBuf;

use anyhow::Result;
use datablock_library::{DatasetState, Library, VersionName};
use serde_json::json;

use self::common::Common;
use self::confirmation::Confirmation;
use self::review::Review;
use self::text::Listed;
use super::target::Purpose;

#[derive(clap::Subcommand)]
pub(super) enum LibraryCommand {
    Publish(publish::Publish),
    /// Lists the datasets with their age and status, and what is wrong with the manifest.
    #[command(after_help = "Example:\n  datablock library list --followers")]
    List {
        /// Also count the projects that follow each dataset.
        #[arg(long)]
        followers: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Lists a dataset's versions, and counts the projects that follow it.
    #[command(after_help = "Example:\n  datablock library versions Lakes")]
    Versions {
        name: String,
        /// List the 100 versions before this one.
        #[arg(long, value_name = "VERSION")]
        before: Option<u64>,
        #[command(flatten)]
        common: Common,
    },
    /// Compares two versions of a dataset.
    #[command(after_help = "Example:\n  datablock library diff Lakes 1 3 --key name")]
    Diff {
        name: String,
        /// A number or `draft`. By default, the version before TO.
        from: Option<VersionName>,
        /// By default, the draft, or without one the current version.
        to: Option<VersionName>,
        /// The column on which to match rows.
        #[arg(long, value_name = "COLUMN")]
        key: Option<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Publishes an earlier version's rows again.
    #[command(after_help = "Example:\n  datablock library rollback Lakes 2")]
    Rollback {
        name: String,
        /// By default, the one before the current one.
        version: Option<u64>,
        #[command(flatten)]
        confirmation: Confirmation,
        #[command(flatten)]
        common: Common,
    },
    /// Publishes the draft that you have reviewed.
    #[command(after_help = "Example:\n  datablock library approve Lakes")]
    Approve {
        #[command(flatten)]
        review: Review,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Drops the draft that you have reviewed.
    #[command(after_help = "Example:\n  datablock library discard Lakes")]
    Discard(Review),
    /// Hides a dataset from the library. Projects that have it can still read it.
    #[command(after_help = "Example:\n  datablock library retire Lakes")]
    Retire(Named),
    /// Brings a retired dataset back.
    #[command(after_help = "Example:\n  datablock library restore Lakes")]
    Restore(Named),
    Source(live::SetSource),
    #[command(after_help = "Example:\n  datablock library refresh Quakes --check-only")]
    Refresh(live::Refresh),
    /// Writes the datasets, their sources and the manifest to a folder.
    #[command(after_help = "Example:\n  datablock library export library/")]
    Export {
        dir: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    Seed(seed::Seed),
    /// Shows or sets how many records a dataset may have.
    #[command(after_help = "Example:\n  datablock library limits --rows 1000000")]
    Limits {
        #[arg(long, value_name = "N")]
        rows: Option<u64>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub(super) struct Named {
    name: String,
    #[command(flatten)]
    common: Common,
}

impl LibraryCommand {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Publish(publish) => publish.run().await,
            Self::List { followers, common } => list(followers, &common).await,
            Self::Versions { name, before, common } => {
                let store = common.open(Purpose::Read).await?;
                let history = Library::of(&store).dataset(&name).history(before).await?;
                common.output.report(&history, text::history(&history))
            }
            Self::Diff { name, from, to, key, common } => {
                let store = common.open(Purpose::Read).await?;
                let comparison =
                    Library::of(&store).dataset(&name).diff(from, to, key.as_deref()).await?;
                common.output.report(&comparison, text::comparison(&comparison))?;
                if let Some(draft) = comparison.draft {
                    eprintln!("To approve or discard this draft, pass --content {}", draft.content);
                }
                Ok(())
            }
            Self::Rollback { name, version, confirmation, common } => {
                let store = common.open(Purpose::Change).await?;
                let state = Library::of(&store).dataset(&name).state().await?;
                let version = version.or(state.version().map(|current| current - 1)).unwrap_or(0);
                let (from, to) =
                    (state.version().map(VersionName::Number), VersionName::Number(version));
                let loss =
                    Library::of(&store).dataset(&name).diff(from, Some(to), None).await?.loss;
                let on_loss = confirmation.require(loss.as_deref())?;
                common.report(
                    &Library::of(&store).dataset(&name).roll_back(Some(version), on_loss).await?,
                )
            }
            Self::Approve { review, confirmation } => review.approve(&confirmation).await,
            Self::Discard(review) => review.discard().await,
            Self::Retire(Named { name, common }) => {
                let store = common.open(Purpose::Change).await?;
                common.report(&Library::of(&store).dataset(&name).set_retired(true).await?)
            }
            Self::Restore(Named { name, common }) => {
                let store = common.open(Purpose::Change).await?;
                common.report(&Library::of(&store).dataset(&name).set_retired(false).await?)
            }
            Self::Source(source) => source.run().await,
            Self::Refresh(refresh) => refresh.run().await,
            Self::Export { dir, common } => {
                let count = folder::export(&common.open(Purpose::Read).await?, &dir).await?;
                let description = format!(
                    "Wrote the manifest and {} to {}.",
                    text::count(count, "dataset"),
                    dir.display()
                );
                common.output.report(&json!({"datasets": count}), description)
            }
            Self::Seed(seed) => seed.run().await,
            Self::Limits { rows, common } => limits(rows, &common).await,
        }
    }
}

async fn list(with_followers: bool, common: &Common) -> Result<()> {
    let store = common.open(Purpose::Read).await?;
    let (library, manifest) =
        futures::try_join!(Library::of(&store).states(), Library::of(&store).manifest().read())?;
    let mut datasets = Vec::new();
    for state in &library {
        let followers = if with_followers {
            Some(Library::of(&store).dataset(state.name()).followers().await?)
        } else {
            None
        };
        datasets.push(Listed { summary: state.summary(), followers });
    }
    let missing = manifest.missing(library.iter().map(DatasetState::name));
    let description = text::library(&datasets, &library, &missing);
    common.output.report(&json!({"datasets": datasets, "missing": missing}), description)
}

async fn limits(rows: Option<u64>, common: &Common) -> Result<()> {
    let store = common.open(if rows.is_some() { Purpose::Add } else { Purpose::Read }).await?;
    if let Some(rows) = rows {
        Library::of(&store).set_row_limit(rows).await?;
    }
    let rows = Library::of(&store).limits().await?.rows;
    common.output.report(&json!({"rows": rows}), format_args!("A dataset may have {rows} records."))
}
