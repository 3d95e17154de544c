//! What a chart shows, ready to be drawn.

use schemars::JsonSchema;
use serde::Serialize;

use super::variable::Variable;

#[derive(Debug)]
pub enum Figure {
    Bars {
        bars: Vec<(String, usize)>,
        numeric: bool,
    },
    /// There is one more edge than there are counts.
    Histogram {
        edges: Vec<f64>,
        counts: Vec<usize>,
    },
    Scatter(Vec<(f64, f64)>),
    Line {
        points: Vec<Point>,
        scale: Scale,
        averaged: bool,
    },
    /// `counts` has a list for each of `ys`, with a count for each of `xs`.
    CrossTab {
        xs: Vec<String>,
        ys: Vec<String>,
        counts: Vec<Vec<usize>>,
    },
}

#[derive(Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub label: String,
}

/// What a line's `x` measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Numbers,
    /// Dates, as years with a fraction.
    Years,
    /// Times without a date.
    Hours,
    /// Other values, numbered as they first appear.
    Positions,
}

/// The rows that passed the filter and are not in the chart.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct LeftOut {
    pub blank: usize,
    /// They have something else where a number, a date or a time is needed.
    pub not_a_number: usize,
    /// Their values were rarer than those that there was room for.
    pub beyond_limit: usize,
}

impl LeftOut {
    /// Where a row lies on these axes. If it cannot be drawn, it is counted under its reason.
    pub(super) fn locate<const N: usize>(
        &mut self,
        row: usize,
        axes: [&Variable; N],
    ) -> Option<[f64; N]> {
        let magnitudes = axes.map(|axis| axis.magnitude(row));
        if axes.iter().any(|axis| axis.is_blank(row)) {
            self.blank += 1;
        } else if magnitudes.contains(&None) {
            self.not_a_number += 1;
        } else {
            return Some(magnitudes.map(Option::unwrap_or_default));
        }
        None
    }
}
