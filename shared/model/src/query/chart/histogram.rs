//! Counts in buckets of one width.

use super::figure::{Figure, LeftOut, each};
use crate::error::{Kind, Result};
use crate::json;
use crate::limits::MAX_BUCKETS;
use crate::query::span::{Span, tidy};
use crate::query::variable::Variable;

const USUAL_BUCKETS: f64 = 25.0;

pub(super) fn histogram(
    rows: Vec<usize>,
    x: &Variable,
    size: Option<f64>,
    by: Option<&Variable>,
    left_out: &mut LeftOut,
) -> Result<Figure> {
    let rows = left_out.keep(rows, &[], &[x]);
    let groups = left_out.split(rows, by);
    let numbers = Vec::from_iter(groups.iter().flat_map(|group| x.magnitudes(&group.data)));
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
    let buckets = (bucket(span.high) - first) as usize + 1;
    let series = each(groups, |rows| {
        let mut counts = vec![0; buckets];
        x.magnitudes(rows).for_each(|number| counts[(bucket(number) - first) as usize] += 1);
        counts
    });
    let edges = (0..=buckets).map(|at| tidy((first + at as f64) * size)).collect();
    Ok(Figure::Histogram { edges, series })
}
