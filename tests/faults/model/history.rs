//! Bringing records back, and reversing an action on a table that has been written to since.

use std::collections::BTreeSet;

use super::action::Tag;
use super::table::{Cells, OldRecord, Rename, Table};

pub(super) const UNDO_DAYS: u64 = 7;

/// The table just before a reversible action, and just after it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Around {
    pub before: Table,
    pub after: Table,
}

impl Table {
    /// Called before a record is overwritten or deleted. The workload restores all that it can, so
    /// only a day's first write matters.
    pub(crate) fn remember(&mut self, day: u64, id: u64) {
        if let Some(cells) = self.records.get(&id).cloned() {
            self.history.entry((day, id)).or_insert(OldRecord { cells, depth: self.lineage.len() });
        }
    }

    /// This table as the next generation.
    pub(crate) fn after(mut self, tag: Tag, rename: Rename, is_undo: bool) -> Self {
        if let Some((from, to)) = &rename {
            for OldRecord { cells, .. } in self.history.values_mut() {
                if !(is_undo && cells.contains_key(to)) {
                    cells.remove(to);
                    let cell = cells.remove(from);
                    cells.extend(cell.map(|cell| (to.clone(), cell)));
                }
            }
        }
        self.lineage.push((tag, rename));
        Self { generation: tag, ..self }
    }

    /// With every replaced record back, and how many that changes.
    pub(crate) fn restored(&self, today: u64) -> (Self, usize) {
        let mut table = self.clone();
        for (&(day, id), old) in self.history.iter().rev() {
            if today < day + UNDO_DAYS {
                let mut cells = old.cells.clone();
                cells.retain(|name, _| self.columns.contains(name));
                table.records.insert(id, cells);
            }
        }
        let differs = |(id, cells): &(&u64, &Cells)| self.records.get(id) != Some(cells);
        let count = table.records.iter().filter(differs).count();
        (table, count)
    }

    /// Without the action `undone`, unless the table does not stem from it.
    pub(crate) fn reversed(&self, undone: Tag, around: &Around, tag: Tag) -> Option<Self> {
        let Around { before, after } = around;
        let depth = self.lineage.iter().position(|(step, _)| *step == undone)?;
        let (own, later) = (&self.lineage[depth..=depth], &self.lineage[depth + 1..]);
        let name_in_after = |name: &String| origin(name, later, after);
        let name_in_before = |name: &String| origin(&name_in_after(name)?, own, before);
        let is_untouched = |id: &u64, name: &String| {
            cell(self, id, Some(name.clone())) == cell(after, id, name_in_after(name))
        };

        let mut table = self.clone();
        table.records.retain(|id, _| {
            let was_added = after.records.contains_key(id) && !before.records.contains_key(id);
            !(was_added && self.columns.iter().all(|name| is_untouched(id, name)))
        });
        for id in before.records.keys() {
            if after.records.contains_key(id) && !self.records.contains_key(id) {
                continue;
            }
            let cells = table.records.entry(*id).or_default();
            for name in self.columns.iter().filter(|name| is_untouched(id, name)) {
                cells.remove(name);
                cells.extend(cell(before, id, name_in_before(name)).map(|it| (name.clone(), it)));
            }
        }
        let is_used = |name: &String| table.records.values().any(|cells| cells.contains_key(name));
        let was_added =
            |name: &String| name_in_after(name).is_some() && name_in_before(name).is_none();
        table.columns.retain(|name| !was_added(name) || is_used(name));

        let free_name = |table: &Self, name: &String| {
            let is_taken = table.columns.contains(name) && name_in_after(name).is_some();
            let mut numbered = (2..).map(|number| format!("{name}_{number}"));
            numbered
                .find(|it| !table.columns.contains(it))
                .filter(|_| is_taken)
                .unwrap_or(name.clone())
        };
        let rename = own[0].1.as_ref().and_then(|(old, new)| {
            let now = self.columns.iter().find(|name| name_in_after(name).as_ref() == Some(new))?;
            (now != old).then(|| (now.clone(), free_name(&table, old)))
        });
        if let Some((from, to)) = &rename {
            table.columns.retain(|name| name != to);
            table.columns.iter_mut().filter(|name| *name == from).for_each(|it| it.clone_from(to));
            let mut clashes = BTreeSet::new();
            for (id, cells) in &mut table.records {
                match (cells.remove(from), cells.get(to)) {
                    (Some(cell), None) => drop(cells.insert(to.clone(), cell)),
                    (Some(cell), Some(newer)) if cell != *newer && !is_untouched(id, from) => {
                        clashes.insert(from.clone());
                        cells.insert(from.clone(), cell);
                    }
                    _ => {}
                }
            }
            table.columns.extend(clashes);
        }

        let survives = |name: &String| {
            after.columns.iter().any(|it| origin(it, own, before).as_ref() == Some(name))
        };
        let mut revived = Vec::new();
        for (position, name) in before.columns.iter().enumerate().filter(|it| !survives(it.1)) {
            let now = free_name(&table, name);
            table.columns.retain(|other| *other != now);
            table.columns.insert(position.min(table.columns.len()), now.clone());
            revived.push((name, now));
        }
        let mut table = table.after(tag, rename, true);
        let missed = table.history.iter_mut().filter(|(_, old)| old.depth > depth);
        let missed = missed.map(|((_, id), old)| (id, &mut old.cells));
        for (id, cells) in table.records.iter_mut().chain(missed) {
            for (name, now) in &revived {
                if let Some(old) = cell(before, id, Some((*name).clone())) {
                    cells.entry(now).or_insert(old);
                }
            }
        }
        Some(table)
    }
}

/// What a column was called before some steps, if `earlier` had it.
fn origin(name: &str, steps: &[(Tag, Rename)], earlier: &Table) -> Option<String> {
    let mut name = name.to_owned();
    for (from, to) in steps.iter().rev().filter_map(|(_, rename)| rename.as_ref()) {
        match &name {
            taken if taken == to => name.clone_from(from),
            freed if freed == from => return None,
            _ => {}
        }
    }
    earlier.columns.contains(&name).then_some(name)
}

fn cell(table: &Table, id: &u64, column: Option<String>) -> Option<serde_json::Value> {
    table.records.get(id)?.get(&column?).cloned()
}
