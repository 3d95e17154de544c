//! The cost model's chart.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::number;

const SIZE: (u32, u32) = (820, 290);
const LABEL_WIDTH: u32 = 290;
const OURS: RGBColor = RGBColor(0, 128, 128);
const OTHER: RGBColor = RGBColor(170, 176, 184);

/// Horizontal bars of dollars, each with its label and whether it is ours.
pub(crate) fn bars(title: &str, bars: &[(String, f64, bool)]) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    area.fill(&WHITE)?;
    let most = bars.iter().map(|(_, dollars, _)| *dollars).fold(0.0, f64::max);
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 22))
        .margin(12)
        .margin_left(LABEL_WIDTH)
        .build_cartesian_2d(0.0..most * 1.16, bars.len() as f64..0.0)?;
    let font = |side| TextStyle::from(("sans-serif", 17)).pos(Pos::new(side, VPos::Center));
    for (row, (label, dollars, is_ours)) in bars.iter().enumerate() {
        let (top, colour) = (row as f64, if *is_ours { OURS } else { OTHER });
        chart.draw_series([Rectangle::new(
            [(0.0, top + 0.15), (*dollars, top + 0.85)],
            colour.filled(),
        )])?;
        let [start, end] = [0.0, *dollars].map(|x| chart.backend_coord(&(x, top + 0.5)));
        area.draw_text(label, &font(HPos::Right), (start.0 - 8, start.1))?;
        area.draw_text(
            &format!("${}", number(dollars.round())),
            &font(HPos::Left),
            (end.0 + 8, end.1),
        )?;
    }
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
