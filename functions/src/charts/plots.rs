//! Each kind of figure as SVG.

use datablock_model::query::{Figure, Point, Scale, Span};
use datablock_model::{Result, json};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};

use super::axis::{Axis, clip};
use super::sheet::{ACCENT, Failure, INK, MARGINS, MUTED, Rules, Sheet, font, frame};

const MIN_CROSS_TAB_CELL: usize = 64;

pub(super) fn svg(figure: &Figure, sheet: &Sheet) -> Result<String, Failure> {
    match figure {
        Figure::Bars { bars, numeric } => {
            let counts = Axis::counts(bars.iter().map(|bar| bar.1));
            let chars = sheet.chars_in_a_slot(&counts, bars.len());
            if *numeric || bars.iter().all(|(label, _)| label.chars().count() <= chars) {
                upright_bars(bars, counts, sheet)
            } else {
                level_bars(bars, counts, sheet)
            }
        }
        Figure::Histogram { edges, counts } => histogram(edges, counts, sheet),
        Figure::Scatter(points) => scatter(points, sheet),
        Figure::Line { points, scale, .. } => line(points, *scale, sheet),
        Figure::CrossTab { xs, ys, counts } => cross_tab(xs, ys, counts, sheet),
    }
}

fn upright_bars(bars: &[(String, usize)], counts: Axis, sheet: &Sheet) -> Result<String, Failure> {
    let x = Axis::slots(sheet.x, bars.iter().map(|bar| &bar.0), 60);
    let half = 0.38_f64.min(0.09 * bars.len() as f64);
    let has_room = sheet.chars_in_a_slot(&counts, bars.len()) >= 3;
    frame(sheet, x, counts, Rules::Across, |area| {
        for ((_, count), at) in bars.iter().zip(0..) {
            let (at, top) = (f64::from(at), *count as f64);
            area.draw(&Rectangle::new([(at - half, 0.0), (at + half, top)], ACCENT.filled()))?;
            if has_room {
                let style = font(&MUTED, HPos::Center, VPos::Bottom);
                area.draw(
                    &(EmptyElement::at((at, top)) + Text::new(count.to_string(), (0, -2), style)),
                )?;
            }
        }
        Ok(())
    })
}

fn level_bars(bars: &[(String, usize)], counts: Axis, sheet: &Sheet) -> Result<String, Failure> {
    let y =
        Axis::slots(sheet.x, bars.iter().map(|bar| &bar.0), sheet.chars_in_a_third()).reversed();
    let half = 0.38_f64.min(0.07 * bars.len() as f64);
    frame(&sheet.with_rows(bars.len()), counts, y, Rules::Down, |area| {
        for ((_, count), at) in bars.iter().zip(0..) {
            let (at, end) = (f64::from(at), *count as f64);
            area.draw(&Rectangle::new([(0.0, at - half), (end, at + half)], ACCENT.filled()))?;
            let style = font(&MUTED, HPos::Left, VPos::Center);
            area.draw(
                &(EmptyElement::at((end, at)) + Text::new(count.to_string(), (6, 0), style)),
            )?;
        }
        Ok(())
    })
}

fn histogram(edges: &[f64], counts: &[usize], sheet: &Sheet) -> Result<String, Failure> {
    let ticks = edges.iter().map(|&edge| (edge, json::number(edge))).collect();
    let x = Axis::labelled(sheet.x, Span::of(edges.iter().copied()), ticks);
    frame(sheet, x, Axis::counts(counts.iter().copied()), Rules::Across, |area| {
        for (edge, &count) in edges.windows(2).zip(counts) {
            let mut bar =
                Rectangle::new([(edge[0], 0.0), (edge[1], count as f64)], ACCENT.filled());
            bar.set_margin(0, 0, 1, 0);
            area.draw(&bar)?;
        }
        Ok(())
    })
}

fn scatter(points: &[(f64, f64)], sheet: &Sheet) -> Result<String, Failure> {
    let x = Axis::numbers(sheet.x, points.iter().map(|point| point.0));
    let y = Axis::numbers(sheet.y, points.iter().map(|point| point.1));
    let radius = if points.len() > 500 { 3 } else { 4 };
    frame(sheet, x, y, Rules::Both, |area| {
        let dot = |point: &(f64, f64)| Circle::new(*point, radius, ACCENT.mix(0.55).filled());
        points.iter().try_for_each(|point| area.draw(&dot(point)))
    })
}

fn line(points: &[Point], scale: Scale, sheet: &Sheet) -> Result<String, Failure> {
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
    let path: Vec<_> = points.iter().map(|point| (point.x, point.y)).collect();
    frame(sheet, x, y, Rules::Across, |area| {
        area.draw(&PathElement::new(path.clone(), ACCENT.stroke_width(2)))?;
        let mut dots = path.iter().filter(|_| path.len() <= 60);
        dots.try_for_each(|point| area.draw(&Circle::new(*point, 3, ACCENT.filled())))
    })
}

/// Where its columns would be too narrow to read, it is wider than was asked.
fn cross_tab(
    xs: &[String],
    ys: &[String],
    counts: &[Vec<usize>],
    sheet: &Sheet,
) -> Result<String, Failure> {
    let y = Axis::slots(sheet.y, ys.iter(), sheet.chars_in_a_third().min(24)).reversed();
    let least = MARGINS + y.label_width() + MIN_CROSS_TAB_CELL * xs.len();
    let sheet = Sheet { width: sheet.width.max(least), ..sheet.with_rows(ys.len()) };
    let x = Axis::slots(sheet.x, xs.iter(), sheet.chars_in_a_slot(&y, xs.len()));
    let most = counts.iter().flatten().copied().max().unwrap_or(0).max(1);
    frame(&sheet, x, y, Rules::Neither, |area| {
        for (row, y) in counts.iter().zip(0..) {
            for (&count, x) in row.iter().zip(0..) {
                let (x, y) = (f64::from(x), f64::from(y));
                let shade = 0.04 + 0.96 * count as f64 / most as f64;
                let corners = [(x - 0.5, y - 0.5), (x + 0.5, y + 0.5)];
                let mut cell = Rectangle::new(corners, ACCENT.mix(shade).filled());
                cell.set_margin(1, 1, 1, 1);
                area.draw(&cell)?;
                let style =
                    font(if shade > 0.7 { &WHITE } else { &INK }, HPos::Center, VPos::Center);
                area.draw(&Text::new(count.to_string(), (x, y), style))?;
            }
        }
        Ok(())
    })
}
