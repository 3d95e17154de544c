//! The charts of numbers. When there are too many, they merge neighbours.

use std::collections::{HashMap, HashSet};

use super::figure::{Figure, LeftOut, Point, Scale};
use super::span::{Span, tidy};
use super::variable::Variable;
use crate::error::{Kind, Result};
use crate::json;
use crate::limits::MAX_BUCKETS;
use crate::typed::ValueType;

const USUAL_BUCKETS: f64 = 25.0;

const MAX_SCATTER_POINTS: usize = 3_000;
const MAX_LINE_POINTS: usize = 400;

pub(super) fn histogram(
    rows: &[usize],
    x: &Variable,
    size: Option<f64>,
    left_out: &mut LeftOut,
) -> Result<Figure> {
    let numbers: Vec<f64> =
        rows.iter().filter_map(|&row| left_out.locate(row, [x])).flatten().collect();
    let span = Span::of(numbers.iter().copied());
    let whole = numbers.iter().all(|number| number.fract() == 0.0);
    let size = size.unwrap_or_else(|| span.round_step(USUAL_BUCKETS).max(f64::from(whole)));
    if size < span.step(MAX_BUCKETS.into()) {
        let smallest = json::number(span.round_step(MAX_BUCKETS.into()));
        return Err(Kind::BadRequest.because(format!(
            "A histogram may have about {MAX_BUCKETS} buckets. Use a bucket size of {smallest} or more."
        )));
    }

    // Without tidying, 0.3 / 0.1 is just under 3, and 0.3 falls in the bucket below its own.
    let bucket = |number: f64| tidy(number / size).floor();
    let first = bucket(span.low);
    let mut counts = vec![0; (bucket(span.high) - first) as usize + 1];
    for number in numbers {
        counts[(bucket(number) - first) as usize] += 1;
    }
    let edges = (0..=counts.len()).map(|at| tidy((first + at as f64) * size)).collect();
    Ok(Figure::Histogram { edges, counts })
}

/// Points that would be drawn on top of each other become one.
pub(super) fn scatter(
    rows: &[usize],
    x: &Variable,
    y: &Variable,
    left_out: &mut LeftOut,
) -> Figure {
    let mut points: Vec<(f64, f64)> =
        rows.iter().filter_map(|&row| left_out.locate(row, [x, y])).map(Into::into).collect();
    let across = Span::of(points.iter().map(|point| point.0));
    let up = Span::of(points.iter().map(|point| point.1));
    let mut cells = 400.0;
    while points.len() > MAX_SCATTER_POINTS {
        let mut taken = HashSet::new();
        let cell = |span: Span, number| (span.share(number) * cells) as u32;
        points.retain(|&(x, y)| taken.insert((cell(across, x), cell(up, y))));
        cells /= 2.0;
    }
    Figure::Scatter(points)
}

/// Rows with the same `x`, or too close to tell apart, are averaged.
pub(super) fn line(rows: &[usize], x: &Variable, y: &Variable, left_out: &mut LeftOut) -> Figure {
    let scale = match x.value_type() {
        ValueType::Number => Scale::Numbers,
        ValueType::Instant => Scale::Years,
        ValueType::Time => Scale::Hours,
        ValueType::Boolean | ValueType::Text => Scale::Positions,
    };
    let (mut positions, mut drawn) = (HashMap::new(), Vec::new());
    for &row in rows {
        let rank = x.rank(row);
        if x.is_continuous() {
            drawn.extend(left_out.locate(row, [x, y]).map(|[at, height]| (at, height, rank)));
        } else if x.is_blank(row) {
            left_out.blank += 1;
        } else if let Some([height]) = left_out.locate(row, [y]) {
            let next = positions.len() as f64;
            drawn.push((*positions.entry(rank).or_insert(next), height, rank));
        }
    }
    drawn.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.2.cmp(&b.2)));

    let span = Span::of(drawn.iter().map(|row| row.0));
    let is_crowded = drawn.chunk_by(|a, b| a.2 == b.2).count() > MAX_LINE_POINTS;
    let step = |x: f64| (span.share(x) * (MAX_LINE_POINTS - 1) as f64).round();
    let points: Vec<_> = drawn
        .chunk_by(|a, b| if is_crowded { step(a.0) == step(b.0) } else { a.2 == b.2 })
        .map(|group| {
            let (at, _, rank) = group[group.len() / 2];
            let y = tidy(group.iter().map(|row| row.1 / group.len() as f64).sum());
            Point { x: at, y, label: x.label(rank) }
        })
        .collect();
    Figure::Line { averaged: points.len() < drawn.len(), points, scale }
}
