//! Making the stored accounts those of an export.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use datablock_sign_in::{Account, Accounts, Pool};
use datablock_store::Store;
use futures::{StreamExt, TryStreamExt, stream};

use super::export::Export;
use super::members::Members;
use super::summary::Summary;
use crate::loader::Loss;
use crate::report::Note;
use crate::status::{Kind, Tracker};

const PARALLEL_WRITES: usize = 32;

pub struct Migration {
    pub store: Store,
    pub pool: Option<Pool>,
    /// Whether it may remove most of the waiting accounts.
    pub confirms_loss: bool,
    pub is_dry_run: bool,
}

impl Migration {
    pub async fn run(&self, export: Export) -> Result<Summary> {
        // Each export takes the place of the one before.
        let tracker =
            Tracker::new(&self.store, Kind::Users, "an export".to_owned(), "accounts".to_owned());
        let members = match &self.pool {
            Some(pool) => Some(Members::read(&self.store, pool).await?),
            None => None,
        };
        if self.is_dry_run {
            return self.load(export, members).await;
        }
        tracker.began().await?;
        let made_at = export.made_at;
        let summary = tracker.watch(self.load(export, members).await).await?;
        tracker.ended(summary.outcome(made_at)).await.map(|()| summary)
    }

    async fn load(&self, export: Export, members: Option<Members<'_>>) -> Result<Summary> {
        let Export { users, accounts, notes, project, .. } = export;
        let (dry_run, cannot_sign_in) = (self.is_dry_run, notes.len() as u64);
        let mut summary = Summary { dry_run, users, cannot_sign_in, notes, ..Summary::default() };
        let mut stored = HashMap::new();
        stored.extend(Accounts(&self.store).all().await?.into_iter().map(|it| (it.address, it)));
        let held =
            stored.values().filter(|it| it.project == project && it.waiting.is_some()).count()
                as u64;
        let moved = HashSet::<_>::from_iter(
            stored.values().filter(|it| it.waiting.is_none()).map(|it| it.uid.clone()),
        );

        let mut accounts = Vec::from_iter(accounts.into_values());
        accounts.sort_by(|a, b| a.uid.cmp(&b.uid));
        let loads = accounts.into_iter().map(|account| {
            let before = stored.remove(&account.address);
            self.load_one(account, before, &moved)
        });
        let mut loads = stream::iter(loads).buffered(PARALLEL_WRITES);
        while let Some((mut account, exported, is_new)) = loads.try_next().await? {
            *(if is_new { &mut summary.loaded } else { &mut summary.unchanged }) += 1;
            if let Some(members) = members.as_ref().filter(|_| !dry_run)
                && let Err(error) = members.settle(&mut account, &exported).await
            {
                summary.failed += 1;
                summary.notes.push(Note::new(format!("{error:#}")).key(&exported.uid));
            }
            count(&account, &exported, &mut summary);
        }
        drop(loads);

        // A user who was deleted in Firebase must not come back here.
        stored.retain(|_, account| account.project == project && account.waiting.is_some());
        let lost = stored.len() as u64;
        if (Loss { lost, held }).is_most() && !self.confirms_loss {
            return Ok(Summary { kept: lost, ..summary });
        }
        let deletes =
            stored.values().filter(|_| !dry_run).map(|it| Accounts(&self.store).delete(it));
        stream::iter(deletes).buffer_unordered(PARALLEL_WRITES).try_collect::<Vec<_>>().await?;
        Ok(Summary { removed: lost, ..summary })
    }

    /// Gives the account as it is stored, as it was exported, and whether it was written.
    async fn load_one(
        &self,
        exported: Account,
        mut stored: Option<Account>,
        moved: &HashSet<String>,
    ) -> Result<(Account, Account, bool)> {
        let (accounts, mut attempts) = (Accounts(&self.store), self.store.attempts());
        loop {
            let mut wanted =
                Account { version: stored.as_ref().map_or(0, |it| it.version), ..exported.clone() };
            // A hash never comes back once its user is in the pool, even under a new address.
            wanted.waiting.take_if(|_| moved.contains(&exported.uid));
            match stored.take().filter(|it| it.waiting.is_none() || *it == wanted) {
                Some(stored) => return Ok((stored, exported, false)),
                None if self.is_dry_run || accounts.put(&wanted).await? => {
                    return Ok((Account { version: wanted.version + 1, ..wanted }, exported, true));
                }
                None => ensure!(
                    attempts.back_off().await.is_ok(),
                    "Another run is loading the same users."
                ),
            }
            stored = accounts.get(exported.address).await?;
        }
    }
}

fn count(account: &Account, exported: &Account, summary: &mut Summary) {
    let mut refuse = |cause: &str| {
        summary.cannot_sign_in += 1;
        summary
            .notes
            .push(Note::new(format!("{cause} So they cannot sign in.")).key(&exported.uid));
    };
    match &account.waiting {
        None if account.uid != exported.uid => {
            refuse("Another user of their address is in the pool.")
        }
        None => summary.in_pool += 1,
        Some(profile) if profile.is_disabled => summary.disabled += 1,
        Some(profile) if profile.password.is_some() => {
            summary.with_password += 1;
            summary.unverified += u64::from(!profile.is_verified);
        }
        Some(_) if account.google_id.is_some() => summary.waiting_for_google += 1,
        Some(profile) if profile.is_verified => summary.must_reset += 1,
        Some(_) => refuse("They have no password, and their address is not verified."),
    }
}
