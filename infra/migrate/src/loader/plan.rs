//! Deciding what a load may change, and what it must.

use std::collections::{BTreeMap, BTreeSet};

use datablock_model::limits::MAX_TABLES_AT_ONCE;
use datablock_model::{NameDigest, Result};
use datablock_store::loading::{KeyChange, LastLoad, ProjectLoad, SourceTable, StoredProject};
use datablock_store::project::{Backend, Origin, Status};

use super::load::Load;
use super::loss::Loss;

/// How many heads and keys one transaction changes, beside the project, its ledger and two retentions.
const CHANGES_AT_ONCE: usize = MAX_TABLES_AT_ONCE as usize;
/// It holds 4 MB in all.
const KEY_BYTES_AT_ONCE: usize = 3 * 1024 * 1024;

/// What becomes of a project once it is loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Then {
    /// It stays on the backend that it is on, which for a new one is its source.
    Stay,
    Switch,
}

/// Why a project was left as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("The project was erased here, and is never brought back.")]
    Erased,
    #[error("The project holds data that was written here, which a migration never writes over.")]
    WrittenHere,
    #[error(
        "The project holds data that was written here, and its source has changed since it was switched. \
         Those changes are not here."
    )]
    Diverged,
    #[error("The project has been switched, and this data differs. Only --switch replaces it now.")]
    Switched,
    #[error(
        "The project holds data here, and none in this source. If it was cleared, give --confirm-loss."
    )]
    Emptied,
    #[error(
        "This source would delete or replace {} of the project's {} tables, records and keys. If it \
         is the right one, give --confirm-loss.", .0.lost, .0.held
    )]
    MostlyLost(Loss),
    #[error(
        "The project was loaded from newer data than this. If that data was wrong, give --confirm-loss."
    )]
    Older,
    #[error(
        "The project is in use here, and more has changed than one transaction can hold. If its app \
         is idle, give --confirm-loss."
    )]
    TooMuchAtOnce,
}

/// The next transaction of a load.
pub(super) struct Plan<'a> {
    pub changes: ProjectLoad<'a>,
    /// If not, more tables follow, and the project is not switched until the last have come.
    pub(crate) is_last: bool,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        stored: &'a StoredProject,
        load: &'a Load,
        then: Then,
    ) -> Result<Self, Refusal> {
        if stored.state.as_ref().is_some_and(|state| state.status == Status::Erased) {
            return Err(Refusal::Erased);
        }
        if stored.was_written_here() {
            let has_changed = |last: &LastLoad| last.switched && !last.is_of(&load.source);
            let is_live = load.source.origin == Origin::Mysql;
            let has_diverged = is_live && stored.last_load.as_ref().is_some_and(has_changed);
            return Err(if has_diverged { Refusal::Diverged } else { Refusal::WrittenHere });
        }
        let is_in_use = stored.state.as_ref().is_some_and(|it| it.backend == Backend::Datablock);
        let was_switched = stored.last_load.as_ref().is_some_and(|last| last.switched);
        let (mut tables, keys) = (changed_tables(stored, load), changed_keys(stored, load));
        if !tables.is_empty() || !keys.is_empty() {
            check_source(stored, load)?;
            if was_switched && then == Then::Stay {
                return Err(Refusal::Switched);
            }
        }

        let has_keys = stored.key_values().len() > 0;
        let bytes: usize =
            keys.iter().filter_map(|key| load.source.keys.get(*key)).map(String::len).sum();
        let fits = tables.len() + keys.len() <= CHANGES_AT_ONCE && bytes <= KEY_BYTES_AT_ONCE;
        let keys = match keys.is_empty() || (fits && has_keys) {
            true => KeyChange::InPlace(keys),
            false => KeyChange::NewGeneration,
        };
        let is_last = tables.len() <= CHANGES_AT_ONCE;
        // Overwriting a key changes only that key's item. So a commit that replaces the whole generation
        // could not tell that the app had just done so, and would lose that write.
        let drops_keys = keys == KeyChange::NewGeneration && has_keys;
        if is_in_use && (drops_keys || !is_last) && !load.is_confirmed {
            return Err(Refusal::TooMuchAtOnce);
        }
        tables.truncate(CHANGES_AT_ONCE);
        let switches = then == Then::Switch && is_last && !was_switched;
        let changes = ProjectLoad { stored, source: &load.source, tables, keys, switches };
        Ok(Self { changes, is_last })
    }
}

/// Refuses data that is unlikely to be what follows the project's own.
fn check_source(stored: &StoredProject, load: &Load) -> Result<(), Refusal> {
    let loaded = stored.last_load.as_ref().and_then(|last| last.as_of);
    if load.is_confirmed || stored.is_empty() {
        Ok(())
    } else if load.source.is_empty() {
        Err(Refusal::Emptied)
    } else if load.source.as_of.is_some() && load.source.as_of < loaded {
        Err(Refusal::Older)
    } else {
        Ok(())
    }
}

fn changed_tables<'a>(
    stored: &StoredProject,
    load: &'a Load,
) -> Vec<(NameDigest, Option<&'a SourceTable>)> {
    let mut loaded = stored.last_load.as_ref().map(|last| last.tables.clone()).unwrap_or_default();
    let mut changes: Vec<_> = (load.source.tables.iter())
        .filter(|table| loaded.remove(&table.name_digest()) != Some(table.digest()))
        .map(|table| (table.name_digest(), Some(table)))
        .collect();
    changes.extend(loaded.into_keys().map(|name| (name, None)));
    changes
}

fn changed_keys<'a>(stored: &'a StoredProject, load: &'a Load) -> Vec<&'a String> {
    let (here, there) = (BTreeMap::from_iter(stored.key_values()), &load.source.keys);
    let all: BTreeSet<&String> = here.keys().copied().chain(there.keys()).collect();
    let differs = |key: &&String| here.get(key).copied() != there.get(*key);
    all.into_iter().filter(differs).collect()
}
