//! Telling from a row group's summaries how many of its rows pass a filter.

use std::ops::RangeBounds;

use super::condition::Test;
use crate::typed::{Cell, Reading, Spread, Value};

/// Whether the cells that fit, those that do not, and the blank ones pass. It is `None` where only
/// some of them may.
type Verdict = [Option<bool>; 3];

/// One column's tests, with what their operands mean in it.
pub(super) struct Sieve<'a>(Vec<(&'a Test, Vec<Value>)>);

impl<'a> Sieve<'a> {
    pub(super) fn new(tests: &'a [Test], reading: Reading) -> Self {
        let with_values = |test: &'a Test| {
            let Test::Among { cells, .. } = test else { return (test, Vec::new()) };
            let mut values =
                Vec::from_iter(cells.iter().map(|json| reading.read(&Cell::of(Some(json)))));
            values.sort_unstable();
            (test, values)
        };
        Self(tests.iter().map(with_values).collect())
    }

    /// How many of a group's cells pass, if that can be told without reading them.
    pub(super) fn count(&self, spread: &Spread) -> Option<usize> {
        let verdicts =
            Vec::from_iter(self.0.iter().map(|(test, values)| verdict(test, values, spread)));
        let count = |(kind, cells): (usize, usize)| {
            let mut all = verdicts.iter().map(|verdict| verdict[kind]);
            match cells == 0 || all.clone().any(|passes| passes == Some(false)) {
                true => Some(0),
                false => all.all(|passes| passes == Some(true)).then_some(cells),
            }
        };
        [spread.fitting, spread.misfits, spread.blanks].into_iter().enumerate().map(count).sum()
    }
}

/// How many of a group's rows pass, given how many pass in each column.
pub(super) fn combined(counts: &[Option<usize>], rows: usize) -> Option<usize> {
    if counts.contains(&Some(0)) {
        return Some(0);
    }
    // If two columns each leave some rows out, those need not be the same rows.
    match Vec::from_iter(counts.iter().filter(|count| **count != Some(rows)))[..] {
        [] => Some(rows),
        [count] => *count,
        _ => None,
    }
}

fn verdict(test: &Test, values: &[Value], spread: &Spread) -> Verdict {
    match test {
        Test::Blank(is_wanted) => [Some(!is_wanted), Some(!is_wanted), Some(*is_wanted)],
        Test::Contains(_) | Test::Alike { .. } => [None; 3],
        Test::Within(low, high) => {
            // One end is open, so if the least and the greatest agree, all between them do.
            let passes = |value| (low.as_ref(), high.as_ref()).contains(value);
            let ends = spread.range.as_ref().filter(|(least, most)| passes(least) == passes(most));
            [ends.map(|(least, _)| passes(least)), Some(false), Some(false)]
        }
        Test::Among { cells, is_wanted } => {
            let any_between = |(least, most): &(Value, Value)| {
                values
                    .get(values.partition_point(|value| value < least))
                    .is_some_and(|it| it <= most)
            };
            let unless = |may_match: bool| (!may_match).then_some(false);
            let fitting = match spread.only {
                Some(only) => Some(cells.contains(only)),
                None => unless(spread.range.as_ref().is_none_or(any_between)),
            };
            let unfitting = &values[values.partition_point(Value::fits)..];
            let misfits = unless(matches!(unfitting.first(), Some(Value::Misfit(_))));
            let blanks = unless(unfitting.last() == Some(&Value::Blank));
            [fitting, misfits, blanks].map(|matches| Some(matches? == *is_wanted))
        }
    }
}
