//! Changing who may use a project: its rules, and its API keys.

use datablock_dynamo::Write;
use datablock_model::limits::{MAX_API_KEY_NAME_BYTES, MAX_API_KEYS};
use datablock_model::time::Millis;
use datablock_model::{Digest, Kind, Result};

use crate::pin::Declarations;
use crate::project::{ApiKey, Project, RuleChanges, Rules};

/// Lets a scanner, or a person, recognise a key that has leaked.
const KEY_PREFIX: &str = "dbk_";

impl Project {
    /// Changes the rules that are named, and gives all of them as they then are. If they open GraphQL,
    /// the schema is pinned in the same transaction.
    pub async fn set_rules(&self, changes: &RuleChanges) -> Result<Rules> {
        let mut attempts = self.store.db.attempts();
        loop {
            let state = self.state().await?;
            let rules = state.rules().into_owned().with(changes)?;
            let update =
                state.guard_access(state.update("SET #rules = :rules").with(":rules", &rules));
            if rules.opens_graphql() && state.pin.is_none() {
                if self
                    .try_pin(&state, &Declarations::new(), Some(update), &mut attempts)
                    .await?
                    .is_some()
                {
                    return Ok(rules);
                }
            } else if self.store.db.write(update.only_if_equal("version", state.version)).await? {
                return Ok(rules);
            } else {
                attempts.back_off().await?;
            }
        }
    }

    /// Gives the key itself, which is not stored and so cannot be shown again.
    pub async fn create_api_key(&self, name: &str, life: Millis) -> Result<(String, ApiKey)> {
        if name.len() > MAX_API_KEY_NAME_BYTES {
            let message = format!("A key's name may be {MAX_API_KEY_NAME_BYTES} bytes.");
            return Err(Kind::BadRequest.because(message));
        }
        let (secret, now) = (format!("{KEY_PREFIX}{}", self.store.new_id()), self.store.now());
        let key = ApiKey {
            digest: Digest::of(&secret),
            name: name.to_owned(),
            created_at: now,
            expires_at: now.saturating_add(life),
        };
        self.change_api_keys(|keys| {
            if keys.len() >= MAX_API_KEYS {
                keys.retain(|key| now < key.expires_at);
            }
            keys.push(key.clone());
            let full = format!("A project may have {MAX_API_KEYS} API keys. Revoke one first.");
            if keys.len() > MAX_API_KEYS { Err(Kind::BadRequest.because(full)) } else { Ok(()) }
        })
        .await?;
        Ok((secret, key))
    }

    /// Takes a key's id, or the key itself.
    pub async fn revoke_api_key(&self, id: &str) -> Result<ApiKey> {
        self.change_api_keys(|keys| {
            let position =
                keys.iter().position(|key| key.id() == id || key.digest == Digest::of(id));
            let absent = || Kind::BadRequest.because("The project has no such API key.");
            Ok(keys.remove(position.ok_or_else(absent)?))
        })
        .await
    }

    async fn change_api_keys<T>(
        &self,
        change: impl Fn(&mut Vec<ApiKey>) -> Result<T>,
    ) -> Result<T> {
        let mut attempts = self.store.db.attempts();
        loop {
            let state = self.state().await?;
            let mut keys = state.api_keys.clone();
            let outcome = change(&mut keys)?;
            // A suspended project's keys can be revoked too.
            let update = Write::update(state.key(), "SET #api_keys = :keys")
                .with(":keys", keys)
                .only_if_equal("status", state.status);
            if self.store.db.write(state.guard_access(update)).await? {
                return Ok(outcome);
            }
            attempts.back_off().await?;
        }
    }
}
