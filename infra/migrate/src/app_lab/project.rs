//! A project on its way to being loaded. Each table is deduplicated and encoded as it is added.

use anyhow::Result;
use datablock_model::Grid;
use datablock_store::EncodedTable;
use datablock_store::loading::{Contents, Fingerprint, SourceProject, SourceTable};

use super::library::{Library, Match, Reordered};
use crate::loader::Load;
use crate::report::Note;

pub(crate) struct Table {
    pub name: String,
    pub grid: Grid,
    /// The last id that was handed out.
    pub last_id: u64,
    /// The library's table that it stands for, if any.
    pub pointer: Option<String>,
    /// The size of its records in the source.
    pub bytes: u64,
}

pub(crate) struct Project {
    pub load: Load,
    /// What the library must hold before the project's pins can point to it.
    pub reordered: Vec<Reordered>,
    pub size: Size,
    pub notes: Vec<Note>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Size {
    pub tables: u64,
    pub records: u64,
    pub keys: u64,
    pub bytes: u64,
    pub pinned_tables: u64,
    pub(crate) pinned_bytes: u64,
}

impl Project {
    /// `source` has its keys, and no tables yet.
    pub(crate) fn new(source: SourceProject, bytes: u64) -> Self {
        let size = Size { keys: source.keys.len() as u64, bytes, ..Size::default() };
        let load = Load { source, anonymous: None, is_confirmed: false };
        Self { load, reordered: Vec::new(), size, notes: Vec::new() }
    }

    pub(crate) fn add(&mut self, table: Table, library: &Library) -> Result<()> {
        self.size.tables += 1;
        self.size.records += table.grid.rows();
        let table = match &table.pointer {
            Some(dataset) => self.pointer(&table, dataset, library)?,
            None => self.table(table, library)?,
        };
        self.load.source.tables.push(table);
        Ok(())
    }

    fn pointer(&mut self, table: &Table, dataset: &str, library: &Library) -> Result<SourceTable> {
        if library.has_dataset(dataset)? {
            return Ok(SourceTable::following(&table.name, dataset));
        }
        let problem = "The library has no such table, so the pointer became an empty table.";
        self.notes.push(Note::new(problem).table(&table.name));
        Ok(SourceTable {
            last_id: table.last_id,
            ..SourceTable::own(&table.name, &Grid::default())?
        })
    }

    fn table(&mut self, table: Table, library: &Library) -> Result<SourceTable> {
        let Table { name, grid, last_id, bytes, .. } = table;
        if let Some(digests) = &mut self.load.anonymous {
            digests.add(&name, &grid);
        }
        if library.is_namesake(&name, &grid) {
            let problem = "The library has another table of this name. The project keeps its own.";
            self.notes.push(Note::new(problem).table(&name));
        }
        let fingerprint = Fingerprint::of(&grid);
        let contents = match library.find(fingerprint) {
            Match::None => Contents::Own(EncodedTable::new(&grid)?),
            Match::Kept(content) => Contents::Pinned(content),
            Match::InAnotherOrder(original) => {
                self.reordered.push(Reordered { grid: grid.clone(), fingerprint, original });
                Contents::Pinned(grid.digest())
            }
        };
        if matches!(contents, Contents::Pinned(_)) {
            self.size.pinned_tables += 1;
            self.size.pinned_bytes += bytes;
        }
        Ok(SourceTable { last_id, ..SourceTable::new(&name, &grid, fingerprint, contents) })
    }
}
