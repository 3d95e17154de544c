//! Turning a channel into a project to load: decode, deduplicate, encode. This is the workers' job.

use anyhow::Result;
use datablock_model::Grid;
use datablock_store::EncodedTable;
use datablock_store::loading::{Contents, Fingerprint, SourceProject, SourceTable};
use datablock_store::project::Origin;

use super::export::RawChannel;
use super::library::{Library, Match, Reordered};
use super::rules::Table;
use crate::loader::{Load, RecordDigests};
use crate::report::Note;

pub(super) struct Project {
    pub load: Load,
    /// What the library must hold before the project's pins can point to it.
    pub reordered: Vec<Reordered>,
    pub size: Size,
    pub notes: Vec<Note>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Size {
    pub tables: u64,
    pub records: u64,
    pub keys: u64,
    pub bytes: u64,
    pub pinned_tables: u64,
    pub(crate) pinned_bytes: u64,
}

impl Project {
    pub(super) fn new(mut channel: RawChannel, library: &Library) -> Result<Self> {
        let source = SourceProject {
            as_of: channel.server_time,
            keys: channel.key_values()?,
            ..SourceProject::empty(channel.id.parse()?, Origin::Firebase)
        };
        let anonymous = channel.is_anonymous.then(RecordDigests::default);
        let load = Load { source, anonymous, is_confirmed: false };
        let size =
            Size { keys: load.source.keys.len() as u64, bytes: channel.bytes, ..Size::default() };
        let mut project = Self { load, reordered: Vec::new(), size, notes: Vec::new() };
        while let Some(table) = channel.next_table()? {
            project.size.tables += 1;
            project.size.records += table.grid.rows();
            let table = match table.is_pointer {
                true => project.pointer(&table, library)?,
                false => project.table(table, library)?,
            };
            project.load.source.tables.push(table);
        }
        project.notes.append(&mut channel.notes);
        Ok(project)
    }

    fn pointer(&mut self, table: &Table, library: &Library) -> Result<SourceTable> {
        if library.has_dataset(&table.name)? {
            return Ok(SourceTable::following(&table.name));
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
