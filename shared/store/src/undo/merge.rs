//! A three-way merge of a table. A cell or a record that is still as an action left it goes back to
//! what it was, and one that has been written since stays.

use std::collections::{BTreeSet, HashMap};

use datablock_model::{Column, ColumnBuilder, Deadline, Grid, Result};
use indexmap::IndexMap;

use crate::table::Rename;

#[derive(Clone, Copy)]
pub struct Versions<'a> {
    /// Just before the action.
    pub before: &'a Grid,
    /// Just after it.
    pub after: &'a Grid,
    pub current: &'a Grid,
}

pub struct Merged {
    pub grid: Grid,
    /// The column that got its old name back.
    pub renamed: Option<Rename>,
    /// The deleted columns that came back, each with the name that it now has.
    pub revived: Vec<Rename>,
}

/// For each column of one version that stems from one of the version before, its name there.
type Origins<'a> = HashMap<&'a str, &'a str>;

impl<'a> Versions<'a> {
    /// `rename` is the action's own, and `later` are those since.
    pub fn merge(
        self,
        rename: Option<&'a Rename>,
        later: &'a [Rename],
        deadline: Deadline,
    ) -> Result<Merged> {
        let in_before = origins(self.before, rename.map_or(&[], std::slice::from_ref), self.after);
        let in_after = origins(self.after, later, self.current);
        let ids = self.ids(&in_after);
        let [before, after, current] =
            [self.before, self.after, self.current].map(|grid| Aligned::new(grid, &ids));

        let mut columns = IndexMap::new();
        for name in self.current.columns.keys() {
            deadline.check()?;
            let made = in_after.get(name.as_str()).copied();
            let old = made.and_then(|made| in_before.get(made).copied());
            let (was, became, is) =
                (before.cells(old), after.cells(made), current.cells(Some(name)));
            let is_untouched = |row: usize| before.rows[row].is_some() && is[row] == became[row];
            let cells = column(
                (0..ids.len()).map(|row| if is_untouched(row) { was[row] } else { is[row] }),
            );
            // A column that the action added goes, unless it has been written to.
            if made.is_none() || old.is_some() || !cells.text().is_empty() {
                columns.insert(name.clone(), cells);
            }
        }

        let renamed = rename.and_then(|rename| {
            let (now, _) = in_after.iter().find(|(_, made)| **made == rename.to)?;
            let to = free_name(&rename.from, &columns, &in_after);
            (**now != rename.from).then(|| Rename { from: (*now).into(), to })
        });
        if let Some((Rename { from, to }, own)) = renamed.as_ref().zip(rename) {
            let newer = columns.shift_remove(to).unwrap_or_default();
            let position = columns.get_index_of(from).unwrap_or_default();
            let older = columns.shift_remove(from).unwrap_or_default();
            columns.shift_insert(position, to.clone(), join(&newer, older.cells(), ids.len()));
            // A record that has been written under both names keeps both cells.
            let (is, became) = (current.cells(Some(from)), after.cells(Some(&own.to)));
            let clashes = column((0..ids.len()).zip(newer.cells()).map(|(row, newer)| {
                is[row].filter(|_| newer.is_some() && is[row] != newer && is[row] != became[row])
            }));
            if !clashes.text().is_empty() {
                columns.insert(from.clone(), clashes);
            }
        }

        let (survivors, mut revived) = (BTreeSet::from_iter(in_before.values()), Vec::new());
        for (position, name) in self.before.columns.keys().enumerate() {
            if !survivors.contains(&name.as_str()) {
                let to = free_name(name, &columns, &in_after);
                let newer = columns.shift_remove(&to).unwrap_or_default();
                let cells = join(&newer, before.cells(Some(name)).into_iter(), ids.len());
                columns.shift_insert(position.min(columns.len()), to.clone(), cells);
                revived.push(Rename { from: name.clone(), to });
            }
        }
        Ok(Merged { grid: Grid { ids, columns }, renamed, revived })
    }

    /// The current records, less the untouched ones that the action added, and with those that it
    /// removed.
    fn ids(self, in_after: &Origins) -> Vec<u64> {
        let lacks = |grid: &Grid, id: &u64| grid.ids.binary_search(id).is_err();
        let added =
            Vec::from_iter(self.after.ids.iter().copied().filter(|id| lacks(self.before, id)));
        let mut untouched = BTreeSet::from_iter(added.iter().copied());
        let [after, current] = [self.after, self.current].map(|grid| Aligned::new(grid, &added));
        for name in self.current.columns.keys().filter(|_| !added.is_empty()) {
            let became = after.cells(in_after.get(name.as_str()).copied());
            for ((id, became), is) in added.iter().zip(became).zip(current.cells(Some(name))) {
                if is != became {
                    untouched.remove(id);
                }
            }
        }
        let kept = self.current.ids.iter().filter(|id| !untouched.contains(id));
        let removed = self.before.ids.iter().filter(|id| lacks(self.after, id));
        BTreeSet::from_iter(kept.chain(removed).copied()).into_iter().collect()
    }
}

/// One version's cells, by the rows of the result.
struct Aligned<'a> {
    grid: &'a Grid,
    rows: Vec<Option<usize>>,
}

impl<'a> Aligned<'a> {
    fn new(grid: &'a Grid, ids: &[u64]) -> Self {
        Self { grid, rows: ids.iter().map(|id| grid.ids.binary_search(id).ok()).collect() }
    }

    fn cells(&self, column: Option<&str>) -> Vec<Option<&'a str>> {
        let column = column.and_then(|name| self.grid.columns.get(name));
        let cells: Vec<_> =
            column.into_iter().flat_map(Column::cells).take(self.grid.ids.len()).collect();
        self.rows.iter().map(|row| *cells.get((*row)?)?).collect()
    }
}

fn origins<'a>(earlier: &'a Grid, renames: &'a [Rename], later: &Grid) -> Origins<'a> {
    let pair = |name: &'a String| {
        let renamed = renames.iter().try_fold(name.as_str(), |name, rename| rename.follow(name))?;
        later.columns.contains_key(renamed).then_some((renamed, name.as_str()))
    };
    earlier.columns.keys().filter_map(pair).collect()
}

/// The old name, unless another column has been renamed to it: then `name_2` or the like. A column
/// that was made under it since is the same one, written by an app that knew nothing of the action.
fn free_name(name: &str, columns: &IndexMap<String, Column>, in_after: &Origins) -> String {
    if !(columns.contains_key(name) && in_after.contains_key(name)) {
        return name.to_owned();
    }
    let mut numbered = (2..).map(|number| format!("{name}_{number}"));
    numbered.find(|name| !columns.contains_key(name)).unwrap_or_default()
}

fn join<'a>(
    newer: &'a Column,
    older: impl Iterator<Item = Option<&'a str>>,
    rows: usize,
) -> Column {
    column(newer.cells().zip(older).take(rows).map(|(newer, older)| newer.or(older)))
}

fn column<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> Column {
    let mut column = ColumnBuilder::default();
    for (row, cell) in cells.enumerate() {
        cell.into_iter().for_each(|cell| column.set(row, cell));
    }
    column.finish()
}
