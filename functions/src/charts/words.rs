//! What a chart is called, and what must be said beside it.

use datablock_model::query::{
    Averaging, BarMeasure, Chart, Cloud, Figure, Placement, Series, Trend,
};

use super::cross_tab::Percent;
use super::numbers::rounded;

/// As the columns' names give them.
pub(super) struct Words {
    pub title: String,
    pub x: String,
    pub y: String,
    pub series: Option<String>,
}

impl Words {
    pub(super) fn of(chart: &Chart, figure: &Figure) -> Self {
        let (x, y) = (chart.x.clone(), chart.y.clone().unwrap_or_default());
        let by = |y: String| (format!("{y} by {x}"), x.clone(), y);
        let (title, x, y) = match (figure, chart.measure) {
            (Figure::Bars { .. }, BarMeasure::Count) => {
                (format!("Count of each {x}"), x.clone(), "Count".to_owned())
            }
            (Figure::Bars { .. }, BarMeasure::Sum) => by(format!("Total {y}")),
            (Figure::Bars { .. }, BarMeasure::Mean) => by(format!("Mean {y}")),
            (Figure::Bars { .. }, BarMeasure::Median) => by(format!("Median {y}")),
            (Figure::Histogram { .. }, _) => {
                (format!("Distribution of {x}"), x.clone(), "Count".to_owned())
            }
            (Figure::Boxes { .. }, _) if chart.y.is_none() => {
                (format!("Distribution of {x}"), String::new(), x.clone())
            }
            (Figure::Line { averaging, .. }, _) if *averaging != Averaging::default() => {
                (format!("Average {y} by {x}"), x.clone(), y)
            }
            _ => by(y),
        };
        Self { title, x, y, series: chart.series.clone() }
    }
}

pub(super) fn notes(
    chart: &Chart,
    words: &Words,
    figure: &Figure,
    percent: Option<Percent>,
) -> Vec<String> {
    let said = |is_so: bool, note: &str| is_so.then(|| note.to_owned());
    let notes = match figure {
        Figure::Bars { .. } => Vec::new(),
        Figure::Boxes { .. } => {
            vec![said(
                true,
                "A box holds the middle half of the values, with a line at the median. Dots mark values far from the rest.",
            )]
        }
        Figure::Histogram { series, .. } => {
            vec![said(series.len() > 1, "The colours are stacked.")]
        }
        Figure::Line { averaging, .. } => vec![
            said(averaging.repeats, &format!("Rows with the same {} are averaged.", words.x)),
            said(
                averaging.neighbours,
                "There are too many points to draw, so neighbours are averaged.",
            ),
        ],
        Figure::CrossTab { .. } => {
            vec![percent.map(|of| format!("Percentages are of {}.", of.whole()))]
        }
        Figure::Scatter { x, y, series, merged } => {
            let most = series
                .iter()
                .flat_map(|it| &it.data.dots)
                .map(|(_, rows)| *rows)
                .max()
                .unwrap_or(0);
            let place = if *merged { "close together" } else { "in the same place" };
            let has_strips = [x, y].iter().any(|it| matches!(it, Placement::Strips(_)));
            let shared = format!(
                "Rows {place} share a larger dot. The largest stands for {}.",
                rounded(most as f64)
            );
            let notes = [
                said(has_strips, "Dots are spread across each strip, so that all show."),
                said(most > 1, &shared),
                said(has_strips && chart.trend, "A trend needs numbers on both axes."),
            ];
            notes.into_iter().chain(series.iter().map(trend)).collect()
        }
    };
    notes.into_iter().flatten().collect()
}

fn trend(Series { name, data }: &Series<Cloud>) -> Option<String> {
    let Trend { slope, intercept, r_squared, .. } = data.trend.as_ref()?;
    let (of, sign) =
        (if name.is_empty() { "" } else { " for " }, if *intercept < 0.0 { '−' } else { '+' });
    Some(format!(
        "Trend{of}{name}: y = {}x {sign} {} (r² = {r_squared:.2}).",
        rounded(*slope),
        rounded(intercept.abs())
    ))
}
