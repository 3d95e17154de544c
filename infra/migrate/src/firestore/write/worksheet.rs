//! What a run works out about each document, in temporary tables beside the mirror.

use std::collections::BTreeMap;

use anyhow::Result;
use datablock_model::foreign_key::PATH;
use datablock_model::{Digest, Grid, Record};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::ledger::{Entry, content, spread};
use super::plan::{Action, Change, Known, NoteKind};
use crate::firestore::document::DocumentPath;
use crate::firestore::selection::Selection;
use crate::report::Note;

/// `entries` is the ledger. `here` and `plan` are of one table: its records, and the changes to them.
const SCHEMA: &str = "
    CREATE TEMP TABLE IF NOT EXISTS entries (
        collection TEXT, key TEXT, id INTEGER, written TEXT, spread INTEGER, PRIMARY KEY (collection, key)
    ) WITHOUT ROWID;
    CREATE TEMP TABLE IF NOT EXISTS here (id INTEGER PRIMARY KEY, content TEXT, key TEXT, selected INTEGER);
    CREATE INDEX IF NOT EXISTS temp.here_by_key ON here (key);
    CREATE TEMP TABLE IF NOT EXISTS plan (
        id INTEGER PRIMARY KEY, key TEXT UNIQUE, spread INTEGER, depth INTEGER, restored INTEGER,
        written TEXT, deletes INTEGER, record TEXT
    );
    CREATE TEMP TABLE IF NOT EXISTS notes (collection TEXT, key TEXT, kind INTEGER, json TEXT);
    CREATE INDEX IF NOT EXISTS temp.notes_by_key ON notes (collection, key);
";
/// A table's entries whose documents are gone. Under a selection, only a record that is still here
/// can tell whether its document was looked for.
const VANISHED: &str = "FROM entries LEFT JOIN here USING (id) WHERE collection = ?1
    AND NOT EXISTS (SELECT 1 FROM documents WHERE documents.key = entries.key)
    AND (?2 OR (here.selected AND here.key = entries.key))";

#[derive(Clone, Copy)]
pub(super) struct Worksheet<'a> {
    db: &'a Connection,
    selection: &'a Selection,
}

/// A document that waits to be written as an edit.
pub(super) struct Changed {
    pub key: Digest,
    /// The record that an undo brought back for it.
    pub restored: Option<u64>,
}

pub(super) enum Parent {
    Id(u64),
    LeftOut,
    /// Its table is still to be written.
    Unsettled,
}

impl<'a> Worksheet<'a> {
    pub(super) fn new(db: &'a Connection, selection: &'a Selection) -> Result<Self> {
        db.execute_batch(SCHEMA)?;
        Ok(Self { db, selection })
    }

    /// Of one table, or of all.
    pub(super) fn forget_entries(self, table: Option<&str>) -> Result<()> {
        self.run("DELETE FROM entries WHERE ?1 IS NULL OR collection = ?1", params![table])
    }

    pub(super) fn set_entry(self, table: &str, key: Digest, entry: Option<Entry>) -> Result<()> {
        let text = key.to_string();
        match entry {
            Some(Entry(id, written)) => self.run(
                "REPLACE INTO entries VALUES (?, ?, ?, ?, ?)",
                params![table, text, id, written.to_string(), spread(key)],
            ),
            None => self
                .run("DELETE FROM entries WHERE collection = ? AND key = ?", params![table, text]),
        }
    }

    /// How many entries a table has, and their highest id.
    pub(super) fn measure_entries(self, table: &str) -> Result<(u64, u64)> {
        let query = "SELECT count(*), coalesce(max(id), 0) FROM entries WHERE collection = ?";
        Ok(self.db.query_row(query, [table], |row| row.try_into())?)
    }

    /// A table's entries, spread over so many pages.
    pub(super) fn paged_entries(self, table: &str, pages: u64) -> Result<PagedEntries<'a>> {
        self.db.execute_batch("DROP TABLE IF EXISTS paged")?;
        self.db.execute(
            "CREATE TEMP TABLE paged AS SELECT spread % ? AS page, key, id, written
             FROM entries WHERE collection = ? ORDER BY page",
            params![pages, table],
        )?;
        self.db.execute_batch("CREATE INDEX temp.by_page ON paged (page)")?;
        Ok(PagedEntries(self.db))
    }

    /// Makes way for another table's records and changes.
    pub(super) fn clear_table(self) -> Result<()> {
        Ok(self.db.execute_batch("DELETE FROM here; DELETE FROM plan")?)
    }

    pub(super) fn add_records(self, grid: &Grid) -> Result<()> {
        let transaction = self.db.unchecked_transaction()?;
        for (id, record) in grid.records() {
            let path: Option<DocumentPath> =
                record.cell(PATH).and_then(|it| serde_json::from_str(it).ok());
            let key = path.as_ref().map(|path| path.key().to_string());
            let is_selected = path.is_some_and(|path| self.selection.includes(&path));
            let values = params![id, content(&record).to_string(), key, is_selected];
            self.run("INSERT INTO here VALUES (?, ?, ?, ?)", values)?;
        }
        Ok(transaction.commit()?)
    }

    pub(super) fn known(self, table: &str, key: Digest) -> Result<Option<Known>> {
        let key = key.to_string();
        let listed = "SELECT id, written, content FROM entries LEFT JOIN here USING (id)
            WHERE collection = ? AND entries.key = ?";
        if let Some(known) =
            self.db.prepare_cached(listed)?.query_row([table, &key], known).optional()?
        {
            return Ok(Some(known));
        }
        // A record whose `_path` was edited to this one's is still another document's.
        let restored = "SELECT id, content FROM here WHERE key = ?2
            AND id NOT IN (SELECT id FROM entries WHERE collection = ?1)";
        let restored = self.db.prepare_cached(restored)?.query_row([table, &key], |row| {
            Ok(Known { entry: Known::restored(row.get(0)?), here: digest(row, 1)? })
        });
        Ok(restored.optional()?)
    }

    pub(super) fn each_vanished(
        self,
        table: &str,
        mut visit: impl FnMut(Digest, Known) -> Result<()>,
    ) -> Result<()> {
        let mut query = self
            .db
            .prepare(&format!("SELECT id, written, content, entries.key {VANISHED} ORDER BY id"))?;
        let mut rows = query.query(params![table, self.selection.is_everything()])?;
        while let Some(row) = rows.next()? {
            visit(digest(row, 3)?.unwrap_or_default(), known(row)?)?;
        }
        Ok(())
    }

    /// How many of a table's entries have no document. It needs no records.
    pub(super) fn count_vanished(self, table: &str) -> Result<u64> {
        let query = format!("SELECT count(*) {VANISHED}");
        Ok(self.db.query_row(&query, params![table, true], |row| row.get(0))?)
    }

    pub(super) fn parent(self, path: &DocumentPath) -> Result<Parent> {
        let query = "SELECT id FROM entries WHERE collection = ?1 AND key = ?2
            UNION ALL SELECT id FROM plan WHERE key = ?2
            UNION ALL SELECT NULL FROM notes WHERE collection = ?1 AND key = ?2 AND kind = ?3";
        let values = params![path.collection(), path.key().to_string(), NoteKind::LeftOut as u8];
        Ok(match self.db.prepare_cached(query)?.query_row(values, |row| row.get(0)).optional()? {
            Some(Some(id)) => Parent::Id(id),
            Some(None) => Parent::LeftOut,
            None => Parent::Unsettled,
        })
    }

    /// `depth` is 0 for a document that is gone, so that those come first.
    pub(super) fn plan(
        self,
        key: Digest,
        depth: usize,
        known: Option<Known>,
        change: &Change,
    ) -> Result<()> {
        let is_restored = known.is_some_and(|known| known.entry == Known::restored(change.id));
        self.run(
            "INSERT INTO plan VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                change.id,
                key.to_string(),
                spread(key),
                depth,
                is_restored.then_some(change.id),
                change.written.map(|written| written.to_string()),
                matches!(change.action, Action::Delete),
                change.record().map(Record::to_stored)
            ],
        )
    }

    /// The next records that the plan writes, or deletes, from after one id up to another.
    pub(super) fn planned(
        self,
        after: u64,
        up_to: u64,
        bytes: usize,
    ) -> Result<BTreeMap<u64, Option<Record>>> {
        let mut query = self.db.prepare_cached(
            "SELECT id, record FROM plan WHERE id > ? AND id <= ? AND (deletes OR record IS NOT NULL) ORDER BY id",
        )?;
        let (mut rows, mut records, mut held) = (query.query([after, up_to])?, BTreeMap::new(), 0);
        while held < bytes
            && let Some(row) = rows.next()?
        {
            let (id, text): (u64, Option<String>) = row.try_into()?;
            held += size_of::<Record>() + text.as_ref().map_or(0, String::len);
            records.insert(id, text.as_deref().map(Record::from_stored).transpose()?);
        }
        Ok(records)
    }

    /// Makes the entries what they are once the plan has been written.
    pub(super) fn apply_plan(self, table: &str) -> Result<()> {
        let gone = "DELETE FROM entries WHERE collection = ? AND key IN (SELECT key FROM plan WHERE written IS NULL)";
        self.run(gone, params![table])?;
        self.run(
            "REPLACE INTO entries SELECT ?, key, id, written, spread FROM plan WHERE written IS NOT NULL ORDER BY key",
            params![table],
        )
    }

    /// Lists the plan's documents as changed, to be decided again one by one.
    pub(super) fn queue_plan(self, table: &str) -> Result<()> {
        self.run(
            "REPLACE INTO changed SELECT key, ?, depth, restored FROM plan ORDER BY id",
            params![table],
        )?;
        self.clear_table()
    }

    /// Changed documents of one table and one depth. Parents come before their children.
    pub(super) fn next_changed(self, count: usize) -> Result<Option<(String, Vec<Changed>)>> {
        let first = "SELECT collection, depth FROM changed ORDER BY depth, collection LIMIT 1";
        let Some((table, depth)): Option<(String, u64)> =
            self.db.query_row(first, [], |row| row.try_into()).optional()?
        else {
            return Ok(None);
        };
        let mut query = self.db.prepare_cached(
            "SELECT key, restored FROM changed WHERE depth = ? AND collection = ? ORDER BY rowid LIMIT ?",
        )?;
        let changed = |row: &Row| {
            Ok(Changed { key: digest(row, 0)?.unwrap_or_default(), restored: row.get(1)? })
        };
        let changed =
            query.query_map(params![depth, table, count], changed)?.collect::<Result<_, _>>()?;
        Ok(Some((table, changed)))
    }

    /// Each table that has changed documents, with how many and how many of those are gone.
    pub(super) fn count_changed(self) -> Result<Vec<(String, u64, u64)>> {
        let mut query = self.db.prepare_cached(
            "SELECT collection, count(*), sum(NOT EXISTS (SELECT 1 FROM documents WHERE key = changed.key))
             FROM changed GROUP BY collection",
        )?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// Forgets a table's changed documents and its notes, or one document's.
    pub(super) fn settle(self, table: &str, key: Option<Digest>) -> Result<()> {
        for name in ["changed", "notes"] {
            match key.map(|key| key.to_string()) {
                Some(key) => self.run(
                    &format!("DELETE FROM {name} WHERE collection = ? AND key = ?"),
                    params![table, key],
                ),
                None => {
                    self.run(&format!("DELETE FROM {name} WHERE collection = ?"), params![table])
                }
            }?;
        }
        Ok(())
    }

    pub(super) fn add_notes(
        self,
        table: &str,
        key: Digest,
        notes: Vec<(NoteKind, Note)>,
    ) -> Result<()> {
        notes.into_iter().try_for_each(|(kind, note)| {
            let json = serde_json::to_string(&note.table(table))?;
            self.run(
                "INSERT INTO notes VALUES (?, ?, ?, ?)",
                params![table, key.to_string(), kind as u8, json],
            )
        })
    }

    pub(super) fn count_notes(self, kind: NoteKind) -> Result<u64> {
        Ok(self.db.query_row("SELECT count(*) FROM notes WHERE kind = ?", [kind as u8], |row| {
            row.get(0)
        })?)
    }

    pub(super) fn each_note(self, mut visit: impl FnMut(Note) -> Result<()>) -> Result<()> {
        let mut query = self.db.prepare("SELECT json FROM notes ORDER BY kind, rowid")?;
        query
            .query_map([], |row| row.get::<_, String>(0))?
            .try_for_each(|json| visit(serde_json::from_str(&json?)?))
    }

    fn run(self, statement: &str, values: &[&dyn rusqlite::ToSql]) -> Result<()> {
        Ok(self.db.prepare_cached(statement)?.execute(values).map(drop)?)
    }
}

/// One table's entries, by the pages of a new edition.
pub(super) struct PagedEntries<'a>(&'a Connection);

impl PagedEntries<'_> {
    pub(super) fn of_page(&self, number: u64) -> Result<BTreeMap<Digest, Entry>> {
        let mut query =
            self.0.prepare_cached("SELECT key, id, written FROM paged WHERE page = ?")?;
        let entry = |row: &Row| {
            Ok((
                digest(row, 0)?.unwrap_or_default(),
                Entry(row.get(1)?, digest(row, 2)?.unwrap_or_default()),
            ))
        };
        Ok(query.query_map([number], entry)?.collect::<Result<_, _>>()?)
    }
}

/// From the columns `id`, `written` and `content`.
fn known(row: &Row) -> rusqlite::Result<Known> {
    Ok(Known {
        entry: Entry(row.get(0)?, digest(row, 1)?.unwrap_or_default()),
        here: digest(row, 2)?,
    })
}

fn digest(row: &Row, column: usize) -> rusqlite::Result<Option<Digest>> {
    let unreadable =
        |cause: &str| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into());
    row.get::<_, Option<String>>(column)?.map(|text| text.parse().map_err(unreadable)).transpose()
}
