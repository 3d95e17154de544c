//! What is stored about a Firebase user, and whom that lets in.

use std::collections::BTreeMap;

use anyhow::Result;
use datablock_model::Digest;
use datablock_store::Store;
use datablock_store::loading::{LedgerKey, LedgerWrite};
use serde::{Deserialize, Serialize};

use crate::password::PasswordHash;

/// The pool's attribute for the Firebase uid. No app client may write it.
pub(crate) const UID: &str = "custom:uid";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// The digest of the address, by which it is found.
    pub address: Digest,
    pub uid: String,
    /// The [Firebase project](crate::HashConfig::project) that it came from.
    pub project: Digest,
    /// Google's own id for the user, if they sign in with Google.
    pub google_id: Option<String>,
    /// Absent once it has moved.
    pub waiting: Option<Profile>,
    /// 0 until it is stored.
    pub version: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// In lower case.
    pub email: String,
    pub is_verified: bool,
    pub is_disabled: bool,
    pub password: Option<PasswordHash>,
    pub name: Option<String>,
    pub picture: Option<String>,
    pub phone_number: Option<String>,
    /// Firebase's custom claims, as JSON.
    pub claims: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Accounts<'a>(pub &'a Store);

impl Account {
    /// Neither Firebase nor the pool minds an address's case.
    pub fn address_of(email: &str) -> Digest {
        Digest::of(email.trim().to_lowercase())
    }

    /// What its user is given in the pool, unless it has moved or is disabled.
    pub(crate) fn attributes(&self) -> Option<BTreeMap<&'static str, String>> {
        let profile = self.waiting.clone().filter(|profile| !profile.is_disabled)?;
        let attributes = [
            (UID, Some(self.uid.clone())),
            ("email", Some(profile.email)),
            ("email_verified", Some(profile.is_verified.to_string())),
            ("name", profile.name),
            ("picture", profile.picture),
            ("phone_number", profile.phone_number),
            ("custom:claims", profile.claims),
        ];
        Some(attributes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}

impl Accounts<'_> {
    pub async fn find(self, email: &str) -> Result<Option<Account>> {
        self.get(Account::address_of(email)).await
    }

    pub async fn get(self, address: Digest) -> Result<Option<Account>> {
        Ok(self.0.ledger().get(LedgerKey::of_account(address)).await?)
    }

    pub async fn all(self) -> Result<Vec<Account>> {
        let mut all = Vec::new();
        for shard in LedgerKey::of_accounts() {
            let mut pages = self.0.ledger().pages(shard);
            while let Some(page) = pages.next::<Account>().await? {
                all.extend(page);
            }
        }
        Ok(all)
    }

    /// The account, if this is its password. Every refusal takes as long as a wrong password.
    pub async fn admit(self, email: &str, password: &str) -> Result<Option<Account>> {
        let account = self.find(email).await?.filter(|account| account.attributes().is_some());
        let hash = account.as_ref().and_then(|account| account.waiting.clone()?.password);
        let matches = hash.unwrap_or_else(PasswordHash::dummy).matches(password)?;
        Ok(account.filter(|_| matches))
    }

    /// Says no if it has changed since it was read.
    pub async fn put(self, account: &Account) -> Result<bool> {
        let (key, version) = (LedgerKey::of_account(account.address), account.version);
        let next = Account { version: version + 1, ..account.clone() };
        Ok(self.0.ledger().write(LedgerWrite::new(key, &next, version)?).await?)
    }

    pub async fn delete(self, account: &Account) -> Result<bool> {
        let key = LedgerKey::of_account(account.address);
        Ok(self.0.ledger().write(LedgerWrite::delete(key, account.version)).await?)
    }

    /// Deletes its hash and its profile. Only for a user who is certainly in the pool.
    pub async fn mark_moved(self, account: &Account) -> Result<()> {
        let (mut stored, mut attempts) = (Some(account.clone()), self.0.attempts());
        while let Some(waiting) = stored.filter(|it| it.waiting.is_some() && it.uid == account.uid)
        {
            if self.put(&Account { waiting: None, ..waiting }).await? {
                break;
            }
            attempts.back_off().await?;
            stored = self.get(account.address).await?;
        }
        Ok(())
    }
}
