//! A write's `if`: conditions that the stored record must meet.

use crate::deadline::Deadline;
use crate::error::{Kind, Result, quoted};
use crate::grid::{Grid, GridBuilder};
use crate::query::{Condition, Filter};
use crate::record::Record;
use crate::typed::TypedGrid;

/// What a condition on a key calls its value.
pub const KEY_COLUMN: &str = "value";

/// Refuses conditions that no record could be tested with.
pub(super) fn check_form(conditions: &[Condition]) -> Result<()> {
    let filter = Filter { conditions: conditions.to_vec(), ..Filter::default() };
    filter.check()?;
    filter.among(&TypedGrid::new(Grid::default()), Vec::new(), Deadline::NONE).map(drop)
}

/// Each cell is read by itself, so one that cannot be compared with a value fails that condition.
pub fn check_precondition(conditions: &[Condition], id: u64, record: &Record) -> Result<()> {
    for condition in conditions {
        let mut row = GridBuilder::new([&condition.0]);
        row.push(id, &record.cells().filter(|(name, _)| *name == condition.0).collect());
        let filter = Filter { conditions: vec![condition.clone()], ..Filter::default() };
        let passing = filter.among(&TypedGrid::new(row.finish()), vec![0], Deadline::NONE);
        if passing.unwrap_or_default().is_empty() {
            let message = format!("The condition on {} does not hold.", quoted(&condition.0));
            return Err(Kind::ConditionFailed.because(message));
        }
    }
    Ok(())
}
