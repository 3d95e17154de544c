//! A read of a table takes several calls, so it is not one moment. Each record must have been as it
//! shows at some time during the read, and all of them in one generation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::record::Request;
use crate::model::{Cells, Records, Table, Tag, comparable};
use crate::simulation::Outcome;

pub(super) const ROUTES: [&str; 3] = ["read_records", "query_records", "get_column"];

/// For each generation and id, the last write to that record, and what it replaced.
pub(super) type LastWrites = BTreeMap<(Tag, u64), (Tag, Option<Cells>)>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Seen {
    shown: Shown,
    /// The requests that were not acknowledged when the read began.
    unanswered: Vec<Tag>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Shown {
    NoTable,
    Records(Records),
    /// A column's name and its cells, which come without their ids.
    Column(String, Vec<String>),
}

/// A read under way that is not explained yet. Its maps are by generation.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Read {
    seen: Arc<Seen>,
    /// The ids of the records that were never as shown.
    unexplained: BTreeMap<Tag, BTreeSet<u64>>,
    /// Each cell that each record has had in the column, and `None` if it has been absent.
    cells: BTreeMap<Tag, BTreeMap<u64, BTreeSet<Option<String>>>>,
}

impl Seen {
    pub(super) fn new(Request { action, outcome, .. }: &Request, unanswered: Vec<Tag>) -> Self {
        let shown = match outcome {
            Outcome::Done(Value::Null) if action.route == "get_column" => Shown::NoTable,
            Outcome::Done(Value::Array(cells)) if action.route == "get_column" => {
                let name = action.text("column_name").to_owned();
                Shown::Column(name, cells.iter().map(Value::to_string).collect())
            }
            Outcome::Done(reply) => Shown::Records(records(&comparable(action, reply.clone()))),
            refusal => {
                assert_eq!(*refusal, Outcome::Refused("TABLE_NOT_FOUND".to_owned()));
                Shown::NoTable
            }
        };
        Self { shown, unanswered }
    }

    /// What a record can show as now. A transaction's head can show before its record, so a write
    /// that is not acknowledged yet may be in the order already, and its record read as it was.
    fn versions<'a>(
        &self,
        table: &'a Table,
        id: u64,
        last_writes: &'a LastWrites,
    ) -> impl Iterator<Item = Option<&'a Cells>> + use<'a> {
        let last = last_writes.get(&(table.generation, id));
        let lagging = last.filter(|(writer, _)| self.unanswered.contains(writer));
        lagging.map(|(_, replaced)| replaced.as_ref()).into_iter().chain([table.records.get(&id)])
    }
}

impl Read {
    pub(super) fn new(seen: Arc<Seen>) -> Self {
        Self { seen, unexplained: BTreeMap::new(), cells: BTreeMap::new() }
    }

    /// Takes in the table as it is now.
    pub(super) fn is_explained_by(
        &mut self,
        table: Option<&Table>,
        last_writes: &LastWrites,
    ) -> bool {
        match (table, &self.seen.shown) {
            (Some(table), Shown::Records(shown)) => {
                let all = || shown.keys().chain(table.records.keys()).copied().collect();
                let ids = self.unexplained.entry(table.generation).or_insert_with(all);
                let versions = |id| self.seen.versions(table, id, last_writes);
                ids.retain(|id| versions(*id).all(|version| version != shown.get(id)));
                ids.is_empty()
            }
            (Some(table), Shown::Column(name, shown)) => {
                let is_first_look = !self.cells.contains_key(&table.generation);
                let cells = self.cells.entry(table.generation).or_default();
                let cell = |record: &Cells| record.get(name).unwrap_or(&Value::Null).to_string();
                for id in 1..=table.last_id {
                    let earlier = || BTreeSet::from_iter((!is_first_look).then_some(None));
                    let versions = self.seen.versions(table, id, last_writes);
                    cells.entry(id).or_insert_with(earlier).extend(versions.map(|it| it.map(cell)));
                }
                if table.columns.contains(name) {
                    can_spell(cells, shown)
                } else {
                    shown.is_empty()
                }
            }
            (table, shown) => table.is_none() && *shown == Shown::NoTable,
        }
    }
}

/// Whether choosing one version of each record, in the order of their ids, gives these cells.
fn can_spell(records: &BTreeMap<u64, BTreeSet<Option<String>>>, cells: &[String]) -> bool {
    let mut lengths = BTreeSet::from([0]);
    for versions in records.values() {
        let extend = |length: usize| {
            versions.iter().filter_map(move |version| match version {
                None => Some(length),
                Some(cell) => (cells.get(length) == Some(cell)).then_some(length + 1),
            })
        };
        lengths = lengths.into_iter().flat_map(extend).collect();
    }
    lengths.contains(&cells.len())
}

fn records(reply: &Value) -> Records {
    let mut records = Records::new();
    for record in reply.as_array().unwrap() {
        let mut cells = record.as_object().unwrap().clone();
        let id = cells.remove("id").unwrap().as_u64().unwrap();
        assert!(records.keys().all(|earlier| *earlier < id), "ids repeat or fall in {reply}");
        records.insert(id, cells);
    }
    records
}
