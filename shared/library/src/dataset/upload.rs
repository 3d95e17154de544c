//! A file that an author or an outside job sends.

use datablock_model::{Kind, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::checks::Delivery;
use super::diff::Diff;
use super::handle::{DatasetHandle, Followers};
use super::loss::OnLoss;
use super::publish::Publication;
use crate::source::{Source, read_delivery, read_upload};
use crate::state::{DatasetState, Outcome};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Receipt {
    pub outcome: Outcome,
    /// The current version. It is `null` until one is published.
    pub version: Option<u64>,
    /// What was skipped or renamed in the file, and any text among its numbers.
    pub warnings: Vec<String>,
    /// Only from a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Preview {
    pub diff: Diff,
    pub followers: Followers,
    /// Why publishing would need `allow_loss`, if it would.
    pub loss: Option<String>,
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
    pub async fn upload(self, file: &[u8], how: &Publication, on_loss: OnLoss) -> Result<Receipt> {
        let state = self.state().await?;
        state.check_publication(how)?;
        let Some(source) = state.pushed_source(how) else {
            let (grid, warnings) = read_upload(file)?;
            let (state, outcome) = self.publish_rows(&grid, how, on_loss).await?;
            return Ok(Receipt { outcome, version: state.version(), warnings, preview: None });
        };
        let delivery = match read_delivery(file, source) {
            Ok((grid, ending)) => Delivery::Rows { grid, ending, validators: Vec::new() },
            Err(error) => Delivery::Failed(error.message),
        };
        let ticket = self.claim_check().await?.with_listing(&how.listing);
        let (state, check) = self.settle(&ticket, &delivery).await?;
        if let Some(error) = check.error {
            return Err(Kind::ImportFailed.because(error));
        }
        let (outcome, version) = (check.outcome, state.version());
        Ok(Receipt { outcome, version, warnings: Vec::new(), preview: None })
    }

    /// What [`Self::upload`] would do, and to how many projects. Rows are matched on `key`.
    pub async fn preview_upload(
        self,
        file: &[u8],
        how: &Publication,
        key: Option<&str>,
    ) -> Result<Receipt> {
        let mut state = self.state().await?;
        state.check_publication(how)?;
        let (version, content) = (state.version(), state.content());
        let (grid, warnings, outcome) = match state.pushed_source(how) {
            Some(source) => {
                let (grid, ending) = read_delivery(file, source)?;
                let screening = self.screen(&state, &grid, ending).await?;
                let outcome = state.receive(&grid, ending, screening);
                (grid, Vec::new(), outcome)
            }
            None => {
                let (grid, warnings) = read_upload(file)?;
                let outcome = state.publish(grid.digest(), grid.rows(), how)?;
                (grid, warnings, outcome)
            }
        };
        let (current, followers) =
            futures::try_join!(self.library.read_content(content), self.followers())?;
        let loss = match outcome {
            Outcome::Updated => self.loss(&current, &grid).await?,
            _ => None,
        };
        let preview = Preview { diff: Diff::between(&current, &grid, key)?, followers, loss };
        Ok(Receipt { outcome, version, warnings, preview: Some(preview) })
    }
}
