//! The charts that count values. When there are too many, they keep the most common.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::figure::{Figure, LeftOut};
use super::value::Value;

const MAX_NUMBER_BARS: usize = 100;
/// Each needs room for its label.
const MAX_TEXT_BARS: usize = 30;
const MAX_CROSS_TAB_COLUMNS: usize = 10;
const MAX_CROSS_TAB_ROWS: usize = 20;
const MAX_LABEL_CHARS: usize = 80;

pub(super) fn bars(values: &[Value], left_out: &mut LeftOut) -> Figure {
    let present: Vec<_> = values.iter().filter(|value| left_out.admits(&[value], &[])).collect();
    let numeric = present.iter().all(|value| value.number().is_some());
    let limit = if numeric { MAX_NUMBER_BARS } else { MAX_TEXT_BARS };
    let counts = most_common(present.iter().copied(), limit);
    left_out.beyond_limit = present.len() - counts.iter().map(|(_, count)| count).sum::<usize>();
    let bars = counts.into_iter().map(|(value, count)| (label(value), count)).collect();
    Figure::Bars { bars, numeric }
}

/// Blank cells are a value here, since who did not answer is part of a survey's result.
pub(super) fn cross_tab(xs: &[Value], ys: &[Value], left_out: &mut LeftOut) -> Figure {
    fn merged<'v, 'a>(value: &'v Value<'a>) -> &'v Value<'a> {
        if value.is_blank() { &Value::Null } else { value }
    }
    let across = most_common(xs.iter().map(merged), MAX_CROSS_TAB_COLUMNS);
    let down = most_common(ys.iter().map(merged), MAX_CROSS_TAB_ROWS);
    let mut counts = vec![vec![0; across.len()]; down.len()];
    for (x, y) in xs.iter().zip(ys) {
        let column = across.binary_search_by_key(&merged(x), |(value, _)| value);
        let row = down.binary_search_by_key(&merged(y), |(value, _)| value);
        match (row, column) {
            (Ok(row), Ok(column)) => counts[row][column] += 1,
            _ => left_out.beyond_limit += 1,
        }
    }
    let labels = |kept: &[(&Value, usize)]| kept.iter().map(|(value, _)| label(value)).collect();
    Figure::CrossTab { xs: labels(&across), ys: labels(&down), counts }
}

/// In the order of the values.
fn most_common<'v, 'a>(
    values: impl Iterator<Item = &'v Value<'a>>,
    limit: usize,
) -> Vec<(&'v Value<'a>, usize)> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_insert(0) += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.truncate(limit);
    counts.sort();
    counts
}

/// Text that looks like a number or a boolean is quoted, to tell its bar from theirs.
pub(super) fn label(value: &Value) -> String {
    let text: String = value.text().chars().take(MAX_LABEL_CHARS).collect();
    let is_scalar = || serde_json::from_str::<f64>(&text).is_ok() || text.parse::<bool>().is_ok();
    match value {
        _ if value.is_blank() => "(blank)".to_owned(),
        Value::Text(_) if is_scalar() => format!("\"{text}\""),
        _ => text,
    }
}
