//! The charts of numbers. When there are too many, they merge neighbours.

use std::collections::{BTreeMap, HashSet};

use super::counts::label;
use super::figure::{Figure, LeftOut, Point, Scale};
use super::span::{Span, tidy};
use super::value::Value;
use crate::error::{Kind, Result};
use crate::json;
use crate::limits::MAX_BUCKETS;

const USUAL_BUCKETS: f64 = 25.0;

const MAX_SCATTER_POINTS: usize = 3_000;
const MAX_LINE_POINTS: usize = 400;

pub(super) fn histogram(
    values: &[Value],
    size: Option<f64>,
    left_out: &mut LeftOut,
) -> Result<Figure> {
    let drawn = values.iter().filter(|value| left_out.admits(&[], &[value]));
    let numbers: Vec<f64> = drawn.filter_map(Value::number).collect();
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
pub(super) fn scatter(xs: &[Value], ys: &[Value], left_out: &mut LeftOut) -> Figure {
    let drawn = xs.iter().zip(ys).filter(|(x, y)| left_out.admits(&[], &[x, y]));
    let mut points: Vec<_> = drawn.filter_map(|(x, y)| x.number().zip(y.number())).collect();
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
pub(super) fn line(xs: &[Value], ys: &[Value], left_out: &mut LeftOut) -> Figure {
    let scale = scale_of(xs);
    let mut positions = BTreeMap::new();
    let mut rows = Vec::new();
    for (x, y) in xs.iter().zip(ys) {
        let numbers: &[&Value] = if scale == Scale::Numbers { &[x, y] } else { &[y] };
        if left_out.admits(&[x], numbers) {
            let next = positions.len() as f64;
            let at = match scale {
                Scale::Numbers => x.number(),
                Scale::Years => year(x),
                Scale::Positions => Some(*positions.entry(x).or_insert(next)),
            };
            rows.extend(at.zip(y.number()).map(|(at, y)| (at, y, x)));
        }
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));

    let span = Span::of(rows.iter().map(|row| row.0));
    let crowded = rows.chunk_by(|a, b| a.0 == b.0).count() > MAX_LINE_POINTS;
    let slot =
        |x: f64| if crowded { (span.share(x) * (MAX_LINE_POINTS - 1) as f64).round() } else { x };
    let points: Vec<_> = rows
        .chunk_by(|a, b| slot(a.0) == slot(b.0))
        .map(|group| {
            let (x, _, value) = group[group.len() / 2];
            let y = tidy(group.iter().map(|row| row.1 / group.len() as f64).sum());
            Point { x, y, label: label(value) }
        })
        .collect();
    Figure::Line { averaged: points.len() < rows.len(), points, scale }
}

fn scale_of(xs: &[Value]) -> Scale {
    let present = || xs.iter().filter(|x| !x.is_blank());
    if 2 * present().filter_map(Value::number).count() > present().count() {
        Scale::Numbers
    } else if present().all(|x| year(x).is_some()) {
        Scale::Years
    } else {
        Scale::Positions
    }
}

/// `2024-07-01` as 2024.5. Months are taken as equal, which is closer than a chart can show.
fn year(value: &Value) -> Option<f64> {
    let text = value.text();
    let mut parts = text.splitn(3, '-').map(|part| part.parse::<u16>().ok());
    let (year, month, day) = (parts.next()??, parts.next()??, parts.next()??);
    let valid = text.find('-') == Some(4) && (1..=12).contains(&month) && (1..=31).contains(&day);
    valid.then(|| f64::from(year) + f64::from((month - 1) * 31 + day - 1) / 372.0)
}
