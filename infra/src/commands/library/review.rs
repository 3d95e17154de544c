//! Approving or discarding a draft, and only the one that the author has seen.

use anyhow::{Context, Result, ensure};
use datablock_library::{Library, VersionName};
use datablock_model::Digest;
use datablock_store::Store;

use super::common::Common;
use super::confirmation::{Confirmation, ask};
use super::text;
use crate::commands::target::Purpose;

#[derive(clap::Args)]
pub(crate) struct Review {
    name: String,
    /// The draft that you reviewed, as `library diff` names it. Without this, the draft is shown
    /// first, which needs a terminal.
    #[arg(long, value_name = "HASH", allow_hyphen_values = true)]
    content: Option<Digest>,
    #[command(flatten)]
    common: Common,
}

impl Review {
    pub(crate) async fn approve(self, confirmation: &Confirmation) -> Result<()> {
        let store = self.common.open(Purpose::Change).await?;
        let (seen, loss) = self.look(&store, "Publish this draft?").await?;
        let on_loss = confirmation.require(loss.as_deref())?;
        self.common
            .report(&Library::of(&store).dataset(&self.name).approve(Some(seen), on_loss).await?)
    }

    pub(crate) async fn discard(self) -> Result<()> {
        let store = self.common.open(Purpose::Change).await?;
        let (seen, _) = self.look(&store, "Discard this draft?").await?;
        self.common.report(&Library::of(&store).dataset(&self.name).discard(Some(seen)).await?)
    }

    /// Which draft the author has seen, and what publishing it would lose.
    async fn look(&self, store: &Store, question: &str) -> Result<(Digest, Option<String>)> {
        let comparison = Library::of(store)
            .dataset(&self.name)
            .diff(None, Some(VersionName::Draft), None)
            .await?;
        let waiting = comparison.draft.as_ref().context("There is no draft.")?.content;
        ensure!(
            self.content.is_some()
                || ask(&format!("{}\n{question}", text::comparison(&comparison)))?,
            "Nothing was changed. Review the draft with `library diff`, and pass the --content \
             that it names."
        );
        let seen = self.content.unwrap_or(waiting);
        Ok((seen, comparison.loss.filter(|_| seen == waiting)))
    }
}
