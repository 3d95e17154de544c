//! Replacing some of a project's tables and keys: the new generations are staged, and one
//! transaction then points to them all.

use datablock_dynamo::{Item, Write};
use datablock_model::{ChannelDigest, Generation, NameDigest, Result};

use super::pacer::Pacer;
use super::source::{SourceProject, SourceTable};
use super::stored_project::{LastLoad, StoredProject, keys_digest};
use crate::commit::{KeptTable, Retention, STAGING_TIMEOUT, StagedWrite, UndoPoint};
use crate::key_values::KeyValue;
use crate::project::{Backend, KeySet, Origin, ProjectState};
use crate::schema::{Allocation, key};
use crate::store::Store;
use crate::table::Head;

/// Putting a retention, and its entry in the due index.
const RETENTION_UNITS: usize = 2;

/// What is written, and that nothing points to yet.
struct Staged {
    write: Option<StagedWrite>,
    heads: Vec<Head>,
    keys: Option<Generation>,
    /// The keys as they were, for the undo point, if the load changes any.
    old_keys: Option<KeySet>,
}

/// What one transaction changes. It is refused unless all that it replaces is still as it was read.
pub struct ProjectLoad<'a> {
    pub stored: &'a StoredProject,
    pub source: &'a SourceProject,
    /// Each name, with its new table or none.
    pub tables: Vec<(NameDigest, Option<&'a SourceTable>)>,
    pub keys: KeyChange<'a>,
    /// Whether it puts the project on this backend for good.
    pub switches: bool,
}

#[derive(PartialEq, Eq)]
pub enum KeyChange<'a> {
    /// These are put or deleted in the transaction, each only if it is still as it was read.
    InPlace(Vec<&'a String>),
    NewGeneration,
}

impl ProjectLoad<'_> {
    pub fn changes_data(&self) -> bool {
        !self.tables.is_empty() || self.keys != KeyChange::InPlace(Vec::new())
    }

    /// Says whether it was applied. After an error of an unknown outcome, read the project again.
    pub async fn apply(&self, pacer: &Pacer) -> Result<bool> {
        let staged = self.stage(pacer).await?;
        Ok(pacer.transact(self.writes(pacer.store(), staged)?).await?.is_applied())
    }

    fn project(&self) -> ChannelDigest {
        self.source.channel.digest()
    }

    async fn stage(&self, pacer: &Pacer) -> Result<Staged> {
        let (store, Self { stored, source, .. }) = (pacer.store(), self);
        let (mut allocations, mut items, mut heads) = (Vec::new(), Vec::<Item>::new(), Vec::new());
        for table in self.tables.iter().filter_map(|(_, table)| *table) {
            let (more, head) = table.items(store.new_generation(), store.now())?;
            allocations.extend((!more.is_empty()).then(|| head.allocation()));
            items.extend(more);
            heads.push(head);
        }
        let keys = (self.keys == KeyChange::NewGeneration).then(|| store.new_generation());
        if let Some(generation) = keys {
            allocations.push(Allocation { generation, blocks: 0 });
            items.extend(source.key_items(generation, store.new_id())?);
        }
        let old_keys = match &self.keys {
            KeyChange::NewGeneration => stored.state.as_ref().map(ProjectState::keys),
            KeyChange::InPlace(changed) if changed.is_empty() => None,
            // Their generation stays in use, so the undo point needs a copy.
            KeyChange::InPlace(_) => {
                let copy =
                    KeySet { generation: store.new_generation(), count: stored.keys.len() as u64 };
                allocations.push(copy.allocation());
                for pair in stored.keys.values() {
                    items.push(pair.to_item(copy.generation)?);
                }
                Some(copy)
            }
        };
        if items.is_empty() {
            return Ok(Staged { write: None, heads, keys, old_keys });
        }

        let pacer = pacer.within(STAGING_TIMEOUT);
        let (write, put) = StagedWrite::new(store, self.project(), allocations)?;
        let reserve = |store: Store| {
            let put = put.clone();
            async move { store.db.write(put).await }
        };
        pacer.paced(RETENTION_UNITS, reserve).await?;
        pacer.put_all(items).await?;
        Ok(Staged { write: Some(write), heads, keys, old_keys })
    }

    fn writes(&self, store: &Store, staged: Staged) -> Result<Vec<Write>> {
        let (last_load, undo_point) =
            (self.last_load(store), self.undo_point(store, staged.old_keys));
        let mut writes = vec![
            self.project_write(store, &last_load, staged.keys, undo_point.as_ref())?,
            Write::put(last_load.to_item(self.project(), self.source.origin)?),
        ];
        writes.extend(staged.write.map(|write| write.release()));

        for (name, _) in &self.tables {
            let write = match staged.heads.iter().find(|head| head.name_digest == *name) {
                Some(head) => Write::put(
                    head.clone().succeeding(self.stored.heads.get(name)).to_item(self.project())?,
                ),
                None => Write::delete(key::head(self.project(), *name)),
            };
            writes.push(match self.stored.heads.get(name) {
                Some(old) => old.guard(write),
                None => write,
            });
        }
        if let (KeyChange::InPlace(keys), Some(state)) = (&self.keys, &self.stored.state) {
            for key in keys {
                writes.push(self.key_write(store, state.key_generation, key)?);
            }
        }
        if let Some(point) = undo_point {
            writes.push(Retention::for_undo(store, point).put(self.project())?);
        }
        Ok(writes)
    }

    /// There is none unless a table is replaced, or the keys of a project that had some change.
    fn undo_point(&self, store: &Store, keys: Option<KeySet>) -> Option<UndoPoint> {
        let state = self.stored.state.as_ref()?;
        let keep = |name: NameDigest| KeptTable {
            name_digest: name,
            head: self.stored.heads.get(&name).cloned(),
            child: None,
        };
        let tables: Vec<_> = self.tables.iter().map(|(name, _)| keep(*name)).collect();
        let replaces =
            tables.iter().any(|table| table.head.is_some()) || keys.is_some_and(|it| it.count > 0);
        replaces.then(|| UndoPoint {
            action: if self.source.origin == Origin::Mysql {
                "migrate_mysql"
            } else {
                "migrate_firebase"
            }
            .to_owned(),
            table_name: None,
            at: store.now(),
            number: state.undo_points + 1,
            tables,
            keys,
            table_count: state.table_count,
        })
    }

    fn last_load(&self, store: &Store) -> LastLoad {
        let old = self.stored.last_load.as_ref();
        let mut tables = old.map(|old| old.tables.clone()).unwrap_or_default();
        for (name, table) in &self.tables {
            match table {
                Some(table) => tables.insert(*name, table.digest()),
                None => tables.remove(name),
            };
        }
        let (as_of, was_as_of) = (self.source.as_of, old.and_then(|old| old.as_of));
        let unchanged = old.filter(|_| !self.changes_data());
        LastLoad {
            version: self.stored.state.as_ref().map_or(0, |state| state.version) + 1,
            tables,
            keys: keys_digest(self.source.keys.iter()),
            // New data brings its own time, even an earlier one. Otherwise a wrong source with a late time
            // would make every right one seem too old.
            as_of: if unchanged.is_some() { as_of.max(was_as_of) } else { as_of.or(was_as_of) },
            loaded_at: unchanged.map_or_else(|| store.now(), |old| old.loaded_at),
            switched: self.switches || old.is_some_and(|old| old.switched),
        }
    }

    fn project_write(
        &self,
        store: &Store,
        last_load: &LastLoad,
        keys: Option<Generation>,
        undo_point: Option<&UndoPoint>,
    ) -> Result<Write> {
        let Self { stored, source, .. } = self;
        let theirs =
            if source.origin == Origin::Mysql { Backend::Mysql } else { Backend::Firebase };
        let old = stored
            .state
            .clone()
            .unwrap_or_else(|| ProjectState::new(store, &source.channel, theirs));
        let is_here = self.switches || old.backend == Backend::Datablock;
        let mut state = ProjectState {
            backend: if is_here { Backend::Datablock } else { theirs },
            committed_at: last_load.loaded_at,
            origin: Some(self.source.origin),
            version: last_load.version,
            table_count: last_load.tables.len() as u64,
            key_generation: keys.unwrap_or(old.key_generation),
            key_count: self.source.keys.len() as u64,
            undo_points: undo_point.map_or(old.undo_points, |point| point.number),
            ..old
        };
        state.paddings =
            state.paddings_with(source.tables.iter().map(|it| &it.name).chain(source.keys.keys()));
        state.put_over(stored.state.as_ref())
    }

    fn key_write(&self, store: &Store, generation: Generation, key: &String) -> Result<Write> {
        let write = match self.source.keys.get(key) {
            Some(json) => {
                Write::put(KeyValue::migrated(key, json, store.new_id()).to_item(generation)?)
            }
            None => Write::delete(key::key_value(generation, key)),
        };
        Ok(match self.stored.keys.get(key) {
            Some(old) => write.only_if_equal("write_id", old.write_id),
            None => write.only_if_absent().may_recur(),
        })
    }
}
