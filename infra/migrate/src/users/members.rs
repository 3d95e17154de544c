//! What a load does in the pool itself. Signing in with Google runs no migration, so a user who has
//! nothing else is made now.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use datablock_model::Digest;
use datablock_sign_in::{Account, Accounts, Member, Pool};
use datablock_store::Store;

pub(super) struct Members<'a> {
    store: &'a Store,
    pool: &'a Pool,
    has_google: bool,
    by_uid: HashMap<String, Member>,
    /// The addresses of those who have no Firebase uid.
    newcomers: HashSet<Digest>,
}

impl<'a> Members<'a> {
    pub(super) async fn read(store: &'a Store, pool: &'a Pool) -> Result<Self> {
        let (has_google, mut by_uid, mut newcomers) =
            (pool.has_google().await?, HashMap::new(), HashSet::new());
        for member in pool.members().await? {
            match member.uid() {
                Some(uid) => by_uid.extend([(uid.to_owned(), member)]),
                None => newcomers.extend([Account::address_of(member.email())]),
            }
        }
        Ok(Self { store, pool, has_google, by_uid, newcomers })
    }

    /// Each step can be repeated, so a run that is killed is finished by the next.
    pub(super) async fn settle(&self, account: &mut Account, exported: &Account) -> Result<()> {
        let Some(profile) = exported.waiting.as_ref().filter(|_| account.uid == exported.uid)
        else {
            return Ok(());
        };
        let google_id = exported.google_id.as_ref().filter(|_| self.has_google);
        let created;
        let member = match self.by_uid.get(&account.uid) {
            Some(member) => member,
            None => {
                ensure!(
                    account.waiting.is_none() || !self.newcomers.contains(&account.address),
                    "Someone signed up with their address before it was loaded. Delete that user from the pool."
                );
                if google_id.is_none() || profile.password.is_some() {
                    return Ok(());
                }
                created = self.pool.create(account).await?;
                let Some(member) = &created else { return Ok(()) };
                member
            }
        };
        if profile.is_disabled && member.is_enabled {
            self.pool.disable(member).await?;
        }
        if account.waiting.is_some() {
            if member.is_unfinished && profile.password.is_none() {
                self.pool.set_unknown_password(member, self.store.new_id()).await?;
            }
            self.pool.add_to_group(member).await?;
            Accounts(self.store).mark_moved(account).await?;
            account.waiting = None;
        }
        match google_id {
            Some(id) => self.pool.link_google(member, id).await,
            None => Ok(()),
        }
    }
}
