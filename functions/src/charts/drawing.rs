//! A chart as its caller asks for it, and as it is sent.

use datablock_model::query::{Chart, Figure, LeftOut, Readings, Summary};
use datablock_model::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cross_tab::{CrossTab, Percent};
use super::sheet::Sheet;
use super::words::{self, Words};
use super::{categories, figures, plots};

/// What does not change a chart's figures.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Look {
    title: Option<String>,
    /// In place of the name of the column `x`.
    x_title: Option<String>,
    /// The same for the other axis.
    y_title: Option<String>,
    /// Whether a cross tab has totals.
    #[serde(default)]
    totals: bool,
    /// What a cross tab's cells are also shown as a share of.
    percent: Option<Percent>,
    /// The room for the picture, in pixels. It is drawn from 300 to 1,200 wide.
    width: Option<usize>,
    /// From 200 to 800. It grows where labels need that.
    height: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Drawing {
    svg: String,
    title: String,
    /// What was merged or averaged, and how to read the picture. Show them beside it.
    notes: Vec<String>,
    /// Whether a line averages rows that have the same `x`, which a `series` might tell apart.
    averages_repeats: bool,
    /// How many records the chart shows.
    charted: usize,
    left_out: LeftOut,
    /// How each column that is drawn or tested was read.
    readings: Readings,
    /// What is drawn, as a table whose first row is its header, for those who cannot see it.
    figures: Vec<Vec<String>>,
}

pub(crate) fn draw(chart: &Chart, look: &Look, summary: Summary) -> Result<Drawing> {
    let Summary { figure, charted, left_out, readings } = summary;
    let usual = Words::of(chart, &figure);
    let chosen = |given: &Option<String>, usual: &String| {
        given.as_ref().filter(|it| !it.trim().is_empty()).unwrap_or(usual).clone()
    };
    let (title, x, y) = (
        chosen(&look.title, &usual.title),
        chosen(&look.x_title, &usual.x),
        chosen(&look.y_title, &usual.y),
    );
    let sheet = Sheet::new([&title, &x, &y], look.width, look.height);
    let (svg, figures) = match &figure {
        Figure::Bars { labels, series, numeric } => (
            categories::bars(labels, series, *numeric, sheet),
            figures::bars(&usual, labels, series),
        ),
        Figure::Boxes { labels, series } => {
            (categories::boxes(labels, series, sheet), figures::boxes(&usual, labels, series))
        }
        Figure::Histogram { edges, series } => {
            (plots::histogram(edges, series, sheet), figures::histogram(edges, series))
        }
        Figure::Scatter { x, y, series, .. } => {
            (plots::scatter([x, y], series, sheet), figures::scatter(&usual, [x, y]))
        }
        Figure::Line { series, scale, .. } => {
            (plots::line(series, *scale, sheet), figures::line(&usual, series))
        }
        Figure::CrossTab { xs, ys, counts } => {
            let table = CrossTab::new(xs, ys, counts, look.totals, look.percent);
            (table.svg(sheet), table.figures(&usual.y))
        }
    };
    Ok(Drawing {
        svg: svg.map_err(Error::internal)?,
        notes: words::notes(chart, &usual, &figure, look.percent),
        averages_repeats: matches!(figure, Figure::Line { averaging, .. } if averaging.repeats),
        title,
        charted,
        left_out,
        readings,
        figures,
    })
}
