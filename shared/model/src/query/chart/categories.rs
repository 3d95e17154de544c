//! The charts with a place for each value. When there are too many, they keep the most common.

use super::figure::{Figure, LeftOut, Quartiles, Series, each};
use crate::query::measure::Function;
use crate::query::span::{Span, tidy};
use crate::query::variable::Variable;
use crate::typed::ValueType;

const MAX_NUMBER_BARS: usize = 100;
/// Each needs room for its label.
pub(super) const MAX_CATEGORIES: usize = 30;
const MAX_CROSS_TAB_COLUMNS: usize = 10;
const MAX_CROSS_TAB_ROWS: usize = 20;
const MAX_OUTLIERS: usize = 40;

/// A cell that does not fit its column, such as `4 or more`, gets a bar all the same.
pub(super) fn bars(
    rows: Vec<usize>,
    x: &Variable,
    measure: Option<(Function, &Variable)>,
    by: Option<&Variable>,
    left_out: &mut LeftOut,
) -> Figure {
    let rows = left_out.keep(rows, &[x], measure.map(|(_, y)| y).as_slice());
    let numeric =
        x.value_type() == ValueType::Number && rows.iter().all(|&row| x.magnitude(row).is_some());
    let height = |rows: &[usize]| {
        let Some((function, y)) = measure else { return rows.len() as f64 };
        let numbers = y.sorted_magnitudes(rows);
        tidy(match function {
            Function::Sum => numbers.iter().sum(),
            Function::Median => quantile(&numbers, 0.5),
            _ => numbers.iter().map(|number| number / numbers.len() as f64).sum(),
        })
    };
    let limit = if numeric { MAX_NUMBER_BARS } else { MAX_CATEGORIES };
    let (labels, series) = by_category(rows, (x, limit), by, left_out, height);
    Figure::Bars { labels, series, numeric }
}

/// A box of `y` for each `x`, or one box if there is no `x`.
pub(super) fn boxes(
    rows: Vec<usize>,
    x: Option<&Variable>,
    y: &Variable,
    by: Option<&Variable>,
    left_out: &mut LeftOut,
) -> Figure {
    let rows = left_out.keep(rows, x.as_slice(), &[y]);
    let summarise = |rows: &[usize]| quartiles(&y.sorted_magnitudes(rows));
    let (labels, series) = match x {
        Some(x) => by_category(rows, (x, MAX_CATEGORIES), by, left_out, summarise),
        None => (
            vec![String::new()],
            each(left_out.split(rows, by), |rows| {
                vec![(!rows.is_empty()).then(|| summarise(rows))]
            }),
        ),
    };
    Figure::Boxes { labels, series }
}

/// Blank cells are a value here, since who did not answer is part of a survey's result.
pub(super) fn cross_tab(
    mut rows: Vec<usize>,
    x: &Variable,
    y: &Variable,
    left_out: &mut LeftOut,
) -> Figure {
    let across = left_out.keep_common(&mut rows, x, MAX_CROSS_TAB_COLUMNS);
    let down = left_out.keep_common(&mut rows, y, MAX_CROSS_TAB_ROWS);
    let mut counts = vec![vec![0; across.len()]; down.len()];
    for row in rows {
        counts[y.place(row, &down)][x.place(row, &across)] += 1;
    }
    Figure::CrossTab { xs: x.labels(&across), ys: y.labels(&down), counts }
}

type Summaries<T> = Vec<Series<Vec<Option<T>>>>;

/// `summarise` is given the rows of one series in one category, and never none.
fn by_category<T>(
    mut rows: Vec<usize>,
    (x, limit): (&Variable, usize),
    by: Option<&Variable>,
    left_out: &mut LeftOut,
    summarise: impl Fn(&[usize]) -> T,
) -> (Vec<String>, Summaries<T>) {
    let ranks = left_out.keep_common(&mut rows, x, limit);
    let series = each(left_out.split(rows, by), |rows| {
        let mut places = vec![Vec::new(); ranks.len()];
        rows.iter().for_each(|&row| places[x.place(row, &ranks)].push(row));
        places.iter().map(|rows| (!rows.is_empty()).then(|| summarise(rows))).collect()
    });
    (x.labels(&ranks), series)
}

fn quartiles(sorted: &[f64]) -> Quartiles {
    let five = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| tidy(quantile(sorted, share)));
    let reach = 1.5 * (five[3] - five[1]);
    let (near, mut far): (Vec<f64>, Vec<f64>) =
        sorted.iter().partition(|it| (five[1] - reach..=five[3] + reach).contains(it));
    far.dedup();
    let some = far.iter().step_by(far.len().div_ceil(MAX_OUTLIERS).max(1)).chain(far.last());
    let whiskers = Span::of(near.into_iter().chain([five[1], five[3]]));
    let mut outliers = Vec::from_iter(some.copied());
    outliers.dedup();
    Quartiles { count: sorted.len(), five, whiskers, outliers }
}

/// Between two numbers it interpolates, as a spreadsheet's `QUARTILE` does.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let at = share * (sorted.len() - 1) as f64;
    sorted[at.floor() as usize] * (1.0 - at.fract()) + sorted[at.ceil() as usize] * at.fract()
}
