//! Some keys as a commit found them, and as its writes have left them so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datablock_dynamo::{Key, Write};
use datablock_model::time::Millis;
use datablock_model::{Result, limits};

use super::item::KeyValue;
use super::write::{KeyWrite, Sum};
use crate::project::ProjectState;
use crate::schema::key;
use crate::store::Store;

#[derive(Clone)]
pub(crate) struct KeyEdit<'a> {
    state: &'a ProjectState,
    read: Arc<BTreeMap<String, KeyValue>>,
    values: BTreeMap<String, String>,
    migrated: BTreeSet<String>,
    count: u64,
    /// Each key that an answer may rest on, and whether it was written.
    is_written: BTreeMap<String, bool>,
}

impl<'a> KeyEdit<'a> {
    pub(crate) async fn read(
        store: &Store,
        state: &'a ProjectState,
        keys: &[&str],
    ) -> Result<Self> {
        let names = keys.iter().flat_map(|key| spellings(state, key));
        let wanted: Vec<Key> =
            names.map(|name| key::key_value(state.key_generation, &name)).collect();
        let (mut found, mut read) = (store.db.get_many(wanted.clone()).await?, BTreeMap::new());
        for key in &wanted {
            read.extend(found.take::<KeyValue>(key)?.map(|pair| (pair.key.clone(), pair)));
        }
        let values = read.values().map(|pair| (pair.key.clone(), pair.json.clone())).collect();
        let migrated =
            read.values().filter(|pair| !pair.made_here).map(|pair| pair.key.clone()).collect();
        let (read, count) = (Arc::new(read), state.key_count);
        let mut edit = Self { state, read, values, migrated, count, is_written: BTreeMap::new() };
        edit.is_written = keys.iter().map(|key| (edit.stored_name(key), false)).collect();
        Ok(edit)
    }

    /// As JSON.
    pub(crate) fn value(&self, key: &str) -> Option<&str> {
        self.values.get(&self.stored_name(key)).map(String::as_str)
    }

    /// A refusal changes nothing.
    pub(crate) fn apply(&mut self, write: &KeyWrite) -> Result<Sum> {
        let (name, old) = (self.stored_name(&write.key), self.value(&write.key));
        let new = write.apply(old)?;
        match (old, &new) {
            (None, Some(_)) => {
                limits::check_keys(self.count + 1)?;
                self.count += 1;
            }
            (Some(_), None) => {
                self.count = self.count.saturating_sub(1);
                self.migrated.remove(&name);
            }
            _ => {}
        }
        match &new {
            Some(json) => self.values.insert(name.clone(), json.clone()),
            None => self.values.remove(&name),
        };
        self.is_written.insert(name, true);
        Ok(write.answer(new))
    }

    /// The update of the Project item, and a write or a check for each key.
    pub(crate) fn into_writes(
        self,
        store: &Store,
        queue_until: Option<Millis>,
    ) -> Result<(Write, Vec<Write>)> {
        let (state, mut writes) = (self.state, Vec::new());
        for (name, is_written) in self.is_written {
            let item_key = key::key_value(state.key_generation, &name);
            let write = match self.values.get(&name) {
                _ if !is_written => Write::check(item_key),
                Some(json) => {
                    let made_here = !self.migrated.contains(&name);
                    let pair = KeyValue { made_here, ..KeyValue::new(store, &name, json) };
                    Write::put(pair.to_item(state.key_generation)?)
                }
                None => Write::delete(item_key),
            };
            writes.push(match self.read.get(&name) {
                Some(old) => write.only_if_equal("write_id", old.write_id),
                None => write.only_if_absent().may_recur(),
            });
        }
        let recount = state
            .update("SET #key_count = :count, #queue_until = :until, #recounted_at = :now")
            .with(":now", store.now())
            .with(":count", self.count)
            .with(":until", queue_until.unwrap_or(state.queue_until))
            .only_if_equal("key_generation", state.key_generation)
            .only_if_equal("key_count", state.key_count)
            .may_recur();
        Ok((recount, writes))
    }

    fn stored_name(&self, key: &str) -> String {
        let answers = |name: &String| {
            name == key || self.state.has_other_spellings(!self.migrated.contains(name))
        };
        let stored =
            spellings(self.state, key).find(|it| self.values.contains_key(it) && answers(it));
        stored.unwrap_or_else(|| self.state.new_key(key).to_owned())
    }
}

fn spellings(state: &ProjectState, key: &str) -> impl Iterator<Item = String> + use<> {
    [key.to_owned()].into_iter().chain(state.other_spellings(key))
}
