//! A column's values, each spelling by itself, for a list to tick or to merge from.

use std::cmp::Reverse;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::Filter;
use super::scan::{GroupReader, Scan};
use super::variable::Variable;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::json::Canonical;
use crate::limits::{MAX_LISTED_VALUE_BYTES, MAX_LISTED_VALUES};
use crate::typed::TypedGrid;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ValueQuery {
    pub column_name: String,
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Values {
    /// The most common, in the column's order. Blank cells are not among them.
    values: Vec<Counted>,
    /// How many there are in all.
    total: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Counted {
    value: Canonical,
    count: usize,
}

impl ValueQuery {
    /// The columns that it must read, unless that is all of them.
    pub fn needs(&self) -> Result<Option<Vec<String>>> {
        self.filter.check()?;
        let named = self.filter.columns().chain([&self.column_name]);
        Ok((!self.filter.searches()).then(|| named.cloned().collect()))
    }

    pub fn list(&self, grid: &TypedGrid, deadline: Deadline) -> Result<Values> {
        self.of_rows(grid, &self.filter.matching(grid, deadline)?, deadline)
    }

    /// The same for a big table.
    pub async fn list_groups(&self, mut scan: Scan<'_, impl GroupReader>) -> Result<Values> {
        scan.outline().column(&self.column_name)?;
        let searched = scan.all_columns();
        let grid = scan.gather(&[&self.column_name], &searched, |_, rows| Ok(rows)).await?;
        self.of_rows(&grid, &Vec::from_iter(0..grid.ids.len()), scan.deadline)
    }

    fn of_rows(&self, grid: &TypedGrid, rows: &[usize], deadline: Deadline) -> Result<Values> {
        let column = self.filter.column(grid, &self.column_name)?;
        let (variable, mut counts) = (Variable::new(column, rows, deadline)?, IndexMap::new());
        for (row, json) in rows.iter().filter_map(|&row| Some((row, column.json(row)?))) {
            counts.entry(json).or_insert((row, 0)).1 += 1;
        }
        counts.retain(|_, (row, _)| !variable.is_blank(*row));
        let (total, mut bytes) = (counts.len(), 0);
        counts.sort_by_key(|_, (_, count)| Reverse(*count));
        let fits = |(json, _): &(&str, _)| {
            bytes += json.len();
            bytes <= MAX_LISTED_VALUE_BYTES
        };
        let mut kept = Vec::from_iter(counts.into_iter().take(MAX_LISTED_VALUES).take_while(fits));
        kept.sort_by_key(|(_, (row, _))| variable.rank(*row));
        let values = kept
            .into_iter()
            .map(|(json, (_, count))| Counted { value: Canonical(json.to_owned()), count });
        Ok(Values { values: values.collect(), total })
    }
}
