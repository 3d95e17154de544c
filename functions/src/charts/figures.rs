//! What a chart draws, as a table whose first row is its header. Its numbers keep every digit.

use datablock_model::json::number;
use datablock_model::query::{Placement, Point, Quartiles, Series};

use super::words::Words;

type Table = Vec<Vec<String>>;

pub(super) fn bars(words: &Words, labels: &[String], series: &[Series<Vec<Option<f64>>>]) -> Table {
    let row = |(at, label): (usize, &String)| {
        [label.clone()]
            .into_iter()
            .chain(series.iter().map(|it| it.data[at].map(number).unwrap_or_default()))
            .collect()
    };
    table(
        [&*words.x].into_iter().chain(names(series, &words.y)),
        labels.iter().enumerate().map(row),
    )
}

pub(super) fn histogram(edges: &[f64], series: &[Series<Vec<usize>>]) -> Table {
    let row = |(at, edge): (usize, &[f64])| {
        edge.iter()
            .copied()
            .map(number)
            .chain(series.iter().map(|it| it.data[at].to_string()))
            .collect()
    };
    table(
        ["From", "Up to"].into_iter().chain(names(series, "Count")),
        edges.windows(2).enumerate().map(row),
    )
}

pub(super) fn boxes(
    words: &Words,
    labels: &[String],
    series: &[Series<Vec<Option<Quartiles>>>],
) -> Table {
    let row = |label: &String,
               Series { name, .. }: &Series<_>,
               Quartiles { count, five, .. }: &Quartiles| {
        let place = [label.clone()].into_iter().chain(words.series.as_ref().map(|_| name.clone()));
        place.chain([count.to_string()]).chain(five.map(number)).collect()
    };
    let rows = labels.iter().enumerate().flat_map(|(at, label)| {
        series.iter().filter_map(move |one| Some(row(label, one, one.data[at].as_ref()?)))
    });
    let figures = ["Count", "Least", "Lower quartile", "Median", "Upper quartile", "Greatest"];
    table([&*words.x].into_iter().chain(words.series.as_deref()).chain(figures), rows)
}

pub(super) fn scatter(words: &Words, axes: [&Placement; 2]) -> Table {
    let row = |(name, axis): (&String, &Placement)| match axis {
        Placement::Along(span) => Some(vec![name.clone(), number(span.low), number(span.high)]),
        Placement::Strips(_) => None,
    };
    table(
        ["Column", "Least", "Greatest"],
        [&words.x, &words.y].into_iter().zip(axes).filter_map(row),
    )
}

pub(super) fn line(words: &Words, series: &[Series<Vec<Point>>]) -> Table {
    let rows = series.iter().flat_map(|Series { name, data }| {
        let name = words.series.as_ref().map(|_| name);
        data.iter().map(move |point| {
            name.cloned().into_iter().chain([point.label.clone(), number(point.y)]).collect()
        })
    });
    table(words.series.as_deref().into_iter().chain([&*words.x, &words.y]), rows)
}

fn names<'a, T>(series: &'a [Series<T>], alone: &'a str) -> impl Iterator<Item = &'a str> {
    series.iter().map(move |it| if it.name.is_empty() { alone } else { &it.name })
}

fn table<'a>(
    head: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Table {
    [head.into_iter().map(str::to_owned).collect()].into_iter().chain(rows).collect()
}
