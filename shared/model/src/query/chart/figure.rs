//! What a chart shows, ready to be drawn.

use schemars::JsonSchema;
use serde::Serialize;

use crate::query::span::Span;
use crate::query::variable::Variable;

#[derive(Debug)]
pub enum Figure {
    /// Each series has a height for each label, unless it has no rows there.
    Bars {
        labels: Vec<String>,
        series: Vec<Series<Vec<Option<f64>>>>,
        numeric: bool,
    },
    Boxes {
        labels: Vec<String>,
        series: Vec<Series<Vec<Option<Quartiles>>>>,
    },
    /// There is one more edge than each series has counts.
    Histogram {
        edges: Vec<f64>,
        series: Vec<Series<Vec<usize>>>,
    },
    /// `merged` says that some dots stand for rows that are only near each other.
    Scatter {
        x: Placement,
        y: Placement,
        series: Vec<Series<Cloud>>,
        merged: bool,
    },
    Line {
        series: Vec<Series<Vec<Point>>>,
        scale: Scale,
        averaging: Averaging,
    },
    /// `counts` has a list for each of `ys`, with a count for each of `xs`.
    CrossTab {
        xs: Vec<String>,
        ys: Vec<String>,
        counts: Vec<Vec<usize>>,
    },
}

/// What is drawn in one colour. It has no name if the chart has no `series`.
#[derive(Debug)]
pub struct Series<T> {
    pub name: String,
    pub data: T,
}

#[derive(Debug)]
pub struct Quartiles {
    pub count: usize,
    /// The least, the three quartiles, and the greatest.
    pub five: [f64; 5],
    /// The furthest values within one and a half boxes of the box.
    pub whiskers: Span,
    /// The values beyond those, each once. Of very many, only some.
    pub outliers: Vec<f64>,
}

/// How a scatter plot's rows lie along one axis.
#[derive(Debug)]
pub enum Placement {
    Along(Span),
    /// Around 0, 1, 2 and so on.
    Strips(Vec<String>),
}

#[derive(Debug)]
pub struct Cloud {
    /// Each with the number of rows that it stands for.
    pub dots: Vec<([f64; 2], usize)>,
    pub trend: Option<Trend>,
}

/// The line of least squares.
#[derive(Debug)]
pub struct Trend {
    pub slope: f64,
    pub intercept: f64,
    pub r_squared: f64,
    pub ends: [(f64, f64); 2],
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
    /// Other values, numbered in the calendar's order or else as they first appear.
    Positions,
}

/// Which rows share a point of a line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Averaging {
    pub repeats: bool,
    pub neighbours: bool,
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

/// The rows of each series.
pub(super) type Groups = Vec<Series<Vec<usize>>>;

/// As many as colours can be told apart.
const MAX_SERIES: usize = 8;

impl LeftOut {
    /// The rows that have a value in all of `labelled` and `placed`, which in those is on an axis. The
    /// others are counted under their reason.
    pub(super) fn keep(
        &mut self,
        mut rows: Vec<usize>,
        labelled: &[&Variable],
        placed: &[&Variable],
    ) -> Vec<usize> {
        let all = rows.len();
        rows.retain(|&row| labelled.iter().chain(placed).all(|it| !it.is_blank(row)));
        let present = rows.len();
        rows.retain(|&row| placed.iter().all(|it| it.magnitude(row).is_some()));
        (self.blank, self.not_a_number) =
            (self.blank + all - present, self.not_a_number + present - rows.len());
        rows
    }

    /// Keeps the rows with the most common values, and gives the ranks of those in order.
    pub(super) fn keep_common(
        &mut self,
        rows: &mut Vec<usize>,
        variable: &Variable,
        limit: usize,
    ) -> Vec<u32> {
        let (ranks, all) = (variable.most_common(rows, limit), rows.len());
        rows.retain(|&row| ranks.binary_search(&variable.rank(row)).is_ok());
        self.beyond_limit += all - rows.len();
        ranks
    }

    /// Blank cells are a series too.
    pub(super) fn split(&mut self, mut rows: Vec<usize>, by: Option<&Variable>) -> Groups {
        let Some(by) = by else { return vec![Series { name: String::new(), data: rows }] };
        let ranks = self.keep_common(&mut rows, by, MAX_SERIES);
        let series = |rank| Series {
            name: by.label(rank),
            data: rows.iter().copied().filter(|&row| by.rank(row) == rank).collect(),
        };
        ranks.into_iter().map(series).collect()
    }
}

pub(super) fn each<T>(groups: Groups, mut summarise: impl FnMut(&[usize]) -> T) -> Vec<Series<T>> {
    groups
        .into_iter()
        .map(|Series { name, data }| Series { name, data: summarise(&data) })
        .collect()
}
