//! What differs between two versions.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hash::Hash;

use datablock_model::limits::MAX_DIFF_SAMPLES;
use datablock_model::{Digest, Grid, ID, Kind, Record, Result, json, quoted};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

type RowJson = Map<String, Value>;

/// Rows are compared on the columns that both versions have.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Diff {
    pub columns_added: Vec<String>,
    pub columns_removed: Vec<String>,
    /// The columns in which some changed row differs.
    pub columns_changed: Vec<String>,
    pub added: Sampled<RowJson>,
    pub removed: Sampled<RowJson>,
    pub changed: Sampled<ChangedRow>,
    pub unchanged: usize,
    /// Whether the rows that both have come in another order.
    pub reordered: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Sampled<T> {
    pub count: usize,
    /// The first few.
    pub samples: Vec<T>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangedRow {
    pub before: RowJson,
    pub after: RowJson,
}

struct Row {
    id: u64,
    record: Record,
    /// Stands for its cells in the shared columns.
    cells: Digest,
    /// Its cell in the key column, if one is named.
    key: Option<String>,
}

impl Diff {
    /// Without a key, equal rows are matched first, so that one inserted row is not reported as a
    /// change to every row after it. The rest are matched by id.
    pub fn between(before: &Grid, after: &Grid, key: Option<&str>) -> Result<Self> {
        let lacks = |grid: &Grid, key: &str| grid.rows() > 0 && !grid.columns.contains_key(key);
        if let Some(key) = key.filter(|&key| key != ID && (lacks(before, key) || lacks(after, key)))
        {
            let message = format!("The key column {} must be in both versions.", quoted(key));
            return Err(Kind::BadRequest.because(message));
        }
        let (old, new) = (rows(before, after, key), rows(after, before, key));
        let mut pairs = Pairs { old: &old, new: &new, partners: BTreeMap::new() };
        if key.is_some() {
            pairs.join(|row| (&row.key, row.cells));
            pairs.join(|row| &row.key);
        } else if before.columns.keys().any(|name| after.columns.contains_key(name)) {
            pairs.join(|row| (row.id, row.cells));
            pairs.join(|row| row.cells);
            pairs.join(|row| row.id);
        }

        let matched = pairs.partners.iter().map(|(&to, &from)| (&old[from], &new[to]));
        let changed: Vec<_> = matched.filter(|(old, new)| old.cells != new.cells).collect();
        let differing: HashSet<&str> =
            changed.iter().flat_map(|(old, new)| differences(old, new)).collect();
        let shared = after.columns.keys().filter(|name| before.columns.contains_key(*name));
        let (removed, added) = pairs.single();
        Ok(Self {
            columns_added: only_in(after, before),
            columns_removed: only_in(before, after),
            columns_changed: shared
                .filter(|name| differing.contains(name.as_str()))
                .cloned()
                .collect(),
            added: Sampled::of(&added, |&at| new[at].to_json())?,
            removed: Sampled::of(&removed, |&at| old[at].to_json())?,
            changed: Sampled::of(&changed, |(old, new)| {
                Ok(ChangedRow { before: old.to_json()?, after: new.to_json()? })
            })?,
            unchanged: pairs.partners.len() - changed.len(),
            reordered: !pairs.partners.values().is_sorted(),
        })
    }
}

struct Pairs<'a> {
    old: &'a [Row],
    new: &'a [Row],
    /// The position of each matched new row, and that of its old row.
    partners: BTreeMap<usize, usize>,
}

impl<'a> Pairs<'a> {
    /// Matches single rows that have the same mark, in order.
    fn join<M: Hash + Eq>(&mut self, mark: impl Fn(&'a Row) -> M) {
        let (old, new) = self.single();
        let mut waiting = HashMap::<M, VecDeque<usize>>::new();
        for at in old {
            waiting.entry(mark(&self.old[at])).or_default().push_back(at);
        }
        for at in new {
            let partner = waiting.get_mut(&mark(&self.new[at])).and_then(VecDeque::pop_front);
            self.partners.extend(partner.map(|partner| (at, partner)));
        }
    }

    /// The old and the new rows that have no partner.
    fn single(&self) -> (Vec<usize>, Vec<usize>) {
        let taken: HashSet<_> = self.partners.values().collect();
        (
            (0..self.old.len()).filter(|at| !taken.contains(at)).collect(),
            (0..self.new.len()).filter(|at| !self.partners.contains_key(at)).collect(),
        )
    }
}

impl<T> Sampled<T> {
    fn of<R>(all: &[R], sample: impl Fn(&R) -> Result<T>) -> Result<Self> {
        let samples = all.iter().take(MAX_DIFF_SAMPLES).map(sample).collect::<Result<_>>()?;
        Ok(Self { count: all.len(), samples })
    }
}

impl Row {
    fn to_json(&self) -> Result<RowJson> {
        json::parse_stored(&self.record.to_json(self.id))
    }
}

fn rows(grid: &Grid, other: &Grid, key: Option<&str>) -> Vec<Row> {
    let row = |(id, record): (u64, Record)| {
        let shared = record.cells().filter(|(name, _)| other.columns.contains_key(*name));
        let cells =
            Digest::of_parts(BTreeMap::from_iter(shared).into_iter().flat_map(<[_; 2]>::from));
        let key = match key {
            Some(ID) => Some(id.to_string()),
            _ => {
                record.cells().find(|(name, _)| Some(*name) == key).map(|(_, cell)| cell.to_owned())
            }
        };
        Row { id, record, cells, key }
    };
    grid.records().map(row).collect()
}

fn differences<'a>(old: &'a Row, new: &'a Row) -> Vec<&'a str> {
    let (old, new) = (HashSet::<_>::from_iter(old.record.cells()), new.record.cells().collect());
    old.symmetric_difference(&new).map(|(name, _)| *name).collect()
}

fn only_in(grid: &Grid, other: &Grid) -> Vec<String> {
    grid.columns.keys().filter(|name| !other.columns.contains_key(*name)).cloned().collect()
}

#[cfg(test)]
mod tests;
