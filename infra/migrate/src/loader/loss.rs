//! How much of a project a load would take away. A wrong source looks like a great loss.

use std::collections::BTreeMap;

use datablock_model::Result;
use datablock_store::loading::{SourceTable, StoredProject};
use datablock_store::{Select, Store};

use super::load::Load;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Loss {
    pub lost: u64,
    /// How many things the project holds, the lost ones among them.
    pub held: u64,
}

impl Loss {
    pub(crate) fn is_most(self) -> bool {
        2 * self.lost > self.held
    }

    /// Counts tables, keys, and the records that are the project's own. Those of the library are
    /// left out, or one large copy would hide the loss of all that a student wrote.
    pub(super) async fn of(store: Store, stored: &StoredProject, load: &Load) -> Result<Self> {
        let is_lost = |key: &String, json: &String| match load.source.keys.get(key) {
            Some(new) => load.anonymous.is_some() && new != json,
            None => true,
        };
        let lost_keys = stored.key_values().filter(|(key, json)| is_lost(key, json)).count();
        let mut loss = Self { lost: lost_keys as u64, held: stored.key_values().len() as u64 };
        let sources: BTreeMap<_, _> =
            load.source.tables.iter().map(|it| (it.name_digest(), it)).collect();
        for (name, own_rows) in stored.own_rows() {
            loss.held += 1 + own_rows;
            loss.lost += match sources.get(&name) {
                Some(source) => lost_records(&store, own_rows, source, load).await?,
                None => 1 + own_rows,
            };
        }
        Ok(loss)
    }
}

async fn lost_records(
    store: &Store,
    own_rows: u64,
    table: &SourceTable,
    load: &Load,
) -> Result<u64> {
    let Some(kept) = load.anonymous.as_ref().filter(|_| own_rows > 0) else {
        return Ok(own_rows.saturating_sub(table.rows));
    };
    let project = store.project_as_operator(load.source.channel.digest());
    let grid = project.table(&table.name).open().await?.read(Select::All).await?.grid;
    Ok(kept.count_missing(&table.name, &grid))
}
