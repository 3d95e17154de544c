//! Bars and boxes: a slot for each category, which its series share.

use datablock_model::query::{Quartiles, Series, Span, tidy};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};

use super::axis::Axis;
use super::numbers::rounded;
use super::sheet::{Area, Failure, MUTED, Rules, Sheet, colour, font, frame};

/// How much of a slot its series take together.
const FILL: f64 = 0.76;

/// Whether the slots stand along the bottom, or lie down the side to make room for their labels.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    is_upright: bool,
    count: usize,
}

impl Slots {
    pub(super) fn of(labels: &[String], values: &Axis, sheet: &Sheet) -> Self {
        let chars = sheet.chars_in_a_slot(values, labels.len());
        Self {
            is_upright: labels.iter().all(|label| label.chars().count() <= chars),
            count: labels.len(),
        }
    }

    pub(super) fn point(self, slot: f64, value: f64) -> (f64, f64) {
        if self.is_upright { (slot, value) } else { (value, slot) }
    }

    pub(super) fn frame(
        self,
        sheet: &Sheet,
        labels: &[String],
        values: Axis,
        figure: impl FnOnce(&Area) -> Result<(), Failure>,
    ) -> Result<String, Failure> {
        if self.is_upright {
            return frame(
                sheet,
                Axis::slots(sheet.x, labels.iter(), 60),
                values,
                Rules::Across,
                figure,
            );
        }
        let slots = Axis::slots(sheet.x, labels.iter(), sheet.chars_in_a_third()).reversed();
        frame(
            &sheet.with_rows(labels.len() * sheet.legend.len().max(1)),
            values,
            slots,
            Rules::Down,
            figure,
        )
    }

    /// The middle of one series' share of a slot, and half its width.
    fn share(self, slot: usize, series: usize, of: usize) -> (f64, f64) {
        let width = FILL.min(0.16 * (self.count * of) as f64) / of as f64;
        (slot as f64 + (series as f64 - (of - 1) as f64 / 2.0) * width, 0.47 * width)
    }
}

/// Each series' place among the others, with its slot and what it has there.
fn marks<T>(series: &[Series<Vec<Option<T>>>]) -> impl Iterator<Item = (usize, usize, &T)> {
    series.iter().enumerate().flat_map(|(place, one)| {
        one.data
            .iter()
            .enumerate()
            .filter_map(move |(slot, mark)| Some((place, slot, mark.as_ref()?)))
    })
}

pub(super) fn bars(
    labels: &[String],
    series: &[Series<Vec<Option<f64>>>],
    numeric: bool,
    sheet: Sheet,
) -> Result<String, Failure> {
    let (sheet, heights) =
        (sheet.with_legend(series), || marks(series).map(|(.., height)| *height));
    // From zero, with room beyond the longest for its label.
    let ends = heights().map(|height| tidy(height * 1.08)).chain([0.0]);
    let is_whole = heights().all(|height| height.fract() == 0.0);
    let values =
        if is_whole { Axis::whole_numbers(sheet.y, ends) } else { Axis::numbers(sheet.y, ends) };
    let mut slots = Slots::of(labels, &values, &sheet);
    slots.is_upright |= numeric;
    let longest = heights().map(|height| rounded(height).len()).max().unwrap_or(0);
    let has_room =
        !slots.is_upright || sheet.chars_in_a_slot(&values, labels.len() * series.len()) >= longest;
    slots.frame(&sheet, labels, values, |area| {
        for (place, slot, &height) in marks(series) {
            let (middle, half) = slots.share(slot, place, series.len());
            let corners = [slots.point(middle - half, 0.0), slots.point(middle + half, height)];
            area.draw(&Rectangle::new(corners, colour(series, place).filled()))?;
            let (offset, across, down) = if slots.is_upright {
                ((0, -2), HPos::Center, VPos::Bottom)
            } else {
                ((6, 0), HPos::Left, VPos::Center)
            };
            if has_room {
                let label = Text::new(rounded(height), offset, font(&MUTED, across, down));
                area.draw(&(EmptyElement::at(slots.point(middle, height.max(0.0))) + label))?;
            }
        }
        Ok(())
    })
}

pub(super) fn boxes(
    labels: &[String],
    series: &[Series<Vec<Option<Quartiles>>>],
    sheet: Sheet,
) -> Result<String, Failure> {
    let sheet = sheet.with_legend(series);
    let values = Axis::numbers(sheet.y, marks(series).flat_map(|(.., it)| it.five));
    let slots = Slots::of(labels, &values, &sheet);
    slots.frame(&sheet, labels, values, |area| {
        for (place, slot, quartiles) in marks(series) {
            let Quartiles {
                five: [_, lower, median, upper, _], whiskers: Span { low, high }, ..
            } = *quartiles;
            let ((middle, half), colour) =
                (slots.share(slot, place, series.len()), colour(series, place));
            let (half, at) = (0.9 * half, |across: f64, value| slots.point(middle + across, value));
            for style in [colour.mix(0.25).filled(), colour.stroke_width(1)] {
                area.draw(&Rectangle::new([at(-half, lower), at(half, upper)], style))?;
            }
            area.draw(&PathElement::new(
                [at(-half, median), at(half, median)],
                colour.stroke_width(3),
            ))?;
            for (from, to) in [(lower, low), (upper, high)] {
                let whisker = [at(0.0, from), at(0.0, to), at(-half / 2.0, to), at(half / 2.0, to)];
                area.draw(&PathElement::new(whisker, colour))?;
            }
            quartiles
                .outliers
                .iter()
                .try_for_each(|value| area.draw(&Circle::new(at(0.0, *value), 3, colour)))?;
        }
        Ok(())
    })
}
