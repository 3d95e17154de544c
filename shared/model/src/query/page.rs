//! Sorting and paging. A cursor names the last row sent and not a position, so rows that come and
//! go before it never make a later page skip or repeat one.

use std::cmp::Ordering;
use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::Filter;
use super::origin::{Mark, Origin};
use super::value::Value;
use crate::deadline::Deadline;
use crate::error::{Error, Kind, Result};
use crate::grid::Grid;
use crate::limits;
use crate::limits::{MAX_PAGE_BYTES, MAX_ROWS};
use crate::record::ID;

const DEFAULT_PAGE_ROWS: u64 = 100;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Query {
    #[serde(flatten)]
    pub filter: Filter,
    /// The column to sort by. Blank cells come last, and ties are in id order.
    pub order_by: Option<String>,
    #[serde(default)]
    pub descending: bool,
    /// The columns to return and to search, besides `id`. By default, all.
    pub columns: Option<Vec<String>>,
    /// Keeps only the first record of each combination of those columns.
    #[serde(default)]
    pub distinct: bool,
    /// The most records in a page. A page of large records may hold fewer.
    #[schemars(range(min = 1, max = MAX_ROWS))]
    pub limit: Option<u64>,
    /// From the previous page of the same query.
    pub cursor: Option<String>,
}

#[derive(Debug)]
pub struct Page {
    /// Unlike other grids, its rows are in the query's order.
    pub grid: Grid,
    /// How many records match, over all pages.
    pub total: usize,
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    #[serde(flatten)]
    mark: Mark,
    id: u64,
    cell: Option<String>,
}

impl Query {
    /// The columns that it must read, unless that is all of them. It refuses a query past a limit.
    pub fn needs(&self) -> Result<Option<Vec<String>>> {
        self.filter.check()?;
        if self.limit.is_some_and(|limit| !(1..=MAX_ROWS).contains(&limit)) {
            return Err(Kind::BadRequest.because(format!("limit must be from 1 to {MAX_ROWS}.")));
        }
        let Some(columns) = &self.columns else {
            return Ok(None);
        };
        limits::check_columns(columns.iter().filter(|name| *name != ID))?;
        let chosen = columns.iter().filter(|name| *name != ID).chain(&self.order_by);
        Ok(Some(chosen.chain(self.filter.columns()).cloned().collect()))
    }

    pub fn page(&self, grid: &Grid, origin: &Origin, deadline: Deadline) -> Result<Page> {
        let shown = self.chosen_columns(grid);
        let mut rows = self.filter.rows(grid, &shown, deadline)?;
        if self.distinct {
            rows = first_of_each(&shown, rows, deadline)?;
        }
        let total = rows.len();
        deadline.check()?;

        let keys = Value::column(grid, self.order_by.as_deref().unwrap_or(ID));
        let place = |row: usize| (&keys[row], grid.ids[row]);
        if let Some(cursor) = &self.cursor {
            let last = Cursor::decode(cursor, origin)?;
            let key = Value::of(last.cell.as_deref());
            rows.retain(|&row| self.order(place(row), (&key, last.id)).is_gt());
        }
        let remaining = rows.len();
        let limit = self.limit.unwrap_or(DEFAULT_PAGE_ROWS) as usize;
        let order = |a: &usize, b: &usize| self.order(place(*a), place(*b));
        if remaining > limit {
            rows.select_nth_unstable_by(limit, order);
            rows.truncate(limit);
        }
        rows.sort_unstable_by(order);
        deadline.check()?;
        rows.truncate(how_many_fit(&shown, &rows));

        let last = rows.last().filter(|_| rows.len() < remaining);
        let cursor = last.map(|&row| {
            Cursor { mark: origin.mark(), id: grid.ids[row], cell: keys[row].to_cell() }.encode()
        });
        Ok(Page { grid: shown.pick(&rows), total, cursor: cursor.transpose()? })
    }

    fn chosen_columns(&self, grid: &Grid) -> Grid {
        let Some(names) = &self.columns else {
            return grid.clone();
        };
        let present = |name: &String| Some((name.clone(), grid.columns.get(name)?.clone()));
        Grid { ids: grid.ids.clone(), columns: names.iter().filter_map(present).collect() }
    }

    fn order(&self, (a, a_id): (&Value, u64), (b, b_id): (&Value, u64)) -> Ordering {
        let by_value = match (a.is_blank(), b.is_blank()) {
            (false, false) if self.descending => b.cmp(a),
            (false, false) => a.cmp(b),
            (a_blank, b_blank) => a_blank.cmp(&b_blank),
        };
        by_value.then(a_id.cmp(&b_id))
    }
}

impl Cursor {
    fn encode(&self) -> Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).map_err(Error::internal)?))
    }

    fn decode(text: &str, origin: &Origin) -> Result<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        let cursor: Self = serde_json::from_slice(&bytes)
            .map_err(|_| Kind::BadRequest.because("cursor is not one that query_records gave."))?;
        if !origin.fits(&cursor.mark) {
            let message = "The table was replaced after the last page. Start from the first.";
            return Err(Kind::StaleCursor.because(message));
        }
        Ok(cursor)
    }
}

/// Splits the rows into groups a column at a time, so that no whole row is ever held.
fn first_of_each(grid: &Grid, rows: Vec<usize>, deadline: Deadline) -> Result<Vec<usize>> {
    let mut leaders = vec![rows.first().copied().unwrap_or(0); rows.len()];
    for column in grid.columns.values() {
        deadline.check()?;
        let cells: Vec<_> = column.cells().take(grid.ids.len()).collect();
        let mut groups = HashMap::new();
        for (leader, &row) in leaders.iter_mut().zip(&rows) {
            *leader = *groups.entry((*leader, cells[row])).or_insert(row);
        }
    }
    let firsts = rows.into_iter().zip(leaders).filter(|(row, leader)| row == leader);
    Ok(firsts.map(|(row, _)| row).collect())
}

fn how_many_fit(grid: &Grid, rows: &[usize]) -> usize {
    let sizes = grid.record_sizes();
    let mut bytes = 0;
    let fits = |row: &&usize| {
        // As CSV, even a missing cell takes a comma.
        bytes += sizes[**row] + grid.columns.len();
        bytes <= MAX_PAGE_BYTES
    };
    rows.iter().take_while(fits).count().max(1)
}
