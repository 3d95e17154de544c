//! The accounts in an export, and the users who can have none.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, anyhow, ensure};
use datablock_downloads::Rewriter;
use datablock_files::text;
use datablock_model::Digest;
use datablock_model::time::Millis;
use datablock_sign_in::{Account, HashConfig, PasswordHash, Profile};
use serde::Deserialize;
use serde_json::Value;

use super::config::decode;
use crate::report::Note;

/// The longest value that a pool's attribute holds.
const MAX_ATTRIBUTE_BYTES: usize = 2_048;

pub struct Export {
    pub(super) users: u64,
    /// By their addresses.
    pub(super) accounts: HashMap<Digest, Account>,
    /// Why each of the other users cannot sign in.
    pub(super) notes: Vec<Note>,
    pub(super) project: Digest,
    /// When the file was last written, which stands for when it was exported.
    pub(super) made_at: Millis,
}

#[derive(Deserialize)]
struct File {
    users: Vec<User>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct User {
    local_id: String,
    email: Option<String>,
    email_verified: Option<bool>,
    disabled: Option<bool>,
    password_hash: Option<String>,
    salt: Option<String>,
    display_name: Option<String>,
    photo_url: Option<String>,
    phone_number: Option<String>,
    custom_attributes: Option<Value>,
    provider_user_info: Option<Vec<Provider>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provider {
    provider_id: Option<String>,
    raw_id: Option<String>,
    email: Option<String>,
}

impl Export {
    pub fn read(path: &Path, config: &HashConfig, links: &Rewriter) -> Result<Self> {
        let read = || {
            let made_at =
                path.metadata()?.modified()?.duration_since(UNIX_EPOCH)?.as_millis() as Millis;
            let File { users } = parse(&text::decode(&std::fs::read(path)?)?)?;
            let (accounts, notes, project) = (HashMap::new(), Vec::new(), config.project());
            let mut export = Self { users: users.len() as u64, accounts, notes, project, made_at };
            users.into_iter().try_for_each(|user| export.add(user, config, links))?;
            anyhow::Ok(export)
        };
        read().with_context(|| format!("Cannot read {}", path.display()))
    }

    fn add(&mut self, user: User, config: &HashConfig, links: &Rewriter) -> Result<()> {
        let password =
            user.password(config).with_context(|| format!("The user {:?}", user.local_id))?;
        let mut providers = user.provider_user_info.iter().flatten();
        let google =
            providers.find(|provider| provider.provider_id.as_deref() == Some("google.com"));
        let own = user.email.as_deref().map(str::trim).filter(|email| !email.is_empty());
        let Some(email) = own.or(google.and_then(|google| google.email.as_deref())) else {
            self.refuse(&user.local_id, "They have no email address.");
            return Ok(());
        };
        let fitting = |value: Option<String>| {
            value.filter(|it| (1..=MAX_ATTRIBUTE_BYTES).contains(&it.len()))
        };
        let claims = user
            .custom_attributes
            .as_ref()
            .map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        let profile = Profile {
            email: email.to_lowercase(),
            // Google has checked an address that is its own.
            is_verified: user.email_verified == Some(true) || own.is_none(),
            is_disabled: user.disabled == Some(true),
            password,
            name: fitting(user.display_name.clone()),
            picture: fitting(user.photo_url.as_ref().map(|url| links.rewrite(url).into_owned())),
            phone_number: fitting(user.phone_number.clone()),
            claims: fitting(claims),
        };
        let account = Account {
            address: Account::address_of(email),
            uid: user.local_id.clone(),
            project: self.project,
            google_id: google.and_then(|google| google.raw_id.clone()),
            waiting: Some(profile),
            version: 0,
        };
        self.insert(account);
        Ok(())
    }

    /// Firebase can be set to allow several users of one address, and a pool cannot.
    fn insert(&mut self, account: Account) {
        let rank = |account: &Account| {
            account
                .waiting
                .as_ref()
                .map(|it| (!it.is_disabled, it.password.is_some(), it.is_verified))
        };
        let (loser, winner) = match self.accounts.entry(account.address) {
            Entry::Vacant(free) => {
                free.insert(account);
                return;
            }
            Entry::Occupied(taken) if taken.get().uid == account.uid => return,
            Entry::Occupied(mut taken) if rank(&account) > rank(taken.get()) => {
                (taken.insert(account).uid, taken.get().uid.clone())
            }
            Entry::Occupied(taken) => (account.uid, taken.get().uid.clone()),
        };
        self.refuse(&loser, &format!("The user {winner:?} has the same address."));
    }

    fn refuse(&mut self, uid: &str, cause: &str) {
        self.notes.push(Note::new(format!("{cause} So they cannot sign in.")).key(uid));
    }
}

impl User {
    fn password(&self, config: &HashConfig) -> Result<Option<PasswordHash>> {
        let Some(hash) = self.password_hash.as_deref().filter(|hash| !hash.is_empty()) else {
            return Ok(None);
        };
        let hash = decode(hash).context("passwordHash is not base64.")?;
        ensure!(
            hash != b"REDACTED",
            "passwordHash is REDACTED. Export again with the permission firebaseauth.configs.getHashConfig."
        );
        let salt =
            decode(self.salt.as_deref().unwrap_or_default()).context("salt is not base64.")?;
        let imported = config.import(&hash, &salt);
        imported.context("passwordHash is not as long as the signer key, so this hash config did not make it.").map(Some)
    }
}

/// The parser's own message could quote a hash, so this gives only the place.
fn parse(text: &str) -> Result<File> {
    serde_json::from_str(text).map_err(|error| {
        let cause = match error {
            _ if !text.trim_start().starts_with('{') => "it is not a JSON object",
            _ if error.is_eof() => "it ends early",
            _ if error.is_syntax() => "it is not valid JSON",
            _ if error.to_string().starts_with("missing field") => {
                "it lacks `users`, or a user lacks `localId`"
            }
            _ => "a field has the wrong type",
        };
        anyhow!(
            "Line {}: {cause}. Export with `firebase auth:export users.json --format=json`.",
            error.line()
        )
    })
}
