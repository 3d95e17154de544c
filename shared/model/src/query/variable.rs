//! A column, as one axis of a chart sees it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::typed::{Ranks, TypedColumn, ValueType};

const MAX_LABEL_CHARS: usize = 80;
const CALENDARS: [&str; 2] = [
    "monday tuesday wednesday thursday friday saturday sunday",
    "january february march april may june july august september october november december",
];
/// A column with more values than this is no list of days or months, however they are spelt.
const MAX_CALENDAR_VALUES: usize = 100;

pub(super) struct Variable<'a> {
    column: &'a TypedColumn,
    ranks: Arc<Ranks>,
    /// For each of the column's ranks, its place among days or months, if it holds those.
    calendar: Option<Vec<u32>>,
    /// For each rank, the first of the chart's rows that has it.
    firsts: Vec<Option<usize>>,
}

impl<'a> Variable<'a> {
    pub(super) fn new(column: &'a TypedColumn, rows: &[usize], deadline: Deadline) -> Result<Self> {
        let ranks = column.ranks(deadline)?;
        let mut firsts = vec![None; ranks.len()];
        rows.iter().rev().for_each(|row| firsts[ranks.of_row(*row) as usize] = Some(*row));
        let mut variable = Self { column, ranks, calendar: None, firsts };
        if let Some(order) = variable.calendar_order() {
            let mut places = vec![0; order.len()];
            (0..).zip(&order).for_each(|(place, rank)| places[*rank] = place);
            variable.firsts = order.iter().map(|rank| variable.firsts[*rank]).collect();
            variable.calendar = Some(places);
        }
        Ok(variable)
    }

    /// If most of its values name weekdays, or months: its ranks, with those first and in order.
    fn calendar_order(&self) -> Option<Vec<usize>> {
        let values = self
            .firsts
            .iter()
            .flatten()
            .filter(|row| !self.is_blank(**row))
            .take(MAX_CALENDAR_VALUES + 1)
            .count();
        CALENDARS.into_iter().filter(|_| values <= MAX_CALENDAR_VALUES).find_map(|names| {
            let place = |first: &Option<usize>| {
                let word =
                    self.column.cell((*first)?).text().trim().trim_end_matches('.').to_lowercase();
                names.split(' ').position(|name| word.len() >= 3 && name.starts_with(&word))
            };
            (self.firsts.iter().filter_map(place).count() * 2 > values).then(|| {
                let mut order = Vec::from_iter(0..self.firsts.len());
                order.sort_by_cached_key(|rank| place(&self.firsts[*rank]).unwrap_or(usize::MAX));
                order
            })
        })
    }

    pub(super) fn is_calendar(&self) -> bool {
        self.calendar.is_some()
    }

    pub(super) fn value_type(&self) -> ValueType {
        self.column.reading().value_type()
    }

    /// Whether its values lie along an axis, and are not only in an order.
    pub(super) fn is_continuous(&self) -> bool {
        !matches!(self.value_type(), ValueType::Boolean | ValueType::Text)
    }

    pub(super) fn is_blank(&self, row: usize) -> bool {
        self.column.reading().is_blank(&self.column.cell(row))
    }

    /// Equal for the rows that mean the same, however they spell it.
    pub(super) fn rank(&self, row: usize) -> u32 {
        let rank = self.ranks.of_row(row);
        self.calendar.as_ref().map_or(rank, |places| places[rank as usize])
    }

    /// Where a row's rank is among some, which are in order.
    pub(super) fn place(&self, row: usize, among: &[u32]) -> usize {
        among.partition_point(|rank| *rank < self.rank(row))
    }

    /// The ranks that most of some rows have, in order.
    pub(super) fn most_common(&self, rows: &[usize], limit: usize) -> Vec<u32> {
        let mut counts = BTreeMap::new();
        rows.iter().for_each(|&row| *counts.entry(self.rank(row)).or_insert(0_usize) += 1);
        let mut ranks = Vec::from_iter(counts.keys().copied());
        ranks.sort_by_cached_key(|rank| Reverse(counts[rank]));
        ranks.truncate(limit);
        ranks.sort_unstable();
        ranks
    }

    pub(super) fn magnitude(&self, row: usize) -> Option<f64> {
        let value = || self.column.reading().fitting(&self.column.cell(row));
        self.is_continuous().then(value)??.magnitude()
    }

    /// Of those of some rows that have one.
    pub(super) fn magnitudes(&self, rows: &[usize]) -> impl Iterator<Item = f64> {
        rows.iter().filter_map(|&row| self.magnitude(row))
    }

    pub(super) fn sorted_magnitudes(&self, rows: &[usize]) -> Vec<f64> {
        let mut numbers = Vec::from_iter(self.magnitudes(rows));
        numbers.sort_by(f64::total_cmp);
        numbers
    }

    pub(super) fn labels(&self, ranks: &[u32]) -> Vec<String> {
        ranks.iter().map(|rank| self.label(*rank)).collect()
    }

    /// A value as the first row that has it spells it.
    pub(super) fn label(&self, rank: u32) -> String {
        match self.firsts[rank as usize].unwrap_or_default() {
            row if self.is_blank(row) => "(blank)".to_owned(),
            row => self.column.cell(row).text().chars().take(MAX_LABEL_CHARS).collect(),
        }
    }
}
