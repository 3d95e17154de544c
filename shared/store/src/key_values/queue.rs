//! Deciding many writes to a project's keys, for one commit. They all share one queue, since new
//! keys contend for the project's count.

use std::collections::{BTreeMap, BTreeSet};

use datablock_dynamo::{Key, Write};
use datablock_model::time::Millis;
use datablock_model::{NameDigest, Result, limits};

use super::item::KeyValue;
use super::write::{KeyWrite, Sum};
use crate::project::{Project, ProjectState};
use crate::queue::{Plan, Resource};
use crate::schema::key;

pub(super) struct KeyQueue<'a>(pub &'a Project);

/// The keys that a commit is about, as its writes have left them so far.
struct PendingKeys<'a> {
    state: &'a ProjectState,
    values: BTreeMap<String, String>,
    /// Those that answer to another spelling too.
    migrated: BTreeSet<String>,
    count: u64,
}

impl Resource for KeyQueue<'_> {
    type Write = KeyWrite;
    type Answer = Sum;

    /// No table's name has this digest.
    fn id(&self) -> NameDigest {
        NameDigest::default()
    }

    async fn plan(&self, writes: &[KeyWrite], queue_until: Option<Millis>) -> Result<Plan<Sum>> {
        let project = self.0;
        let state = project.state().await?;
        let item_key = |name: &str| key::key_value(state.key_generation, name);
        let names = writes.iter().flat_map(|write| spellings(&state, &write.key));
        let wanted: Vec<Key> = names.map(|name| item_key(&name)).collect();
        let mut found = project.store.db.get_many(wanted.clone()).await?;
        let mut read = BTreeMap::new();
        for key in &wanted {
            read.extend(found.take::<KeyValue>(key)?.map(|pair| (pair.key.clone(), pair)));
        }

        let values = read.values().map(|pair| (pair.key.clone(), pair.json.clone())).collect();
        let migrated =
            read.values().filter(|pair| !pair.made_here).map(|pair| pair.key.clone()).collect();
        let mut keys = PendingKeys { state: &state, values, migrated, count: state.key_count };
        let (mut answers, mut is_written) = (Vec::new(), BTreeMap::<String, bool>::new());
        for write in writes {
            let name = keys.stored_name(&write.key);
            let answer = keys.apply(&name, write);
            *is_written.entry(name).or_default() |= answer.is_ok();
            answers.push(answer);
        }

        let mut writes = vec![recount(&state, keys.count, queue_until)];
        for (name, is_written) in is_written {
            let write = match keys.values.get(&name) {
                _ if !is_written => Write::check(item_key(&name)),
                Some(json) => {
                    let made_here = !keys.migrated.contains(&name);
                    let pair = KeyValue { made_here, ..KeyValue::new(&project.store, &name, json) };
                    Write::put(pair.to_item(state.key_generation)?)
                }
                None => Write::delete(item_key(&name)),
            };
            writes.push(match read.get(&name) {
                Some(old) => write.only_if_equal("write_id", old.write_id),
                None => write.only_if_absent().may_recur(),
            });
        }
        Ok(Plan { answers, writes })
    }

    fn divert(&self, until: Millis) -> Write {
        Write::update(self.0.key(), "SET #queue_until = :until")
            .only_if_present()
            .with(":until", until)
    }
}

impl PendingKeys<'_> {
    fn stored_name(&self, key: &str) -> String {
        let stored = spellings(self.state, key).find(|name| match name == key {
            true => self.values.contains_key(name),
            false => self.migrated.contains(name),
        });
        stored.unwrap_or_else(|| key.to_owned())
    }

    fn apply(&mut self, name: &str, write: &KeyWrite) -> Result<Sum> {
        let old = self.values.get(name).map(String::as_str);
        let new = write.apply(old)?;
        match (old, &new) {
            (None, Some(_)) => {
                limits::check_keys(self.count + 1)?;
                self.count += 1;
            }
            (Some(_), None) => {
                self.count = self.count.saturating_sub(1);
                self.migrated.remove(name);
            }
            _ => {}
        }
        match &new {
            Some(json) => self.values.insert(name.to_owned(), json.clone()),
            None => self.values.remove(name),
        };
        Ok(write.answer(new))
    }
}

fn spellings(state: &ProjectState, key: &str) -> impl Iterator<Item = String> + use<> {
    [key.to_owned()].into_iter().chain(state.other_spellings(key))
}

fn recount(state: &ProjectState, count: u64, queue_until: Option<Millis>) -> Write {
    state
        .update("SET #key_count = :count, #queue_until = :until")
        .with(":count", count)
        .with(":until", queue_until.unwrap_or(state.queue_until))
        .only_if_equal("key_generation", state.key_generation)
        .only_if_equal("key_count", state.key_count)
        .may_recur()
}
