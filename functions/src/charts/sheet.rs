//! What every chart has around its figure: a size, colours, a title, a legend and two axes.

use datablock_model::Result;
use datablock_model::query::Series;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, CHAR_WIDTH, LABEL_GAP, clip};

const MIN_WIDTH: usize = 300;
const MAX_WIDTH: usize = 1200;
const DEFAULT_WIDTH: usize = 860;
const HEIGHTS: (usize, usize) = (200, 800);
const TITLE_LINE: usize = 24;
const MAX_TITLE_LINES: usize = 3;
const LEGEND_LINE: usize = 20;
/// A legend's swatch, and the space around it.
const SWATCH: usize = 34;
/// The width that neither the figure nor the labels beside it get.
pub(super) const MARGINS: usize = 72;
const FONT: &str = "Roboto, Arial, sans-serif";
pub(super) const INK: RGBColor = RGBColor(27, 31, 46);
pub(super) const MUTED: RGBColor = RGBColor(91, 98, 117);
pub(super) const ACCENT: RGBColor = RGBColor(79, 70, 200);
const RULE: RGBColor = RGBColor(226, 229, 236);
/// Okabe and Ito's, which every kind of colour vision tells apart. Grey stands in for their yellow.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(153, 153, 153),
];

pub(super) type Failure = DrawingAreaErrorKind<std::io::Error>;
pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Cartesian2d<Axis, Axis>>;

/// A chart's words, and its size in pixels.
#[derive(Clone)]
pub(super) struct Sheet<'a> {
    pub title: &'a str,
    pub x: &'a str,
    pub y: &'a str,
    pub legend: Vec<&'a str>,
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
    pub(super) fn new(
        [title, x, y]: [&'a str; 3],
        width: Option<usize>,
        height: Option<usize>,
    ) -> Self {
        let width = width.unwrap_or(DEFAULT_WIDTH).clamp(MIN_WIDTH, MAX_WIDTH);
        let height = height.map_or(width.min(480), |it| it.clamp(HEIGHTS.0, HEIGHTS.1));
        Self { title, x, y, legend: Vec::new(), width, height }
    }

    pub(super) fn with_legend<T>(self, series: &'a [Series<T>]) -> Self {
        Self {
            legend: series
                .iter()
                .map(|it| it.name.as_str())
                .filter(|name| !name.is_empty())
                .collect(),
            ..self
        }
    }

    /// Tall enough to label so many rows.
    pub(super) fn with_rows(&self, rows: usize) -> Self {
        Self { height: self.height.max(100 + 18 * rows), ..self.clone() }
    }

    fn title_lines(&self) -> Vec<String> {
        let (chars, mut lines) = (self.width / 11, Vec::<String>::new());
        for word in clip(self.title, chars * MAX_TITLE_LINES).split(' ') {
            let is_last = lines.len() == MAX_TITLE_LINES;
            match lines
                .last_mut()
                .filter(|line| is_last || line.chars().count() + word.chars().count() < chars)
            {
                Some(line) => *line += &format!(" {word}"),
                None => lines.push(word.to_owned()),
            }
        }
        lines.iter().map(|line| clip(line, chars)).collect()
    }

    /// Each name, with its line and where it starts along that.
    fn legend_entries(&self) -> Vec<(String, usize, usize)> {
        let (mut line, mut end) = (0, 0);
        let entry = |name: &&str| {
            let name = clip(name, (self.width - 2 * SWATCH) / CHAR_WIDTH);
            let width = SWATCH + name.chars().count() * CHAR_WIDTH;
            if end > 0 && end + width > self.width {
                (line, end) = (line + 1, 0);
            }
            end += width;
            (name, line, end - width)
        };
        self.legend.iter().map(entry).collect()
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
        let (title, legend) = (sheet.title_lines(), sheet.legend_entries());
        let legend_top = 16 + TITLE_LINE * title.len();
        let top = legend_top + 4 + legend.last().map_or(0, |(_, line, _)| (line + 1) * LEGEND_LINE);
        // The figure keeps its height, however long the words above it are.
        let size = (sheet.width as u32, (sheet.height + top.saturating_sub(64)) as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        let style = (FONT, 21, FontStyle::Bold)
            .into_font()
            .color(&INK)
            .pos(Pos::new(HPos::Center, VPos::Top));
        for (line, text) in title.iter().enumerate() {
            root.draw_text(text, &style, (size.0 as i32 / 2, (10 + line * TITLE_LINE) as i32))?;
        }
        let widest = legend
            .iter()
            .map(|(name, _, start)| start + SWATCH + name.chars().count() * CHAR_WIDTH)
            .max();
        let indent = sheet.width.saturating_sub(widest.unwrap_or(0)) / 2 + SWATCH / 2;
        for ((name, line, start), colour) in legend.iter().zip(PALETTE) {
            let (x, y) = ((indent + start) as i32, (legend_top + line * LEGEND_LINE + 6) as i32);
            root.draw(&Circle::new((x, y), 6, colour.filled()))?;
            root.draw_text(name, &font(&INK, HPos::Left, VPos::Center), (x + 11, y))?;
        }
        let mut chart = ChartBuilder::on(&root)
            .margin(4)
            .margin_top(top as u32)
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

pub(super) fn colour<T>(series: &[Series<T>], place: usize) -> RGBColor {
    if series[place].name.is_empty() { ACCENT } else { PALETTE[place % PALETTE.len()] }
}

pub(super) fn font(color: &'static RGBColor, across: HPos, down: VPos) -> TextStyle<'static> {
    (FONT, 15).into_font().color(color).pos(Pos::new(across, down))
}
