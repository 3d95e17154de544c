//! One measure of an aggregate, and its running total in each group.

use std::cmp::Ordering;
use std::collections::HashSet;

use indexmap::IndexSet;

use crate::deadline::Deadline;
use crate::error::{Kind, Result, quoted};
use crate::json;
use crate::typed::{Cell, Reading, Survey, TypedColumn, Value};

/// From here on, two whole numbers can have the same double.
const INEXACT: f64 = (1_u64 << 53) as f64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Function {
    Count,
    Sum,
    Mean,
    Median,
    Min,
    Max,
    Distinct,
}

impl Function {
    pub const ALL: [(&str, Self); 7] = [
        ("count", Self::Count),
        ("sum", Self::Sum),
        ("mean", Self::Mean),
        ("median", Self::Median),
        ("min", Self::Min),
        ("max", Self::Max),
        ("distinct", Self::Distinct),
    ];
}

/// A function's name, and then a column, which only `count` can do without.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Measure {
    function: Function,
    pub(super) column: Option<String>,
}

impl Measure {
    pub(super) fn parse(words: &[String]) -> Result<Self> {
        let function =
            Function::ALL.into_iter().find(|(name, _)| words.first().is_some_and(|it| it == name));
        match (function, words) {
            (Some((_, Function::Count)), [_]) => {
                Ok(Self { function: Function::Count, column: None })
            }
            (Some((_, function)), [_, column]) => {
                Ok(Self { function, column: Some(column.clone()) })
            }
            (Some((name, _)), _) => {
                Err(Kind::BadRequest.because(format!("The measure {name} takes one column.")))
            }
            (None, _) => Err(Kind::BadRequest.because(format!(
                "A measure starts with one of {}.",
                Function::ALL.map(|it| it.0).join(", ")
            ))),
        }
    }
}

/// Each list has an entry for each group.
pub(super) enum Totals {
    Counts(Vec<usize>),
    Sums {
        sums: Vec<Sum>,
        is_mean: bool,
    },
    Medians {
        numbers: Vec<Vec<f64>>,
        held: usize,
    },
    /// `better` is how a new value must compare with the one that is held.
    Extremes {
        best: Vec<Option<(Value, String)>>,
        better: Ordering,
    },
    /// `seen` pairs a group with a value's position in `values`.
    Distinct {
        counts: Vec<usize>,
        values: IndexSet<Value>,
        seen: HashSet<(u32, u32)>,
        bytes: usize,
    },
}

/// Neumaier's sum, which carries what rounding drops, so that millions of terms add up rightly.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    rounded: f64,
    dropped: f64,
    terms: usize,
}

impl Sum {
    fn add(&mut self, term: f64) {
        let rounded = self.rounded + term;
        let (larger, smaller) = if self.rounded.abs() >= term.abs() {
            (self.rounded, term)
        } else {
            (term, self.rounded)
        };
        *self = Self {
            rounded,
            dropped: self.dropped + ((larger - rounded) + smaller),
            terms: self.terms + 1,
        };
    }
}

impl Totals {
    pub(super) fn new(measure: &Measure, column: Option<&Survey>) -> Result<Self> {
        let totals = match measure.function {
            Function::Count => Self::Counts(Vec::new()),
            Function::Sum | Function::Mean => {
                Self::Sums { sums: Vec::new(), is_mean: measure.function == Function::Mean }
            }
            Function::Median => Self::Medians { numbers: Vec::new(), held: 0 },
            Function::Min => Self::Extremes { best: Vec::new(), better: Ordering::Less },
            Function::Max => Self::Extremes { best: Vec::new(), better: Ordering::Greater },
            Function::Distinct => Self::Distinct {
                counts: Vec::new(),
                values: IndexSet::new(),
                seen: HashSet::new(),
                bytes: 0,
            },
        };
        let has_numbers = column.is_none_or(Survey::holds_numbers);
        if matches!(totals, Self::Sums { .. } | Self::Medians { .. }) && !has_numbers {
            return Err(Kind::BadRequest.because(format!(
                "The column {} has no sum, mean or median, since most of its cells are not numbers.",
                quoted(measure.column.as_deref().unwrap_or_default())
            )));
        }
        Ok(totals)
    }

    pub(super) fn grow_to(&mut self, groups: usize) {
        match self {
            Self::Counts(counts) | Self::Distinct { counts, .. } => counts.resize(groups, 0),
            Self::Sums { sums, .. } => sums.resize(groups, Sum::default()),
            Self::Medians { numbers, .. } => numbers.resize(groups, Vec::new()),
            Self::Extremes { best, .. } => best.resize(groups, None),
        }
    }

    /// Counts records of the only group without having read them.
    pub(super) fn add_records(&mut self, records: usize) {
        if let Self::Counts(counts) = self {
            counts.iter_mut().for_each(|count| *count += records);
        }
    }

    /// The cells and the bytes that it keeps until the end.
    pub(super) fn held(&self) -> (usize, usize) {
        match self {
            Self::Medians { held, .. } => (*held, 0),
            Self::Distinct { seen, bytes, .. } => (seen.len(), *bytes),
            _ => (0, 0),
        }
    }

    /// `groups` has the group of each of `rows`.
    pub(super) fn add(
        &mut self,
        column: Option<&TypedColumn>,
        rows: &[usize],
        groups: &[u32],
        deadline: Deadline,
    ) -> Result<()> {
        let rows = rows.iter().zip(groups).map(|(row, group)| (*row, *group as usize));
        let Some(column) = column else {
            if let Self::Counts(counts) = self {
                rows.for_each(|(_, group)| counts[group] += 1);
            }
            return Ok(());
        };
        let with_numbers = |numbers: &[f64], take: &mut dyn FnMut(usize, f64)| {
            rows.clone()
                .filter(|(row, _)| !numbers[*row].is_nan())
                .for_each(|(row, group)| take(group, numbers[row]));
        };
        match self {
            Self::Counts(counts) => {
                let ranks = column.ranks(deadline)?;
                let filled = rows.filter(|(row, _)| !ranks.is_blank(ranks.of_row(*row)));
                filled.for_each(|(_, group)| counts[group] += 1);
            }
            Self::Sums { sums, .. } => {
                with_numbers(column.numbers(), &mut |group, it| sums[group].add(it))
            }
            Self::Medians { numbers, held } => with_numbers(column.numbers(), &mut |group, it| {
                numbers[group].push(it);
                *held += 1;
            }),
            Self::Extremes { best, better } => add_extremes(best, *better, column, rows, deadline)?,
            Self::Distinct { counts, values, seen, bytes } => {
                let ranks = column.ranks(deadline)?;
                let mut positions = vec![None; ranks.len()];
                for (row, group) in rows.filter(|(row, _)| !ranks.is_blank(ranks.of_row(*row))) {
                    let position =
                        *positions[ranks.of_row(row) as usize].get_or_insert_with(|| {
                            let (position, is_new) =
                                values.insert_full(column.reading().read(&column.cell(row)));
                            *bytes += column.json(row).filter(|_| is_new).map_or(0, str::len);
                            position as u32
                        });
                    counts[group] += usize::from(seen.insert((group as u32, position)));
                }
            }
        }
        Ok(())
    }

    /// A group's result, as JSON.
    pub(super) fn result(&mut self, group: usize) -> Result<String> {
        let number = match self {
            Self::Counts(counts) | Self::Distinct { counts, .. } => {
                return Ok(counts[group].to_string());
            }
            Self::Extremes { best, .. } => {
                return Ok(best[group].clone().map_or_else(|| "null".to_owned(), |(_, json)| json));
            }
            Self::Sums { sums, is_mean } => {
                let Sum { rounded, dropped, terms } = sums[group];
                (terms > 0).then(|| (rounded + dropped) / if *is_mean { terms as f64 } else { 1.0 })
            }
            Self::Medians { numbers, .. } => median(&mut numbers[group]),
        };
        match number {
            None => Ok("null".to_owned()),
            Some(number) if number.is_finite() => Ok(json::number(number)),
            Some(_) => Err(Kind::BadRequest.because("A sum is larger than any number can be.")),
        }
    }
}

fn median(numbers: &mut [f64]) -> Option<f64> {
    let count = numbers.len();
    let (lower, middle, _) =
        (count > 0).then(|| numbers.select_nth_unstable_by(count / 2, f64::total_cmp))?;
    let below = lower.iter().copied().max_by(f64::total_cmp).filter(|_| count.is_multiple_of(2));
    Some(below.map_or(*middle, |below| below.midpoint(*middle)))
}

/// Finds each group's best row by doubles or ranks, and reads only that row's cell.
fn add_extremes(
    best: &mut [Option<(Value, String)>],
    better: Ordering,
    column: &TypedColumn,
    rows: impl Iterator<Item = (usize, usize)>,
    deadline: Deadline,
) -> Result<()> {
    let reading = column.reading();
    let numbers = matches!(reading, Reading::Number(_)).then(|| column.numbers());
    let numbers = numbers.filter(|all| !all.iter().any(|number| number.abs() >= INEXACT));
    let ranks = numbers.is_none().then(|| column.ranks(deadline)).transpose()?;
    let score = |row: usize| match (numbers, &ranks) {
        (Some(numbers), _) => Some(numbers[row]).filter(|number| !number.is_nan()),
        (None, ranks) => ranks
            .as_ref()
            .and_then(|it| Some(it.of_row(row)).filter(|rank| *rank < it.fitting))
            .map(f64::from),
    };
    let mut leaders: Vec<Option<(f64, usize)>> = vec![None; best.len()];
    for (row, group) in rows {
        if let Some(score) = score(row)
            && leaders[group].is_none_or(|(held, _)| score.total_cmp(&held) == better)
        {
            leaders[group] = Some((score, row));
        }
    }
    for (best, (score, row)) in
        best.iter_mut().zip(leaders).filter_map(|(best, it)| Some((best, it?)))
    {
        let held =
            best.as_ref().and_then(|(held, _)| held.magnitude()).filter(|_| numbers.is_some());
        if held.is_some_and(|held| score.total_cmp(&held) != better) {
            continue;
        }
        let json = column.json(row).unwrap_or("null");
        let value = reading.read(&Cell::of(Some(json)));
        if best.as_ref().is_none_or(|(held, _)| value.cmp(held) == better) {
            let number = if let Reading::Number(mark) = reading {
                mark.to_json(&Cell::of(Some(json)))
            } else {
                None
            };
            *best = Some((value, number.unwrap_or_else(|| json.to_owned())));
        }
    }
    Ok(())
}
