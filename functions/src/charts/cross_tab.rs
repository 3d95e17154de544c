//! A table of counts, shaded by their size.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};
use schemars::JsonSchema;
use serde::Deserialize;

use super::axis::{Axis, CHAR_WIDTH, LABEL_GAP};
use super::numbers::grouped;
use super::sheet::{ACCENT, Failure, INK, MARGINS, MUTED, Rules, Sheet, font, frame};

const MIN_CELL_WIDTH: usize = 64;

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Percent {
    Row,
    Column,
    All,
}

pub(super) struct CrossTab {
    xs: Vec<String>,
    ys: Vec<String>,
    /// With a last row and column of totals, which are shown only if they have labels.
    counts: Vec<Vec<usize>>,
    percent: Option<Percent>,
}

impl Percent {
    pub(super) fn whole(self) -> &'static str {
        match self {
            Self::Row => "each row",
            Self::Column => "each column",
            Self::All => "the total",
        }
    }
}

impl CrossTab {
    pub(super) fn new(
        xs: &[String],
        ys: &[String],
        counts: &[Vec<usize>],
        totals: bool,
        percent: Option<Percent>,
    ) -> Self {
        let mut counts =
            Vec::from_iter(counts.iter().map(|row| [&row[..], &[row.iter().sum()]].concat()));
        counts.push((0..=xs.len()).map(|x| counts.iter().map(|row| row[x]).sum()).collect());
        let [xs, ys] = [xs, ys].map(|labels| {
            labels.iter().cloned().chain(totals.then(|| "Total".to_owned())).collect()
        });
        Self { xs, ys, counts, percent }
    }

    pub(super) fn figures(&self, y_name: &str) -> Vec<Vec<String>> {
        let row = |(y, label): (usize, &String)| {
            let cells =
                (0..self.xs.len()).map(|x| self.counts[y][x].to_string() + &self.share(x, y));
            [label.clone()].into_iter().chain(cells).collect()
        };
        let head = [y_name.to_owned()].into_iter().chain(self.xs.iter().cloned()).collect();
        [head].into_iter().chain(self.ys.iter().enumerate().map(row)).collect()
    }

    /// Where its columns would be too narrow to read, it is wider than was asked.
    pub(super) fn svg(&self, sheet: Sheet) -> Result<String, Failure> {
        let (last_x, last_y) = self.corner();
        let text = |x: usize, y: usize| grouped(self.counts[y][x] as f64) + &self.share(x, y);
        let y = Axis::slots(sheet.y, self.ys.iter(), sheet.chars_in_a_third()).reversed();
        let cell_width = MIN_CELL_WIDTH.max(text(last_x, last_y).len() * CHAR_WIDTH + LABEL_GAP);
        let least = MARGINS + y.label_width() + cell_width * self.xs.len();
        let sheet = Sheet { width: sheet.width.max(least), ..sheet.with_rows(self.ys.len()) };
        let x = Axis::slots(sheet.x, self.xs.iter(), sheet.chars_in_a_slot(&y, self.xs.len()));
        let most =
            self.counts[..last_y].iter().flat_map(|row| &row[..last_x]).fold(1, |a, b| a.max(*b));
        frame(&sheet, x, y, Rules::Neither, |area| {
            for (x, y) in (0..self.ys.len()).flat_map(|y| (0..self.xs.len()).map(move |x| (x, y))) {
                let (is_total, at) = (x == last_x || y == last_y, (x as f64, y as f64));
                let shade = if is_total {
                    0.14
                } else {
                    0.04 + 0.96 * self.counts[y][x] as f64 / most as f64
                };
                let corners = [(at.0 - 0.5, at.1 - 0.5), (at.0 + 0.5, at.1 + 0.5)];
                let mut cell = Rectangle::new(
                    corners,
                    if is_total { MUTED } else { ACCENT }.mix(shade).filled(),
                );
                cell.set_margin(1, 1, 1, 1);
                area.draw(&cell)?;
                let style =
                    font(if shade > 0.7 { &WHITE } else { &INK }, HPos::Center, VPos::Center);
                area.draw(&Text::new(text(x, y), at, style))?;
            }
            Ok(())
        })
    }

    /// Where the grand total is.
    fn corner(&self) -> (usize, usize) {
        (self.counts[0].len() - 1, self.counts.len() - 1)
    }

    fn share(&self, x: usize, y: usize) -> String {
        let (last_x, last_y) = self.corner();
        let whole = match self.percent {
            Some(Percent::Row) => self.counts[y][last_x],
            Some(Percent::Column) => self.counts[last_y][x],
            Some(Percent::All) => self.counts[last_y][last_x],
            None => return String::new(),
        };
        format!(" ({}%)", (100.0 * self.counts[y][x] as f64 / whole.max(1) as f64).round())
    }
}
