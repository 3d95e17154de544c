//! A page of the records that match a query.

use std::collections::HashMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::filter::Filter;
use super::order::{Cursor, Order};
use super::origin::Origin;
use super::readings::Readings;
use crate::deadline::Deadline;
use crate::error::{Kind, Result};
use crate::grid::{Grid, GridBuilder};
use crate::json;
use crate::limits::{self, MAX_PAGE_BYTES, MAX_ROWS};
use crate::record::ID;
use crate::typed::{TypedColumn, TypedGrid};

const DEFAULT_PAGE_ROWS: u64 = 100;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Query {
    #[serde(flatten)]
    pub filter: Filter,
    /// The column to sort by. Cells that do not fit it come last but for blank ones, and ties are in id order.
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

/// The rows of one page.
#[derive(Debug)]
pub struct Selection {
    /// Their positions in the grid, in the query's order.
    pub rows: Vec<usize>,
    /// How many records match, over all pages.
    pub total: usize,
    pub cursor: Option<String>,
}

/// One page, as it is sent.
#[derive(Debug)]
pub struct Page {
    /// Unlike other grids, it has its rows in the query's order.
    pub records: Grid,
    pub total: usize,
    pub cursor: Option<String>,
    pub readings: Readings,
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

    pub fn page(&self, grid: &TypedGrid, origin: &Origin, deadline: Deadline) -> Result<Page> {
        let Selection { rows, total, cursor } =
            self.select(grid, (0..grid.ids.len()).collect(), origin, deadline)?;
        Ok(Page {
            records: self.records(grid, &rows)?,
            total,
            cursor,
            readings: self.readings(grid)?,
        })
    }

    /// The page, taken from some of the grid's rows. Columns are read as a whole all the same.
    pub fn select(
        &self,
        grid: &TypedGrid,
        among: Vec<usize>,
        origin: &Origin,
        deadline: Deadline,
    ) -> Result<Selection> {
        deadline.check()?;
        grid.column(self.sorted_by())?;
        let names = self.shown(grid)?;
        let shown: Vec<_> = names.iter().map(|name| (*name, &*grid.columns[*name])).collect();
        let mut rows =
            self.filter.rows(grid, &self.filter.tests(grid)?, among, &names, deadline)?;
        if self.distinct {
            rows = first_of_each(shown.iter().map(|(_, column)| *column), rows, deadline)?;
        }
        let total = rows.len();

        let after = self.after(origin)?;
        let order = self.order(grid, after.as_ref(), deadline)?;
        let (mut rows, remaining) = order.first(rows, &grid.ids, after.as_ref(), self.page_rows());
        rows.truncate(how_many_fit(grid, &shown, &rows));

        let last = rows.last().filter(|_| rows.len() < remaining);
        let cursor = last.map(|&row| order.cursor_at(row, grid.ids[row], origin)).transpose()?;
        Ok(Selection { rows, total, cursor })
    }

    pub(super) fn sorted_by(&self) -> &str {
        self.order_by.as_deref().unwrap_or(ID)
    }

    pub(super) fn page_rows(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_PAGE_ROWS) as usize
    }

    pub(super) fn after(&self, origin: &Origin) -> Result<Option<Cursor>> {
        self.cursor.as_deref().map(|text| Cursor::decode(text, origin)).transpose()
    }

    pub(super) fn order<'a>(
        &self,
        grid: &'a TypedGrid,
        after: Option<&Cursor>,
        deadline: Deadline,
    ) -> Result<Order<'a>> {
        let column = self.filter.column(grid, self.sorted_by())?;
        Order::new(column, self.descending, self.order_by.is_none(), after, deadline)
    }

    /// The chosen columns of some rows, in the order given.
    fn records(&self, grid: &TypedGrid, rows: &[usize]) -> Result<Grid> {
        let names = self.shown(grid)?;
        let columns: Vec<_> = names.iter().map(|name| &grid.columns[*name]).collect();
        let mut page = GridBuilder::new(names);
        for &row in rows {
            page.start_row(grid.ids[row]);
            for (position, column) in columns.iter().enumerate() {
                column.json(row).into_iter().for_each(|cell| page.set(position, cell));
            }
        }
        Ok(page.finish())
    }

    /// How each column that it returns, sorts by or tests was read.
    pub fn readings(&self, grid: &TypedGrid) -> Result<Readings> {
        self.filter.readings(grid, self.shown(grid)?.into_iter().chain(self.order_by.as_deref()))
    }

    /// The columns to return, apart from `id`.
    pub(super) fn shown<'a>(&'a self, grid: &'a TypedGrid) -> Result<Vec<&'a str>> {
        let Some(names) = &self.columns else {
            return Ok(grid.columns.keys().map(String::as_str).collect());
        };
        names.iter().try_for_each(|name| grid.column(name).map(drop))?;
        let present =
            names.iter().map(String::as_str).filter(|name| grid.columns.contains_key(*name));
        Ok(IndexSet::<_>::from_iter(present).into_iter().collect())
    }
}

/// Splits the rows into groups a column at a time, so that no whole row is ever held.
pub(crate) fn first_of_each<'a>(
    columns: impl Iterator<Item = &'a TypedColumn>,
    rows: Vec<usize>,
    deadline: Deadline,
) -> Result<Vec<usize>> {
    let mut leaders = vec![rows.first().copied().unwrap_or(0); rows.len()];
    for column in columns {
        deadline.check()?;
        let mut groups = HashMap::new();
        for (leader, &row) in leaders.iter_mut().zip(&rows) {
            *leader = *groups.entry((*leader, column.json(row))).or_insert(row);
        }
    }
    let firsts = rows.into_iter().zip(leaders).filter(|(row, leader)| row == leader);
    Ok(firsts.map(|(row, _)| row).collect())
}

fn how_many_fit(grid: &TypedGrid, columns: &[(&str, &TypedColumn)], rows: &[usize]) -> usize {
    let label = |name| json::size(&json::string(name)) + ",:".len();
    let labelled: Vec<_> = columns.iter().map(|(name, column)| (label(name), column)).collect();
    let mut bytes = 0;
    let fits = |row: &&usize| {
        let cells = labelled
            .iter()
            .filter_map(|(label, column)| Some(label + json::size(column.json(**row)?)));
        let id = r#"{"id":}"#.len() + grid.ids[**row].checked_ilog10().unwrap_or(0) as usize + 1;
        // As CSV, even a missing cell takes a comma.
        bytes += id + cells.sum::<usize>() + columns.len();
        bytes <= MAX_PAGE_BYTES
    };
    rows.iter().take_while(fits).count().max(1)
}
