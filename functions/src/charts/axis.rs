//! An axis with the ticks chosen beforehand. Plotters' own search for ticks does not end on the
//! widest and narrowest ranges that a student's numbers can have.

use std::ops::Range;

use datablock_model::json;
use datablock_model::query::{Span, tidy};
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use super::numbers::grouped;

const TICKS: f64 = 8.0;
/// About how wide a character of a label is, in pixels.
pub(super) const CHAR_WIDTH: usize = 7;
pub(super) const LABEL_GAP: usize = 12;

#[derive(Clone)]
pub(super) struct Axis {
    pub title: String,
    span: Span,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    pub(super) fn labelled(title: &str, span: Span, ticks: Vec<(f64, String)>) -> Self {
        Self { title: clip(title, 60), span, ticks }
    }

    /// Reaches to the round numbers on either side of these.
    pub(super) fn numbers(title: &str, numbers: impl IntoIterator<Item = f64>) -> Self {
        let span = Span::of(numbers);
        Self::stepped(title, span, span.round_step(TICKS))
    }

    /// Like [`Axis::numbers`], with no tick between whole numbers.
    pub(super) fn whole_numbers(title: &str, numbers: impl IntoIterator<Item = f64>) -> Self {
        let span = Span::of(numbers);
        Self::stepped(title, span, span.round_step(TICKS).max(1.0))
    }

    /// With a tick at each of these. Years have no commas, so other numbers under 10,000 do without too.
    pub(super) fn at(title: &str, ticks: &[f64]) -> Self {
        let is_large = ticks.iter().any(|tick| tick.abs() >= 10_000.0);
        let label = if is_large { grouped } else { json::number };
        Self::labelled(
            title,
            Span::of(ticks.iter().copied()),
            ticks.iter().map(|&at| (at, label(at))).collect(),
        )
    }

    /// A slot one unit wide for each label, centred on 0, 1, 2 and so on.
    pub(super) fn slots<'a>(
        title: &str,
        labels: impl Iterator<Item = &'a String>,
        chars: usize,
    ) -> Self {
        let ticks: Vec<_> =
            labels.zip(0..).map(|(label, at)| (f64::from(at), clip(label, chars))).collect();
        Self::labelled(title, Span { low: -0.5, high: ticks.len().max(1) as f64 - 0.5 }, ticks)
    }

    /// Puts the first slot at the top.
    pub(super) fn reversed(mut self) -> Self {
        self.span = Span { low: self.span.high, high: self.span.low };
        self
    }

    /// Drops the ticks whose labels would run into the one before, on an axis so many pixels long.
    pub(super) fn thinned(mut self, pixels: usize) -> Self {
        let room = (self.label_width() + LABEL_GAP) as f64 / pixels as f64;
        let (span, mut last) = (self.span, f64::NEG_INFINITY);
        self.ticks.retain(|(at, _)| {
            let fits = span.share(*at) - last >= room;
            if fits {
                last = span.share(*at);
            }
            fits
        });
        self
    }

    pub(super) fn label(&self, at: f64) -> String {
        let tick = self.ticks.iter().find(|(tick, _)| *tick == at);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }

    pub(super) fn label_width(&self) -> usize {
        CHAR_WIDTH * self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }

    fn stepped(title: &str, span: Span, step: f64) -> Self {
        let first = (span.low / step).floor();
        let steps = ((span.high / step).ceil() - first) as u32;
        let ticks = (0..=steps).map(|at| tidy((first + f64::from(at)) * step));
        Self::at(title, &Vec::from_iter(ticks))
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.span.share(*value).clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let labelled = self.ticks.iter().filter(|_| !hint.weight().allow_light_points());
        labelled.map(|(at, _)| *at).collect()
    }

    fn range(&self) -> Range<f64> {
        self.span.low..self.span.high
    }
}

/// Text of at most so many characters, without those that XML cannot hold. Plotters escapes the rest.
pub(super) fn clip(text: &str, chars: usize) -> String {
    let illegal = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    let mut kept = text.chars().map(|c| if illegal(c) { ' ' } else { c });
    if text.chars().nth(chars).is_none() {
        return kept.collect();
    }
    kept.by_ref().take(chars.saturating_sub(1)).chain(['…']).collect()
}
