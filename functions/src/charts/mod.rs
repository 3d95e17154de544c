//! Draws a table's summary as an SVG picture, and lists the same figures as text.

mod axis;
mod plots;
mod sheet;

use datablock_model::json::number;
use datablock_model::query::{Chart, Figure, LeftOut, Readings, Span, Summary};
use datablock_model::{Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use self::sheet::Sheet;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Drawing {
    svg: String,
    title: String,
    /// How many records the chart shows.
    charted: usize,
    left_out: LeftOut,
    /// How each column that is drawn or tested was read.
    readings: Readings,
    /// What is drawn, as a table whose first row is its header, for those who cannot see it.
    figures: Vec<Vec<String>>,
}

pub(crate) fn draw(chart: &Chart, summary: Summary, width: Option<usize>) -> Result<Drawing> {
    let Summary { figure, charted, left_out, readings } = summary;
    let (x, y) = (chart.x.as_str(), chart.y.as_deref().unwrap_or_default());
    let title = match figure {
        Figure::Bars { .. } => format!("Count of each {x}"),
        Figure::Histogram { .. } => format!("Distribution of {x}"),
        Figure::Line { averaged: true, .. } => format!("Average {y} by {x}"),
        Figure::Scatter(_) | Figure::Line { .. } | Figure::CrossTab { .. } => format!("{y} by {x}"),
    };
    let svg = plots::svg(&figure, &Sheet::new(&title, x, y, width)).map_err(Error::internal)?;
    Ok(Drawing { svg, title, charted, left_out, readings, figures: figures(figure, x, y) })
}

fn figures(figure: Figure, x: &str, y: &str) -> Vec<Vec<String>> {
    let (head, rows): (Vec<&str>, Vec<Vec<String>>) = match &figure {
        Figure::Bars { bars, .. } => {
            let row = |(label, count): &(String, usize)| vec![label.clone(), count.to_string()];
            (vec![x, "Count"], bars.iter().map(row).collect())
        }
        Figure::Histogram { edges, counts } => {
            let row = |(edge, count): (&[f64], &usize)| {
                vec![number(edge[0]), number(edge[1]), count.to_string()]
            };
            (vec!["From", "Up to", "Count"], edges.windows(2).zip(counts).map(row).collect())
        }
        Figure::Scatter(points) => {
            let row =
                |name: &str, span: Span| vec![name.to_owned(), number(span.low), number(span.high)];
            let (xs, ys): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
            (
                vec!["Column", "Least drawn", "Greatest drawn"],
                vec![row(x, Span::of(xs)), row(y, Span::of(ys))],
            )
        }
        Figure::Line { points, .. } => (
            vec![x, y],
            points.iter().map(|point| vec![point.label.clone(), number(point.y)]).collect(),
        ),
        Figure::CrossTab { xs, ys, counts } => {
            let row = |(label, counts): (&String, &Vec<usize>)| {
                [label.clone()].into_iter().chain(counts.iter().map(usize::to_string)).collect()
            };
            let head = [y].into_iter().chain(xs.iter().map(String::as_str));
            (head.collect(), ys.iter().zip(counts).map(row).collect())
        }
    };
    [head.into_iter().map(str::to_owned).collect()].into_iter().chain(rows).collect()
}
