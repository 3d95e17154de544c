//! Listing a project's keys, whole or in pages.

use std::collections::BTreeMap;

use datablock_model::limits::MAX_PAGE_KEYS;
use datablock_model::{Digest, Generation, Kind, Result};

use super::handle::Keys;
use super::item::KeyValue;
use crate::project::{Subject, Verb};
use crate::schema::range;

/// Keys, each with its value as JSON.
type Pairs = BTreeMap<String, String>;

impl Keys<'_> {
    pub async fn all(&self) -> Result<Pairs> {
        let generation = self.readable().await?;
        Ok(by_key(self.0.store.db.list(range::key_values(generation)).await?))
    }

    /// Their generation, unless the caller may not read them.
    pub async fn readable(&self) -> Result<Generation> {
        let state = self.0.state().await?;
        self.0.rights(&state, Subject::Keys).check(Verb::Read)?;
        Ok(state.key_generation)
    }

    /// One page, and the cursor of the next if there may be one. Pages follow the keys' digests, so
    /// a key that exists throughout is listed once, whatever else is written meanwhile.
    pub async fn page(
        &self,
        limit: Option<u64>,
        cursor: Option<&str>,
    ) -> Result<(Pairs, Option<String>)> {
        let limit = page_size(limit)?;
        let generation = self.readable().await?;
        let after = cursor.map(|cursor| position(cursor, generation)).transpose()?;
        let (pairs, last) =
            self.0.store.db.page(range::key_values(generation), after, limit).await?;
        Ok((by_key(pairs), last.map(|last| format!("{generation}.{last}"))))
    }
}

fn page_size(limit: Option<u64>) -> Result<u16> {
    let size = limit.map_or(Some(MAX_PAGE_KEYS), |limit| u16::try_from(limit).ok());
    size.filter(|size| (1..=MAX_PAGE_KEYS).contains(size)).ok_or_else(|| {
        Kind::BadRequest.because(format!("The limit must be from 1 to {MAX_PAGE_KEYS}."))
    })
}

/// The digest of the last key that was listed. A cursor also names the generation that it is for.
fn position(cursor: &str, generation: Generation) -> Result<&str> {
    let parts = cursor.split_once('.').filter(|(_, last)| last.parse::<Digest>().is_ok());
    match parts.and_then(|(of, last)| Some((of.parse::<Generation>().ok()?, last))) {
        Some((of, last)) if of == generation => Ok(last),
        Some(_) => Err(Kind::StaleCursor.because(
            "The keys were replaced since this cursor was made. Start from the first page.",
        )),
        None => Err(Kind::BadRequest.because("The cursor is not one that get_key_values gave.")),
    }
}

fn by_key(pairs: Vec<KeyValue>) -> Pairs {
    pairs.into_iter().map(|pair| (pair.key, pair.json)).collect()
}
