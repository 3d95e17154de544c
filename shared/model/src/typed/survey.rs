//! What a whole column holds. It follows from counts alone, and the counts of row groups add up, so
//! a big table's columns are read just as a small one's are.

use crate::error::{Kind, Result, quoted};
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::instant::{DateOrder, Instants};
use super::number::{DecimalMark, Numbers};
use super::reading::Reading;
use super::tally::Tally;

/// How many cells could be of each type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Figures", into = "Figures")]
pub(crate) struct Counts {
    tally: Tally,
    instants: Instants,
}

/// Counts as they are stored.
type Figures = [usize; 12];

/// How a column is read, and how well its cells fit that.
#[derive(Debug, Clone, Copy)]
pub struct Survey {
    pub(crate) reading: Reading,
    pub(crate) blanks: usize,
    pub(crate) misfits: usize,
    pub(crate) is_all_blank: bool,
    /// Whether neither its cells nor the caller said which of day and month comes first.
    pub(crate) assumes_order: bool,
    /// Whether any of its cells is another date if the day comes first.
    pub(crate) needs_order: bool,
}

impl Counts {
    pub(super) fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let mut counts = Self::default();
        for cell in cells {
            if let (false, Cell::Text(text)) = (counts.tally.count(&cell), &cell) {
                counts.instants.count(text);
            }
        }
        counts
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tally.present == 0
    }

    /// `order` is for dates that do not settle their own.
    pub(crate) fn survey(&self, rows: usize, order: DateOrder) -> Survey {
        let Self { tally, instants } = self;
        let (reading, fitting) = if let Some(mark) = tally.numbers() {
            (Reading::Number(mark), tally.numbers.best().1)
        } else if tally.are_most(instants.dates().saturating_sub(instants.seasons)) {
            (Reading::Instant(instants.settled_order().unwrap_or(order)), instants.dates())
        } else if tally.are_most(instants.times) {
            (Reading::Time, instants.times)
        } else if tally.are_most(tally.booleans) {
            (Reading::Boolean, tally.booleans)
        } else {
            (Reading::Text, tally.present)
        };
        let misfits = tally.present.saturating_sub(tally.gaps + fitting);
        let blanks = rows.saturating_sub(fitting + misfits);
        Survey {
            reading,
            blanks,
            misfits,
            is_all_blank: blanks == rows,
            assumes_order: instants.settled_order().is_none() && order == DateOrder::MonthFirst,
            needs_order: instants.needing_order > 0,
        }
    }
}

impl Survey {
    pub(super) fn of_ids(rows: usize) -> Self {
        let reading = Reading::Number(DecimalMark::Point);
        Self {
            reading,
            blanks: 0,
            is_all_blank: rows == 0,
            ..Counts::default().survey(rows, DateOrder::DayFirst)
        }
    }

    /// A column that is all blank has no type to disagree.
    pub(crate) fn holds_numbers(&self) -> bool {
        self.is_all_blank || matches!(self.reading, Reading::Number(_))
    }

    pub(crate) fn check_numbers(&self, name: &str) -> Result<()> {
        if self.holds_numbers() {
            return Ok(());
        }
        Err(Kind::BadRequest.because(format!("The column {} does not hold numbers.", quoted(name))))
    }

    /// Equal for two surveys under which a row group's cells mean the same.
    pub fn key(&self) -> String {
        format!("{:?} {}", self.reading, self.is_all_blank)
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let add = |a: Figures, b: Figures| std::array::from_fn(|at| a[at].saturating_add(b[at]));
        all.map(Figures::from).fold(Figures::default(), add).into()
    }
}

impl From<Counts> for Figures {
    fn from(Counts { tally, instants }: Counts) -> Self {
        let Tally { present, gaps, booleans, numbers } = tally;
        let Numbers { either: numbers, only_point, only_comma } = numbers;
        let Instants { times, either, only_month_first, only_day_first, seasons, needing_order } =
            instants;
        [
            present,
            gaps,
            booleans,
            numbers,
            only_point,
            only_comma,
            times,
            either,
            only_month_first,
            only_day_first,
            seasons,
            needing_order,
        ]
    }
}

impl From<Figures> for Counts {
    fn from(figures: Figures) -> Self {
        let [present, gaps, booleans, either, only_point, only_comma, dates @ ..] = figures;
        let numbers = Numbers { either, only_point, only_comma };
        let [times, either, only_month_first, only_day_first, seasons, needing_order] = dates;
        Self {
            tally: Tally { present, gaps, booleans, numbers },
            instants: Instants {
                times,
                either,
                only_month_first,
                only_day_first,
                seasons,
                needing_order,
            },
        }
    }
}
