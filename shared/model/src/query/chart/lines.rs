//! Line charts. Rows with the same `x`, or too close to tell apart, are averaged.

use indexmap::IndexSet;

use super::figure::{Averaging, Figure, LeftOut, Point, Scale, each};
use crate::query::span::{Span, tidy};
use crate::query::variable::Variable;
use crate::typed::ValueType;

const MAX_POINTS: usize = 400;

pub(super) fn line(
    rows: Vec<usize>,
    x: &Variable,
    y: &Variable,
    by: Option<&Variable>,
    left_out: &mut LeftOut,
) -> Figure {
    let scale = match x.value_type() {
        ValueType::Number => Scale::Numbers,
        ValueType::Instant => Scale::Years,
        ValueType::Time => Scale::Hours,
        ValueType::Boolean | ValueType::Text => Scale::Positions,
    };
    let rows = if x.is_continuous() {
        left_out.keep(rows, &[], &[x, y])
    } else {
        left_out.keep(rows, &[x], &[y])
    };
    let mut positions = IndexSet::<u32>::from_iter(
        rows.iter().filter(|_| !x.is_continuous()).map(|&row| x.rank(row)),
    );
    if x.is_calendar() {
        positions.sort_unstable();
    }
    let across = |row| {
        x.magnitude(row).unwrap_or_else(|| positions.get_index_of(&x.rank(row)).unwrap_or(0) as f64)
    };

    let mut averaging = Averaging::default();
    let series = each(left_out.split(rows, by), |rows| {
        let mut drawn = Vec::from_iter(
            rows.iter()
                .zip(y.magnitudes(rows))
                .map(|(&row, height)| (across(row), height, x.rank(row))),
        );
        drawn.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.2.cmp(&b.2)));
        let distinct = drawn.chunk_by(|a, b| a.2 == b.2).count();
        let (span, is_crowded) = (Span::of(drawn.iter().map(|row| row.0)), distinct > MAX_POINTS);
        averaging.repeats |= distinct < drawn.len();
        averaging.neighbours |= is_crowded;

        let step = |x: f64| (span.share(x) * (MAX_POINTS - 1) as f64).round();
        let point = |group: &[(f64, f64, u32)]| {
            let (at, _, rank) = group[group.len() / 2];
            let y = tidy(group.iter().map(|row| row.1 / group.len() as f64).sum());
            Point { x: at, y, label: x.label(rank) }
        };
        drawn
            .chunk_by(|a, b| if is_crowded { step(a.0) == step(b.0) } else { a.2 == b.2 })
            .map(point)
            .collect()
    });
    Figure::Line { series, scale, averaging }
}
