use std::path::PathBuf;

use anyhow::{Context, Result};
use datablock_library::{Library, Listing, Outcome, Publication, Receipt, Upload};
use datablock_model::Kind;

use super::common::Common;
use super::confirmation::Confirmation;
use super::text;
use crate::commands::file_flags::{self, FileFlags};
use crate::commands::target::Purpose;

/// Publishes a file, in any format that `import` takes, as a dataset's current version.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock library publish Lakes lakes.csv --category Science")]
pub(crate) struct Publish {
    name: String,
    file: PathBuf,
    /// What students read about it in the library.
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A link to more about the data.
    #[arg(long, value_name = "URL")]
    doc_url: Option<String>,
    /// The category to list it in, in place of any other.
    #[arg(long, value_name = "NAME")]
    category: Option<String>,
    /// What changed in this version, for other authors.
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Hold it until `library approve`.
    #[arg(long)]
    draft: bool,
    /// Show what would change, and write nothing.
    #[arg(long)]
    dry_run: bool,
    /// The column on which a dry run matches rows.
    #[arg(long, value_name = "COLUMN", requires = "dry_run")]
    key: Option<String>,
    #[command(flatten)]
    confirmation: Confirmation,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    flags: FileFlags,
}

impl Publish {
    pub(crate) async fn run(self) -> Result<()> {
        let Self {
            name,
            file: path,
            description,
            doc_url,
            category,
            note,
            draft,
            dry_run,
            key,
            confirmation,
            common,
            flags,
        } = self;
        let failure = || format!("Cannot publish {}", path.display());
        let (bytes, options) = (std::fs::read(&path).with_context(failure)?, flags.options());
        let upload = Upload { file: file_flags::file(&path, &bytes), options: &options };
        let listing = Listing { description, doc_url, category };
        let mut how = Publication { listing, is_draft: draft, note, ..Publication::default() };
        let store = common.open(if dry_run { Purpose::Rehearse } else { Purpose::Add }).await?;

        let receipt = if dry_run {
            Library::of(&store).dataset(&name).preview_upload(upload, &how, key.as_deref()).await
        } else {
            let loss = match Library::of(&store)
                .dataset(&name)
                .preview_upload(upload, &how, None)
                .await
            {
                Ok(Receipt {
                    outcome: Outcome::Updated, version, preview: Some(preview), ..
                }) => {
                    how.if_version = Some(version.unwrap_or(0));
                    preview.loss
                }
                Ok(Receipt { preview: Some(preview), .. }) => preview.loss,
                // The upload refuses a bad file too, and for a pushed dataset records the failure.
                Err(error) if error.kind != Kind::ImportFailed => {
                    return Err(error).with_context(failure);
                }
                _ => None,
            };
            Library::of(&store)
                .dataset(&name)
                .upload(upload, &how, confirmation.require(loss.as_deref())?)
                .await
        };
        let receipt = receipt.with_context(failure)?;
        file_flags::warn(&receipt.warnings);
        common.output.report(&receipt, text::receipt(&name, &receipt))
    }
}
