//! A file that an author or an outside job sends.

use datablock_files::{File, FileOptions, Import};
use datablock_model::limits::Limits;
use datablock_model::{Kind, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::checks::Delivery;
use super::diff::Diff;
use super::handle::{DatasetHandle, Followers};
use super::loss::OnLoss;
use super::publish::Publication;
use crate::source::{Ending, Source, read_delivery, read_upload};
use crate::state::{DatasetState, Outcome};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Receipt {
    pub outcome: Outcome,
    /// The current version. It is `null` until one is published.
    pub version: Option<u64>,
    /// What was left out of the file or changed in it, and what could be read in two ways.
    pub warnings: Vec<String>,
    /// Only from a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Preview {
    /// How the file was read.
    pub file: datablock_files::Preview,
    pub diff: Diff,
    pub followers: Followers,
    /// Why publishing would need `allow_loss`, if it would.
    pub loss: Option<String>,
}

/// A file, and what its sender says about it.
#[derive(Debug, Clone, Copy)]
pub struct Upload<'a> {
    pub file: File<'a>,
    pub options: &'a FileOptions,
}

impl Upload<'_> {
    /// Reads it as a source's reply. Options that come with it replace the source's.
    fn read_for(self, source: &Source, limits: Limits) -> Result<(Import, Ending)> {
        let options = if self.options.is_default() { &source.options } else { self.options };
        read_delivery(self.file, &Source { options: options.clone(), ..source.clone() }, limits)
    }
}

impl DatasetState {
    /// The source, if an outside job pushes this dataset. An upload then counts as a check of that
    /// source, and is screened like one, unless it is a draft.
    fn pushed_source(&self, how: &Publication) -> Option<&Source> {
        self.status.source.as_ref().filter(|source| source.is_pushed() && !how.is_draft)
    }
}

impl DatasetHandle<'_> {
    /// Publishes a file. For a pushed dataset that is a check, which is guarded and recorded.
    pub async fn upload(
        self,
        upload: Upload<'_>,
        how: &Publication,
        on_loss: OnLoss,
    ) -> Result<Receipt> {
        let (state, limits) = futures::try_join!(self.state(), self.library.limits())?;
        state.check_publication(how)?;
        let Some(source) = state.pushed_source(how) else {
            let Import { grid, report } = read_upload(upload.file, upload.options, limits)?;
            let (state, outcome) = self.publish_rows(&grid, how, on_loss).await?;
            let warnings = report.warnings;
            return Ok(Receipt { outcome, version: state.version(), warnings, preview: None });
        };
        let (delivery, warnings) = match upload.read_for(source, limits) {
            Ok((Import { grid, report }, ending)) => {
                (Delivery::Rows { grid, ending, validators: Vec::new() }, report.warnings)
            }
            Err(error) => (Delivery::Failed(error.message), Vec::new()),
        };
        let ticket = self.claim_check().await?.with_listing(&how.listing);
        let (state, check) = self.settle(&ticket, &delivery).await?;
        if let Some(error) = check.error {
            return Err(Kind::ImportFailed.because(error));
        }
        let (outcome, version) = (check.outcome, state.version());
        Ok(Receipt { outcome, version, warnings, preview: None })
    }

    /// What [`Self::upload`] would do, and to how many projects. Rows are matched on `key`.
    pub async fn preview_upload(
        self,
        upload: Upload<'_>,
        how: &Publication,
        key: Option<&str>,
    ) -> Result<Receipt> {
        let (mut state, limits) = futures::try_join!(self.state(), self.library.limits())?;
        state.check_publication(how)?;
        let (version, content) = (state.version(), state.content());
        let before = state.clone();
        let (import, outcome) = match state.pushed_source(how) {
            Some(source) => {
                let (import, ending) = upload.read_for(source, limits)?;
                let screening = self.screen(&state, &import.grid, ending).await?;
                let outcome = state.receive(&import.grid, ending, screening);
                (import, outcome)
            }
            None => {
                let import = read_upload(upload.file, upload.options, limits)?;
                let outcome = state.publish(import.grid.digest(), import.grid.rows(), how)?;
                (import, outcome)
            }
        };
        let (file, Import { grid, report }) = (import.preview()?, import);
        let (current, followers) =
            futures::try_join!(self.library.read_content(content), self.followers())?;
        let loss = match outcome {
            Outcome::Updated => self.loss(&current, &grid).await?,
            _ => before.displaced_draft(grid.digest(), how),
        };
        let preview = Preview { file, diff: Diff::between(&current, &grid, key)?, followers, loss };
        Ok(Receipt { outcome, version, warnings: report.warnings, preview: Some(preview) })
    }
}
