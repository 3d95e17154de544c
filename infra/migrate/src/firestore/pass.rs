//! One pass over a database.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use datablock_model::Channel;
use datablock_store::project::Origin;

use super::client::Client;
use super::journal::Journal;
use super::ledger::Ledger;
use super::summary::Pass;
use super::{collection, loss, sync};
use crate::loader::{Load, Loaded, Loader, Then};

pub struct Migration {
    pub client: Client,
    pub loader: Loader,
    pub channel: Channel,
    /// Where a first pass keeps what it has read, until that is loaded.
    pub journal_folder: PathBuf,
}

/// What the operator has said of one pass.
#[derive(Debug, Clone, Copy, Default)]
pub struct Confirmed {
    /// It may delete most of the project.
    pub loss: bool,
    /// The project is to follow this database, in place of another.
    pub source: bool,
}

impl Migration {
    pub async fn pass(&self, confirmed: Confirmed) -> Result<Pass> {
        self.claim_project().await?;
        let (store, database) = (self.loader.store(), self.client.database());
        let ledger = Ledger::read(store, self.channel.digest()).await?;
        if let Some(other) = &ledger.followed {
            ensure!(
                other.is(database) || confirmed.source,
                "This project follows {other}. To follow this database instead, give --confirm-source."
            );
        }
        // A later pass is run to be up to date, so it never reuses what an earlier one read.
        let journal = match ledger.followed {
            None => Journal::open(&self.journal_folder, database.name(), &self.channel)?,
            Some(_) => Journal::none(),
        };
        let reader = self.client.reader(&journal);
        let collections = collection::walk(&reader).await?;
        let mut pass = Pass {
            documents: collections.values().map(|collection| collection.documents.len()).sum(),
            tables: collections.len(),
            billed_reads: reader.billed_reads(),
            resumed_from: journal.resumed_from(),
            ..Pass::default()
        };
        if !confirmed.loss {
            loss::check(&store.project(&self.channel), &collections, &ledger).await?;
        }
        if !collections.is_empty() || confirmed.source {
            ledger.follow(store, database).await?;
        }
        journal.remove()?;
        let (project, is_confirmed) =
            (store.project(&self.channel), confirmed.loss || confirmed.source);
        sync::all(&self.loader.pacer, &project, is_confirmed, collections, ledger, &mut pass)
            .await?;
        Ok(pass)
    }

    /// Marks the project as Firestore's, which lifts its limits. It must be new or empty.
    async fn claim_project(&self) -> Result<()> {
        let store = self.loader.store();
        let origin =
            store.projects().state(self.channel.digest()).await?.and_then(|state| state.origin);
        ensure!(
            origin != Some(Origin::Firebase),
            "This project came from a Realtime Database. Give another channel."
        );
        if origin.is_none() {
            let empty = Load::empty(self.channel.clone(), Origin::Firestore);
            if let Loaded::Refused(refusal) = self.loader.load(&empty, Then::Switch).await? {
                bail!("{refusal} Give another channel.");
            }
        }
        store.project(&self.channel).state().await?;
        Ok(())
    }
}
