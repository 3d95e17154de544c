//! The options that every library command takes.

use anyhow::Result;
use datablock_library::{DatasetState, Library};
use datablock_model::limits::Limits;
use datablock_store::Store;

use super::text;
use crate::commands::report::Output;
use crate::commands::target::{Purpose, Target};

#[derive(clap::Args)]
pub(crate) struct Common {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    pub output: Output,
}

impl Common {
    pub(crate) async fn open(&self, purpose: Purpose) -> Result<Store> {
        self.target.open(purpose).await
    }

    /// The library's, without making a store where there is none.
    pub(crate) async fn limits(&self) -> Result<Limits> {
        Ok(Library::of(&self.open(Purpose::Rehearse).await?).limits().await?)
    }

    pub(crate) fn report(&self, state: &DatasetState) -> Result<()> {
        let summary = state.summary();
        self.output.report(&summary, text::summary(&summary))
    }
}
