//! Scatter plots. Rows that would be drawn on top of each other share a heavier dot.

use indexmap::IndexMap;

use super::categories::MAX_CATEGORIES;
use super::figure::{Cloud, Figure, LeftOut, Placement, Trend, each};
use crate::query::span::Span;
use crate::query::variable::Variable;

const MAX_DOTS: usize = 2_500;
const FINEST_GRID: f64 = 3_200.0;
/// How much of its slot a strip takes.
const STRIP_WIDTH: f64 = 0.6;
/// Their multiples fill a range evenly, and do not line up with each other's.
const JITTER_STEPS: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];

type Dots = Vec<([f64; 2], usize)>;

pub(super) fn scatter(
    rows: Vec<usize>,
    axes: [&Variable; 2],
    by: Option<&Variable>,
    has_trend: bool,
    left_out: &mut LeftOut,
) -> Figure {
    let continuous = Vec::from_iter(axes.into_iter().filter(|axis| axis.is_continuous()));
    let mut rows = left_out.keep(rows, &axes, &continuous);
    let strips = axes.map(|axis| {
        (!axis.is_continuous()).then(|| left_out.keep_common(&mut rows, axis, MAX_CATEGORIES))
    });
    let locate = |(turn, &row): (usize, &usize)| {
        [0, 1].map(|axis| match &strips[axis] {
            Some(ranks) => {
                axes[axis].place(row, ranks) as f64
                    + STRIP_WIDTH * ((0.5 + turn as f64 * JITTER_STEPS[axis]).fract() - 0.5)
            }
            None => axes[axis].magnitude(row).unwrap_or_default(),
        })
    };
    let mut series = each(left_out.split(rows, by), |rows| {
        let points = Vec::from_iter(rows.iter().enumerate().map(locate));
        let trend = if has_trend && continuous.len() == 2 { trend(&points) } else { None };
        let dots =
            merge(points.into_iter().map(|point| (point, 1)), |point| point.map(f64::to_bits));
        Cloud { dots, trend }
    });

    let all = || series.iter().flat_map(|it| &it.data.dots);
    let spans = [0, 1].map(|axis| Span::of(all().map(|(point, _)| point[axis])));
    let merged = all().count() > MAX_DOTS;
    let mut cells = FINEST_GRID;
    while series.iter().map(|it| it.data.dots.len()).sum::<usize>() > MAX_DOTS {
        for one in &mut series {
            one.data.dots = merge(one.data.dots.iter().copied(), |point| {
                [0, 1].map(|axis| (spans[axis].share(point[axis]) * cells) as u64)
            });
        }
        cells *= 0.7;
    }
    let [x, y] = [0, 1].map(|axis| match &strips[axis] {
        Some(ranks) => Placement::Strips(axes[axis].labels(ranks)),
        None => Placement::Along(spans[axis]),
    });
    Figure::Scatter { x, y, series, merged }
}

/// One dot for each cell, in the place of its heaviest, so that every dot is where a row is.
fn merge(
    dots: impl Iterator<Item = ([f64; 2], usize)>,
    cell: impl Fn([f64; 2]) -> [u64; 2],
) -> Dots {
    let mut cells = IndexMap::new();
    for (point, weight) in dots {
        let (place, heaviest, total) = cells.entry(cell(point)).or_insert((point, 0, 0));
        if weight > *heaviest {
            (*place, *heaviest) = (point, weight);
        }
        *total += weight;
    }
    cells.into_values().map(|(place, _, total)| (place, total)).collect()
}

fn trend(points: &[[f64; 2]]) -> Option<Trend> {
    let mean = [0, 1]
        .map(|axis| points.iter().map(|point| point[axis] / points.len() as f64).sum::<f64>());
    let spread = |a: usize, b: usize| {
        points.iter().map(|it| (it[a] - mean[a]) * (it[b] - mean[b])).sum::<f64>()
    };
    let slope = spread(0, 1) / spread(0, 0);
    let intercept = mean[1] - slope * mean[0];
    let r_squared = if spread(1, 1) == 0.0 { 1.0 } else { slope * spread(0, 1) / spread(1, 1) };
    let Span { low, high } = Span::of(points.iter().map(|point| point[0]));
    let ends = [low, high].map(|x| (x, intercept + slope * x));
    let is_drawable =
        low < high && [r_squared, ends[0].1, ends[1].1].iter().all(|it| it.is_finite());
    is_drawable.then_some(Trend { slope, intercept, r_squared, ends })
}
