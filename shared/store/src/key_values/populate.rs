//! Adding a lesson's starter keys.

use std::collections::{HashMap, HashSet};

use datablock_dynamo::Key;
use datablock_model::json::Canonical;
use datablock_model::{Kind, Result, json, limits, quoted};
use indexmap::IndexMap;

use super::handle::Keys;
use super::item::{KeyValue, put_absent, recount};
use crate::project::ProjectState;
use crate::schema::key;

/// A transaction holds 100 items, and one is the Project.
const KEYS_A_TRANSACTION: usize = 99;

impl Keys<'_> {
    /// Adds the keys that are absent. Values are JSON text. Live keys are never copied to a new
    /// generation, since its commit could not tell that one had been overwritten. So more than one
    /// transaction's worth can be left half done, and repeating the call completes it.
    pub async fn populate(&self, values: &IndexMap<String, &str>) -> Result<()> {
        let (state, absent) = self.addable(self.starter_pairs(values)?).await?;
        for (index, some) in absent.chunks(KEYS_A_TRANSACTION).enumerate() {
            match self.add_all(state.clone(), some.to_vec()).await {
                Err(error) if index > 0 => {
                    let message =
                        format!("Only some keys were added. Repeat the request. ({error})");
                    return Err(Kind::OutcomeUnknown.because(message));
                }
                added => added?,
            }
        }
        Ok(())
    }

    /// Whether [`Self::populate`] would find nothing to add.
    pub(crate) async fn has_all(&self, values: &IndexMap<String, &str>) -> Result<bool> {
        Ok(self.absent(self.starter_pairs(values)?).await?.1.is_empty())
    }

    fn starter_pairs(&self, values: &IndexMap<String, &str>) -> Result<Vec<KeyValue>> {
        limits::check_keys(values.len() as u64)?;
        let mut pairs = Vec::new();
        for (key, text) in values {
            let pair = self.starter_pair(key, text);
            pairs.extend(pair.map_err(|error| error.at(format_args!("The key {}", quoted(key))))?);
        }
        Ok(pairs)
    }

    /// `null` is no value, as in `set_key_value`.
    fn starter_pair(&self, key: &str, text: &str) -> Result<Option<KeyValue>> {
        limits::check_key(key)?;
        let value: Canonical = json::parse_small(text, "the value", Kind::MaxValueLengthExceeded)?;
        limits::check_value(json::size(value.as_str()))?;
        Ok((!value.is_null()).then(|| KeyValue::new(&self.0.store, key, value.as_str())))
    }

    /// Those of the pairs that the project lacks.
    async fn absent(&self, mut pairs: Vec<KeyValue>) -> Result<(ProjectState, Vec<KeyValue>)> {
        let state = self.0.state().await?;
        if state.ignores_padding() {
            let mut names = HashSet::new();
            pairs.iter_mut().for_each(|pair| pair.key.truncate(state.new_key(&pair.key).len()));
            pairs.retain(|pair| names.insert(pair.key.clone()));
        }
        if state.key_count > 0 {
            let keys = |pair: &KeyValue| {
                let names = state.other_spellings(&pair.key).into_iter().chain([pair.key.clone()]);
                names.map(|name| key::key_value(state.key_generation, &name))
            };
            let wanted: Vec<Key> = pairs.iter().flat_map(keys).collect();
            let mut found = self.0.store.db.get_many(wanted.clone()).await?;
            let mut made_here = HashMap::new();
            for key in &wanted {
                made_here
                    .extend(found.take::<KeyValue>(key)?.map(|pair| (pair.key, pair.made_here)));
            }
            let answers = |name: &String| {
                made_here.get(name).is_some_and(|it| state.has_other_spellings(*it))
            };
            pairs.retain(|pair| {
                !made_here.contains_key(&pair.key)
                    && !state.other_spellings(&pair.key).iter().any(answers)
            });
        }
        Ok((state, pairs))
    }

    /// The same, if it has room for them.
    async fn addable(&self, pairs: Vec<KeyValue>) -> Result<(ProjectState, Vec<KeyValue>)> {
        let (state, pairs) = self.absent(pairs).await?;
        if !pairs.is_empty() {
            limits::check_keys(state.key_count + pairs.len() as u64)?;
        }
        Ok((state, pairs))
    }

    async fn add_all(&self, mut state: ProjectState, all: Vec<KeyValue>) -> Result<()> {
        let (mut attempts, mut pairs) = (self.0.store.db.attempts(), all.clone());
        while !pairs.is_empty() {
            let mut writes =
                pairs.iter().map(|pair| put_absent(&state, pair)).collect::<Result<Vec<_>>>()?;
            writes.push(recount(&state, pairs.len() as i64, self.0.store.now()));
            if self.0.store.db.transact(writes).await?.is_applied() {
                break;
            }
            attempts.back_off().await?;
            (state, pairs) = self.addable(all.clone()).await?;
        }
        Ok(())
    }
}
