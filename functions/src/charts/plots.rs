//! The charts along axes of numbers.

use datablock_model::query::{Cloud, Placement, Point, Scale, Series, Span};
use plotters::prelude::*;

use super::axis::{Axis, clip};
use super::categories::Slots;
use super::sheet::{Area, Failure, Rules, Sheet, colour, frame};

const LARGEST_DOT: f64 = 14.0;
const MOST_MARKED_POINTS: usize = 60;

pub(super) fn histogram(
    edges: &[f64],
    series: &[Series<Vec<usize>>],
    sheet: Sheet,
) -> Result<String, Failure> {
    let sheet = sheet.with_legend(series);
    let below = |place: usize, bucket: usize| {
        series[..place].iter().map(|it| it.data[bucket] as f64).sum::<f64>()
    };
    let tops = (0..edges.len() - 1).map(|bucket| below(series.len(), bucket));
    let y = Axis::whole_numbers(sheet.y, tops.chain([0.0, 1.0]));
    frame(&sheet, Axis::at(sheet.x, edges), y, Rules::Across, |area| {
        for place in 0..series.len() {
            for (bucket, edge) in edges.windows(2).enumerate() {
                let corners =
                    [(edge[0], below(place, bucket)), (edge[1], below(place + 1, bucket))];
                let mut bar = Rectangle::new(corners, colour(series, place).filled());
                bar.set_margin(0, 0, 1, 0);
                area.draw(&bar)?;
            }
        }
        Ok(())
    })
}

pub(super) fn scatter(
    [x, y]: [&Placement; 2],
    series: &[Series<Cloud>],
    sheet: Sheet,
) -> Result<String, Failure> {
    let sheet = sheet.with_legend(series);
    let trends = series
        .iter()
        .filter_map(|it| it.data.trend.as_ref())
        .flat_map(|it| it.ends.map(|end| end.1));
    let (y, sheet) = match y {
        Placement::Along(span) => {
            (Axis::numbers(sheet.y, trends.chain([span.low, span.high])), sheet)
        }
        Placement::Strips(labels) => (
            Axis::slots(sheet.y, labels.iter(), sheet.chars_in_a_third()).reversed(),
            sheet.with_rows(labels.len()),
        ),
    };
    match x {
        Placement::Along(span) => {
            let x = Axis::numbers(sheet.x, [span.low, span.high]);
            frame(&sheet, x, y, Rules::Both, |area| clouds(area, series, |x, y| (x, y)))
        }
        Placement::Strips(labels) => {
            let slots = Slots::of(labels, &y, &sheet);
            slots.frame(&sheet, labels, y, |area| clouds(area, series, |x, y| slots.point(x, y)))
        }
    }
}

/// A dot's area grows with its rows, as far as there is room.
fn clouds(
    area: &Area,
    series: &[Series<Cloud>],
    point: impl Fn(f64, f64) -> (f64, f64),
) -> Result<(), Failure> {
    let weights =
        || series.iter().flat_map(|it| &it.data.dots).map(|(_, rows)| (*rows as f64).sqrt() - 1.0);
    let least = if weights().count() > 500 { 3.0 } else { 4.0 };
    let growth = f64::min(least, (LARGEST_DOT - least) / weights().fold(1.0, f64::max));
    for (place, Series { data, .. }) in series.iter().enumerate() {
        for &([x, y], rows) in &data.dots {
            let radius = (least + growth * ((rows as f64).sqrt() - 1.0)).round() as u32;
            area.draw(&Circle::new(point(x, y), radius, colour(series, place).mix(0.55).filled()))?;
        }
    }
    let mut trends =
        series.iter().enumerate().filter_map(|(place, it)| Some((place, it.data.trend.as_ref()?)));
    trends.try_for_each(|(place, trend)| {
        area.draw(&PathElement::new(trend.ends, colour(series, place).stroke_width(3)))
    })
}

pub(super) fn line(
    series: &[Series<Vec<Point>>],
    scale: Scale,
    sheet: Sheet,
) -> Result<String, Failure> {
    let (sheet, mut points) =
        (sheet.with_legend(series), Vec::from_iter(series.iter().flat_map(|it| &it.data)));
    points.sort_by(|a, b| a.x.total_cmp(&b.x));
    let xs = points.iter().map(|point| point.x);
    let span = Span::of(xs.clone());
    let x = match scale {
        Scale::Numbers if xs.clone().all(|x| x.fract() == 0.0) => Axis::whole_numbers(sheet.x, xs),
        Scale::Numbers => Axis::numbers(sheet.x, xs),
        Scale::Years if span.high - span.low > 4.0 => Axis::whole_numbers(sheet.x, xs),
        Scale::Years | Scale::Hours | Scale::Positions => {
            let ticks = points.iter().map(|point| (point.x, clip(&point.label, 12))).collect();
            Axis::labelled(sheet.x, span, ticks)
        }
    };
    let y = Axis::numbers(sheet.y, points.iter().map(|point| point.y));
    frame(&sheet, x, y, Rules::Across, |area| {
        for (place, Series { data, .. }) in series.iter().enumerate() {
            let (path, colour) = (
                Vec::from_iter(data.iter().map(|point| (point.x, point.y))),
                colour(series, place),
            );
            area.draw(&PathElement::new(path.clone(), colour.stroke_width(2)))?;
            let mut marked = path.iter().filter(|_| path.len() <= MOST_MARKED_POINTS);
            marked.try_for_each(|point| area.draw(&Circle::new(*point, 3, colour.filled())))?;
        }
        Ok(())
    })
}
