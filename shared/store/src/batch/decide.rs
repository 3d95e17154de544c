//! What each write of a batch does to the records and keys that were read for it.

use std::collections::HashMap;

use datablock_model::batch::{KEY_COLUMN, Target, Write, check_precondition, patched};
use datablock_model::json::Canonical;
use datablock_model::limits::MAX_BATCH_BYTES;
use datablock_model::time::Millis;
use datablock_model::{Error, ID, Kind, Record, Result, json, quoted};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::key_values::{KeyEdit, KeyWrite, Operation};
use crate::project::{Identity, ProjectState, Rights, Subject, Verb};
use crate::records::checks::{can_reach, check_replacement, may_be_excused, record_not_found};
use crate::table::{Edit, TableLookup};

/// For each write, what its single action would reply.
pub(super) type Results = Vec<Box<RawValue>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    /// It travels with the writes, since the instance that commits them may be another's.
    pub caller: Identity,
    pub writes: Vec<Write>,
    pub shows_deleted: bool,
}

/// The tables and keys, as the batches of one commit have left them so far.
#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub state: &'a ProjectState,
    /// For each name that a write gives, its table's place in `tables`.
    pub positions: &'a HashMap<&'a str, usize>,
    pub tables: Vec<TableEdit<'a>>,
    pub keys: KeyEdit<'a>,
    pub now: Millis,
}

#[derive(Clone)]
pub(super) struct TableEdit<'a> {
    pub lookup: &'a TableLookup,
    pub edit: Edit<'a>,
}

impl Batch {
    pub(super) fn rights(&self, state: &ProjectState, table: &str, now: Millis) -> Rights {
        Rights::of(&self.caller, state, Subject::Table(table), now)
    }

    /// Whether a write depends on what its record holds.
    pub(super) fn needs_cells(
        &self,
        state: &ProjectState,
        rights: &Rights,
        write: &Write,
        id: u64,
    ) -> bool {
        reads(write)
            || rights.columns().next().is_some()
            || match write {
                Write::Update { record, .. } => may_be_excused(state, id, &record.into()),
                _ => self.shows_deleted,
            }
    }

    /// Refuses what the rules forbid whatever is stored, so that no other error tells the caller anything.
    pub(super) fn check_rules(&self, draft: &Draft) -> Result<()> {
        let check = |write: &Write| {
            let rights = draft.rights(self, write);
            if reads(write) {
                rights.check(Verb::Read)?;
            }
            match verb(write) {
                // Which of the two a key needs depends on whether it exists.
                Verb::Update if write.table().is_none() && rights.allows(Verb::Create) => Ok(()),
                verb => rights.check(verb).map(drop),
            }
        };
        self.writes
            .iter()
            .enumerate()
            .try_for_each(|(at, write)| check(write).map_err(write.blame(at)))
    }
}

impl Draft<'_> {
    /// A refusal leaves it as it was.
    pub(super) fn apply(&mut self, batch: &Batch) -> Result<Results> {
        batch.check_rules(self)?;
        let (mut next, mut ids, mut results) = (self.clone(), Vec::new(), Results::new());
        for (position, write) in batch.writes.iter().enumerate() {
            let (id, json) = next.decide(batch, write, &ids).map_err(write.blame(position))?;
            ids.push(id);
            results.push(json::parse_stored(&json)?);
        }
        let mut counts = vec![0; next.tables.len()];
        batch
            .writes
            .iter()
            .filter_map(Write::table)
            .for_each(|name| counts[self.positions[name]] += 1);
        let shared = next.tables.iter_mut().zip(counts).filter(|(_, count)| *count > 1);
        shared.for_each(|(table, _)| table.edit.mark_as_batch());
        *self = next;
        Ok(results)
    }

    fn rights(&self, batch: &Batch, write: &Write) -> Rights {
        let stored = |name| Subject::Table(&self.tables[self.positions[name]].lookup.name);
        Rights::of(&batch.caller, self.state, write.table().map_or(Subject::Keys, stored), self.now)
    }

    /// Gives the record's id, and the result. `ids` are those of the earlier writes.
    fn decide(&mut self, batch: &Batch, write: &Write, ids: &[u64]) -> Result<(u64, String)> {
        let rights = self.rights(batch, write);
        match (write, write.target()) {
            (Write::Create { table_name, record, ids: links }, _) => {
                let mut cells = record.clone();
                cells
                    .extend(links.iter().map(|(name, at)| (name.clone(), Canonical::of(ids[*at]))));
                self.create(table_name, &rights, &Record::from(&cells))
            }
            (_, Target::Record(table, id)) => {
                let (state, id) = (self.state, id.unwrap_or_default());
                let table = &mut self.tables[self.positions[table]];
                Ok((id, table.replace(state, batch, &rights, write, id)?))
            }
            (_, Target::Key(key)) => Ok((0, self.write_key(key, rights, write)?)),
        }
    }

    fn create(&mut self, table: &str, rights: &Rights, record: &Record) -> Result<(u64, String)> {
        rights.check_written(Verb::Create, record)?;
        record.check_new(self.state.limits())?;
        let position = self.positions[table];
        if self.tables[position].is_absent() {
            self.tables[position].lookup.check_new()?;
            let new = self.tables.iter().filter(|it| it.lookup.head.is_none() && !it.is_absent());
            self.state.limits().check_tables(self.state.table_count + new.count() as u64 + 1)?;
        }
        let id = self.tables[position].edit.create(record)?;
        Ok((id, record.to_json(id)))
    }

    fn write_key(&mut self, key: &str, rights: Rights, write: &Write) -> Result<String> {
        // A key that is not there reads as `null`, as in `get_key_value`.
        let old = (KEY_COLUMN, self.keys.value(key).unwrap_or("null"));
        check_precondition(write.conditions(), 0, &Record::from_iter([old]))?;
        let operation = match write {
            Write::Increment { by, .. } => {
                Operation::Increment(Canonical::of(by.clone().unwrap_or(1.into())).into_string())
            }
            Write::SetKey { value, .. } if !value.is_null() => {
                Operation::Set(value.as_str().to_owned())
            }
            _ => Operation::Delete,
        };
        self.keys.apply(&KeyWrite { key: key.to_owned(), operation, rights })?;
        let value = self.keys.value(key).unwrap_or("null");
        Ok(format!(r#"{{"key":{},"value":{value}}}"#, json::string(key)))
    }
}

impl TableEdit<'_> {
    fn is_absent(&self) -> bool {
        self.lookup.head.is_none() && self.edit.is_empty()
    }

    /// Updates, patches or deletes a record. One that is not there refuses the batch, since the other
    /// writes would be applied without it.
    fn replace(
        &mut self,
        state: &ProjectState,
        batch: &Batch,
        rights: &Rights,
        write: &Write,
        id: u64,
    ) -> Result<String> {
        if self.is_absent() {
            return Err(self.lookup.not_found());
        }
        self.check_columns(write)?;
        let is_there = (!reads(write) || can_reach(&self.edit, rights, Verb::Read, id)?)
            && can_reach(&self.edit, rights, verb(write), id)?;
        if !is_there {
            return Err(match write.conditions() {
                [] => record_not_found(&self.lookup.name),
                _ => Kind::ConditionFailed.because("There is no such record."),
            });
        }
        let old = batch.needs_cells(state, rights, write, id).then(|| self.edit.record(id));
        let old = old.transpose()?.unwrap_or_default();
        check_precondition(write.conditions(), id, &old)?;
        let new = match write {
            Write::Update { record, .. } => Record::from(record),
            Write::Patch { unset, set, add, .. } => patched(&old, unset, set, add)?,
            _ => {
                self.edit.delete(id)?;
                let shown =
                    if rights.allows_on(Verb::Read, &old) { old } else { Record::default() };
                return Ok(if batch.shows_deleted { shown.to_json(id) } else { "null".to_owned() });
            }
        };
        rights.check_written(Verb::Update, &new)?;
        check_replacement(state, id, &new, may_be_excused(state, id, &new).then_some(&old))?;
        self.edit.update(id, &new)?;
        Ok(new.to_json(id))
    }

    /// A condition on a misspelt column would hold, or fail, whatever the record is.
    fn check_columns(&self, write: &Write) -> Result<()> {
        let is_known =
            |name: &str| name == ID || self.edit.has_column(name) || write.writes_to(name);
        match write.conditions().iter().find(|condition| !is_known(&condition.0)) {
            Some(unknown) => Err(Kind::ColumnNotFound
                .because(format!("The table has no column {}.", quoted(&unknown.0)))),
            None => Ok(()),
        }
    }
}

/// A key's `Update` stands for `Create` too.
fn verb(write: &Write) -> Verb {
    match write {
        Write::Create { .. } => Verb::Create,
        Write::Delete { .. } => Verb::Delete,
        Write::SetKey { value, .. } if value.is_null() => Verb::Delete,
        _ => Verb::Update,
    }
}

/// Whether its outcome shows something of what is stored.
fn reads(write: &Write) -> bool {
    matches!(write, Write::Patch { .. } | Write::Increment { .. }) || !write.conditions().is_empty()
}

pub(super) fn weight(results: &Results) -> usize {
    results.iter().map(|result| result.get().len()).sum()
}

pub(super) fn too_large() -> Error {
    Kind::BodyTooLarge.because(format!(
        "A batch may be {MAX_BATCH_BYTES} bytes, and so may its results, and it must fit one transaction \
         with the records that it replaces. Send fewer writes at a time."
    ))
}
