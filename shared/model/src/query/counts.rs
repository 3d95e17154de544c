//! The charts that count values. When there are too many, they keep the most common.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::figure::{Figure, LeftOut};
use super::variable::Variable;
use crate::typed::ValueType;

const MAX_NUMBER_BARS: usize = 100;
/// Each needs room for its label.
const MAX_TEXT_BARS: usize = 30;
const MAX_CROSS_TAB_COLUMNS: usize = 10;
const MAX_CROSS_TAB_ROWS: usize = 20;

/// A cell that does not fit its column, such as `4 or more`, can be counted all the same.
pub(super) fn bars(rows: &[usize], x: &Variable, left_out: &mut LeftOut) -> Figure {
    let present: Vec<_> = rows.iter().copied().filter(|&row| !x.is_blank(row)).collect();
    left_out.blank = rows.len() - present.len();
    let numeric = x.value_type() == ValueType::Number
        && present.iter().all(|&row| x.magnitude(row).is_some());
    let counts = most_common(&present, x, if numeric { MAX_NUMBER_BARS } else { MAX_TEXT_BARS });
    left_out.beyond_limit = present.len() - counts.iter().map(|(_, count)| count).sum::<usize>();
    let bars = counts.into_iter().map(|(rank, count)| (x.label(rank), count)).collect();
    Figure::Bars { bars, numeric }
}

/// Blank cells are a value here, since who did not answer is part of a survey's result.
pub(super) fn cross_tab(
    rows: &[usize],
    x: &Variable,
    y: &Variable,
    left_out: &mut LeftOut,
) -> Figure {
    let across = most_common(rows, x, MAX_CROSS_TAB_COLUMNS);
    let down = most_common(rows, y, MAX_CROSS_TAB_ROWS);
    let mut counts = vec![vec![0; across.len()]; down.len()];
    for &row in rows {
        let find =
            |kept: &[(u32, usize)], rank| kept.binary_search_by_key(&rank, |(rank, _)| *rank);
        match (find(&down, y.rank(row)), find(&across, x.rank(row))) {
            (Ok(line), Ok(column)) => counts[line][column] += 1,
            _ => left_out.beyond_limit += 1,
        }
    }
    let labels = |kept: &[(u32, usize)], of: &Variable| {
        kept.iter().map(|(rank, _)| of.label(*rank)).collect()
    };
    Figure::CrossTab { xs: labels(&across, x), ys: labels(&down, y), counts }
}

/// Ranks with their counts, in the order of the values.
fn most_common(rows: &[usize], variable: &Variable, limit: usize) -> Vec<(u32, usize)> {
    let mut counts = BTreeMap::new();
    for &row in rows {
        *counts.entry(variable.rank(row)).or_insert(0) += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.truncate(limit);
    counts.sort_unstable();
    counts
}
