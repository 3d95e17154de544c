//! Counts, sums and other measures of a table's records, in groups.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::filter::Filter;
use super::measure::{Measure, Totals};
use super::readings::Readings;
use super::scan::{GroupReader, Scan, check_held};
use crate::deadline::Deadline;
use crate::error::{Kind, Result};
use crate::json;
use crate::limits::{MAX_AGGREGATE_GROUPS, MAX_MEASURES};
use crate::typed::{Cell, Ranks, TypedColumn, TypedGrid, Value};

const MAX_KEY_COLUMNS: usize = 2;
const UNKNOWN: u32 = u32::MAX;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Aggregate {
    /// Each is `["count"]`, or a function and a column, such as `["mean", "mass"]`. The functions are `count`, `sum`, `mean`, `median`, `min`, `max` and `distinct`.
    pub measures: Vec<Vec<String>>,
    /// Up to two columns. Without any, all the records are one group.
    #[serde(default)]
    pub group_by: Vec<String>,
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Aggregated {
    /// In the order of their keys.
    pub groups: Vec<AggregateGroup>,
    /// How each column that is measured, grouped by or tested was read.
    pub readings: Readings,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AggregateGroup {
    /// For each of `group_by`, the cell as it is first written, or `null` for blank ones.
    #[schemars(with = "Vec<Json>")]
    pub key: Vec<Box<RawValue>>,
    /// For each of `measures`. It is `null` where there is nothing to measure.
    #[schemars(with = "Vec<Json>")]
    pub values: Vec<Box<RawValue>>,
}

impl Aggregate {
    /// The columns that it must read, unless that is all of them. It refuses one past a limit.
    pub fn needs(&self) -> Result<Option<Vec<String>>> {
        self.filter.check()?;
        if !(1..=MAX_MEASURES).contains(&self.measures.len()) {
            let message = format!("Give from 1 to {MAX_MEASURES} measures, such as [\"count\"].");
            return Err(Kind::BadRequest.because(message));
        }
        self.parsed_measures()?;
        if self.group_by.len() > MAX_KEY_COLUMNS {
            return Err(
                Kind::BadRequest.because(format!("group_by may have {MAX_KEY_COLUMNS} columns."))
            );
        }
        let named = self.columns().map(str::to_owned).chain(self.filter.columns().cloned());
        Ok((!self.filter.searches()).then(|| named.collect()))
    }

    pub fn compute(&self, grid: &TypedGrid, deadline: Deadline) -> Result<Aggregated> {
        self.compute_among(grid, (0..grid.ids.len()).collect(), deadline)
    }

    /// The same of some of the grid's rows. Columns are read as a whole all the same.
    pub fn compute_among(
        &self,
        grid: &TypedGrid,
        rows: Vec<usize>,
        deadline: Deadline,
    ) -> Result<Aggregated> {
        let mut groups = Groups::new(self, grid)?;
        let searched = Vec::from_iter(grid.columns.keys().map(String::as_str));
        let tests = self.filter.tests(grid)?;
        groups.add(grid, &self.filter.rows(grid, &tests, rows, &searched, deadline)?, deadline)?;
        groups.finish()
    }

    /// The same for a big table.
    pub async fn compute_of_groups(
        &self,
        mut scan: Scan<'_, impl GroupReader>,
    ) -> Result<Aggregated> {
        let (mut groups, deadline) = (Groups::new(self, scan.outline())?, scan.deadline);
        let (columns, mut candidates) = (Vec::from_iter(self.columns()), scan.candidates()?);
        let known: usize = candidates.iter().filter_map(|it| it.count).sum();
        if columns.is_empty() {
            groups.totals.iter_mut().for_each(|totals| totals.add_records(known));
            candidates.retain(|it| it.count.is_none());
        }
        let add = |grid: &TypedGrid, rows: Vec<usize>| {
            groups.add(grid, &rows, deadline)?;
            let held = groups.totals.iter().map(Totals::held);
            let (cells, bytes) = held.fold((0, 0), |sum, more| (sum.0 + more.0, sum.1 + more.1));
            check_held(cells, bytes)
        };
        scan.visit(&candidates, &columns, &scan.all_columns(), add).await?;
        groups.finish()
    }

    fn parsed_measures(&self) -> Result<Vec<Measure>> {
        self.measures.iter().map(|words| Measure::parse(words)).collect()
    }

    fn columns(&self) -> impl Iterator<Item = &str> {
        self.group_by
            .iter()
            .chain(self.measures.iter().filter_map(|words| words.get(1)))
            .map(String::as_str)
    }
}

/// The groups that were met so far, each numbered as it first appeared.
struct Groups<'a> {
    aggregate: &'a Aggregate,
    /// A measure that is asked for twice is worked out once.
    measures: IndexSet<Measure>,
    /// For each one that was asked for, its position among those.
    asked: Vec<usize>,
    readings: Readings,
    keys: [Dictionary; MAX_KEY_COLUMNS],
    /// Each group's numbers in those dictionaries.
    numbers: IndexSet<[u32; MAX_KEY_COLUMNS]>,
    totals: Vec<Totals>,
}

/// The values of a column that is grouped by. Each row group ranks its own, and this joins them.
#[derive(Default)]
struct Dictionary {
    /// Each with the JSON that stands for it.
    values: IndexMap<Value, String>,
    /// So that no spelling is read twice.
    spellings: IndexMap<String, u32>,
}

/// One row group's cells of such a column.
struct KeyColumn<'a> {
    column: &'a TypedColumn,
    ranks: Arc<Ranks>,
    /// For each rank, its number in the dictionary once that is known.
    numbers: Vec<u32>,
}

impl<'a> Groups<'a> {
    /// `outline` tells how the table's columns are read.
    fn new(aggregate: &'a Aggregate, outline: &TypedGrid) -> Result<Self> {
        let (Aggregate { group_by, filter, .. }, mut measures) = (aggregate, IndexSet::new());
        let asked =
            aggregate.parsed_measures()?.into_iter().map(|it| measures.insert_full(it).0).collect();
        let readings = filter.readings(outline, aggregate.columns())?;
        let totals = measures.iter().map(|measure| {
            let column = measure.column.as_ref().map(|name| filter.column(outline, name));
            Totals::new(measure, column.transpose()?.map(TypedColumn::survey))
        });
        let mut totals: Vec<Totals> = totals.collect::<Result<_>>()?;
        let numbers = IndexSet::from_iter(group_by.is_empty().then_some([0; MAX_KEY_COLUMNS]));
        totals.iter_mut().for_each(|totals| totals.grow_to(numbers.len()));
        Ok(Self { aggregate, measures, asked, readings, keys: Default::default(), numbers, totals })
    }

    fn add(&mut self, grid: &TypedGrid, rows: &[usize], deadline: Deadline) -> Result<()> {
        let groups = self.groups_of(grid, rows, deadline)?;
        for (measure, totals) in self.measures.iter().zip(&mut self.totals) {
            deadline.check()?;
            let column =
                measure.column.as_ref().map(|name| self.aggregate.filter.column(grid, name));
            totals.grow_to(self.numbers.len());
            totals.add(column.transpose()?, rows, &groups, deadline)?;
        }
        Ok(())
    }

    /// Each row's group. Rows are told apart by their ranks, and only a pair of ranks that is new
    /// to this grid is looked up.
    fn groups_of(
        &mut self,
        grid: &TypedGrid,
        rows: &[usize],
        deadline: Deadline,
    ) -> Result<Vec<u32>> {
        let mut columns = Vec::new();
        for name in &self.aggregate.group_by {
            let column = self.aggregate.filter.column(grid, name)?;
            let ranks = column.ranks(deadline)?;
            columns.push(KeyColumn { column, numbers: vec![UNKNOWN; ranks.len()], ranks });
        }
        let pairs: usize = columns.iter().map(|it| it.ranks.len()).product();
        let mut known = vec![UNKNOWN; if pairs <= 16 * grid.ids.len() { pairs } else { 0 }];
        let mut groups = Vec::with_capacity(rows.len());
        for &row in rows {
            let pair = columns
                .iter()
                .fold(0, |pair, it| pair * it.ranks.len() + it.ranks.of_row(row) as usize);
            groups.push(match known.get_mut(pair) {
                Some(group) if *group != UNKNOWN => *group,
                Some(group) => {
                    *group = self.group_of(&mut columns, row)?;
                    *group
                }
                None => self.group_of(&mut columns, row)?,
            });
        }
        Ok(groups)
    }

    fn group_of(&mut self, columns: &mut [KeyColumn], row: usize) -> Result<u32> {
        let mut key = [0; MAX_KEY_COLUMNS];
        for ((part, dictionary), it) in key.iter_mut().zip(&mut self.keys).zip(columns) {
            let number = &mut it.numbers[it.ranks.of_row(row) as usize];
            if *number == UNKNOWN {
                *number = dictionary.number(it.column, row);
            }
            *part = *number;
        }
        match self.numbers.insert_full(key).0 {
            MAX_AGGREGATE_GROUPS.. => Err(Kind::TableTooLarge.because(format!(
                "This has over {MAX_AGGREGATE_GROUPS} groups. Group by columns with fewer values, or add a condition."
            ))),
            group => Ok(group as u32),
        }
    }

    fn finish(mut self) -> Result<Aggregated> {
        let keys = &self.keys[..self.aggregate.group_by.len()];
        let key = |numbers: &[u32; MAX_KEY_COLUMNS]| {
            Vec::from_iter(
                keys.iter().zip(numbers).filter_map(|(it, at)| it.values.get_index(*at as usize)),
            )
        };
        let mut order = Vec::from_iter(self.numbers.iter().map(key).zip(0..));
        order.sort_unstable();
        let mut groups = Vec::new();
        for (key, group) in order {
            let values =
                self.asked.iter().map(|at| json::parse_stored(&self.totals[*at].result(group)?));
            groups.push(AggregateGroup {
                key: key
                    .into_iter()
                    .map(|(_, cell)| json::parse_stored(cell))
                    .collect::<Result<_>>()?,
                values: values.collect::<Result<_>>()?,
            });
        }
        Ok(Aggregated { groups, readings: self.readings })
    }
}

impl Dictionary {
    fn number(&mut self, column: &TypedColumn, row: usize) -> u32 {
        let json = column.json(row).unwrap_or("null");
        if let Some(number) = self.spellings.get(json) {
            return *number;
        }
        let value = column.reading().read(&Cell::of(Some(json)));
        let shown = if value == Value::Blank { "null" } else { json };
        let entry = self.values.entry(value);
        let number = entry.index() as u32;
        entry.or_insert_with(|| shown.to_owned());
        self.spellings.insert(json.to_owned(), number);
        number
    }
}
