//! What every chart has around its figure: a size, colours, a title and two axes.

use datablock_model::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, CHAR_WIDTH, LABEL_GAP, clip};

const MIN_WIDTH: usize = 300;
const MAX_WIDTH: usize = 1200;
const DEFAULT_WIDTH: usize = 860;
/// The width that neither the figure nor the labels beside it get.
pub(super) const MARGINS: usize = 72;
const FONT: &str = "Roboto, Arial, sans-serif";
pub(super) const INK: RGBColor = RGBColor(27, 31, 46);
pub(super) const MUTED: RGBColor = RGBColor(91, 98, 117);
pub(super) const ACCENT: RGBColor = RGBColor(79, 70, 200);
const RULE: RGBColor = RGBColor(226, 229, 236);

pub(super) type Failure = DrawingAreaErrorKind<std::io::Error>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Cartesian2d<Axis, Axis>>;

/// A chart's words, and its size in pixels.
#[derive(Clone, Copy)]
pub(super) struct Sheet<'a> {
    pub title: &'a str,
    pub x: &'a str,
    pub y: &'a str,
    pub width: usize,
    pub(crate) height: usize,
}

/// Which way the rules behind a figure run.
#[derive(PartialEq)]
pub(super) enum Rules {
    Across,
    Down,
    Both,
    Neither,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(title: &'a str, x: &'a str, y: &'a str, width: Option<usize>) -> Self {
        let width = width.unwrap_or(DEFAULT_WIDTH).clamp(MIN_WIDTH, MAX_WIDTH);
        Self { title, x, y, width, height: width.min(480) }
    }

    /// Tall enough to label so many rows.
    pub(super) fn with_rows(self, rows: usize) -> Self {
        Self { height: self.height.max(100 + 18 * rows), ..self }
    }

    pub(super) fn chars_in_a_third(&self) -> usize {
        self.width / 3 / CHAR_WIDTH
    }

    /// How long a label can be, when so many stand along the bottom.
    pub(super) fn chars_in_a_slot(&self, y: &Axis, slots: usize) -> usize {
        (self.plot_width(y) / slots.max(1)).saturating_sub(LABEL_GAP + 1) / CHAR_WIDTH
    }

    fn plot_width(&self, y: &Axis) -> usize {
        self.width.saturating_sub(MARGINS + y.label_width()).max(1)
    }
}

/// Draws the title and axes, and then the figure between them.
pub(super) fn frame(
    sheet: &Sheet,
    x: Axis,
    y: Axis,
    rules: Rules,
    figure: impl FnOnce(&Area) -> Result<(), Failure>,
) -> Result<String, Failure> {
    let x = x.thinned(sheet.plot_width(&y));
    let mut svg = String::new();
    {
        let size = (sheet.width as u32, sheet.height as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        let title = (FONT, 21, FontStyle::Bold).into_font().color(&INK);
        let title = title.pos(Pos::new(HPos::Center, VPos::Top));
        root.draw_text(&clip(sheet.title, sheet.width / 9), &title, (size.0 as i32 / 2, 10))?;
        let mut chart = ChartBuilder::on(&root)
            .margin(4)
            .margin_top(44)
            .margin_right(32)
            .x_label_area_size(48)
            .y_label_area_size(y.label_width() as u32 + 36)
            .build_cartesian_2d(x.clone(), y.clone())?;
        let (x_label, y_label) = (|at: &f64| x.label(*at), |at: &f64| y.label(*at));
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(&x.title)
            .y_desc(&y.title)
            .x_label_formatter(&x_label)
            .y_label_formatter(&y_label)
            .label_style((FONT, 15).into_font().color(&MUTED))
            .axis_desc_style((FONT, 17).into_font().color(&INK))
            .axis_style(RULE)
            .bold_line_style(RULE);
        if !matches!(rules, Rules::Down | Rules::Both) {
            mesh.disable_x_mesh();
        }
        if !matches!(rules, Rules::Across | Rules::Both) {
            mesh.disable_y_mesh();
        }
        mesh.draw()?;
        figure(chart.plotting_area())?;
        root.present()?;
    }
    Ok(svg)
}

pub(super) fn font(color: &'static RGBColor, across: HPos, down: VPos) -> TextStyle<'static> {
    (FONT, 15).into_font().color(color).pos(Pos::new(across, down))
}
