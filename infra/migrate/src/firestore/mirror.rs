//! A copy of the database in an SQLite file, with how far it has been read. Memory then does not grow
//! with the database, and a run that is cut short need not pay for the same reads again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use datablock_model::time::Millis;
use datablock_model::{Channel, Digest};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::database::Database;
use super::document::{Document, DocumentPath, Time};
use super::selection::{Range, Selection, Span};

/// A parent that does not exist has a row with no times, for as long as it has children. A document
/// that is not selected has one with no fields, since Firestore's counts include it.
const SCHEMA: &str = "
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -16000;
    PRAGMA temp.cache_size = -16000;
    CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, source TEXT, json TEXT);
    CREATE TABLE IF NOT EXISTS documents (
        path TEXT PRIMARY KEY, key TEXT, top TEXT, collection TEXT, depth INTEGER, selected INTEGER,
        round INTEGER, updated INTEGER, create_time TEXT, update_time TEXT, problem TEXT, fields TEXT
    );
    CREATE INDEX IF NOT EXISTS by_key ON documents (key);
    CREATE INDEX IF NOT EXISTS by_collection ON documents (collection, depth) WHERE selected;
    CREATE TABLE IF NOT EXISTS parents (collection TEXT, parent TEXT, UNIQUE (collection, parent));
    CREATE TEMP TABLE changed (key TEXT PRIMARY KEY, collection TEXT, depth INTEGER, restored INTEGER);
    CREATE INDEX temp.in_order ON changed (depth, collection);
";
const DOCUMENT: &str = "path, fields, problem, create_time, update_time";

pub(super) struct Mirror {
    pub db: Connection,
    pub selection: Selection,
    path: Option<PathBuf>,
    source: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// What the scan has still to read.
    pub unread: Vec<Range>,
    pub is_split: bool,
    /// When the last scan began.
    pub scanned_at: Option<Time>,
    /// Every change before this is in the mirror, once nothing is unread.
    pub as_of: Time,
    /// Where the listener goes on, if it is to listen in the same way.
    pub token: Vec<u8>,
    /// Whether Firestore has refused to listen to all collections at once.
    pub listens_by_collection: bool,
    /// Rises whenever all of some documents are to come again. Those that do not were deleted.
    pub round: i64,
    /// The most documents that a listener has lately known, and since when.
    pub peak: (u64, Millis),
}

/// Some of the mirror's documents.
pub(super) enum Part {
    Span(Span),
    /// Every collection with this id, at any depth.
    Group(String),
}

impl Mirror {
    /// It is kept in `folder`. Without one, or if another run is using that one, it ends with the run.
    pub(super) fn open(
        folder: Option<&Path>,
        channel: &Channel,
        database: &Database,
        selection: &Selection,
    ) -> Result<Self> {
        let path = folder.map(|folder| path_in(folder, channel));
        let cannot_use =
            |path: &Path| format!("Cannot use {}. It is safe to delete", path.display());
        let kept = path.as_ref().map(|path| lock(path).with_context(|| cannot_use(path)));
        let (db, path) = match kept.transpose()?.flatten() {
            Some(db) => (db, path),
            None => (Connection::open("")?, None),
        };
        db.execute_batch(SCHEMA)?;
        let source = format!("{database} {}", serde_json::to_string(selection)?);
        if db.prepare("SELECT 1 FROM progress WHERE source != ?")?.exists([&source])? {
            db.execute_batch("DELETE FROM documents; DELETE FROM parents; DELETE FROM progress")?;
        }
        Ok(Self { db, selection: selection.clone(), path, source })
    }

    pub(super) fn remove(self) -> Result<()> {
        // While it is still locked, so that no other run has just begun to use it.
        self.path.as_deref().map_or(Ok(()), remove)
    }

    pub(super) fn progress(&self) -> Result<Progress> {
        let json =
            self.db.query_row("SELECT json FROM progress", [], |row| row.get::<_, String>(0));
        Ok(json
            .optional()?
            .map(|json| serde_json::from_str(&json))
            .transpose()?
            .unwrap_or_default())
    }

    pub(super) fn change_progress(&self, change: impl FnOnce(&mut Progress)) -> Result<Progress> {
        let mut progress = self.progress()?;
        change(&mut progress);
        let json = serde_json::to_string(&progress)?;
        self.db.execute("REPLACE INTO progress VALUES (1, ?, ?)", [&self.source, &json])?;
        Ok(progress)
    }

    pub(super) fn put(&self, document: &Document, round: i64) -> Result<()> {
        let (path, is_selected) = (&document.path, self.selection.includes(&document.path));
        let updated = document.update_time.as_deref().map(Time::parse).transpose()?;
        let fields = document.fields.as_ref();
        self.add(
            path,
            is_selected,
            "REPLACE",
            params![
                round,
                updated.unwrap_or_default().0,
                document.create_time,
                document.update_time,
                fields.err(),
                fields.ok().filter(|_| is_selected)
            ],
        )?;
        let mut child = path.clone();
        while let Some(parent) = child.parent().filter(|_| is_selected) {
            let link = "INSERT OR IGNORE INTO parents VALUES (?, ?)";
            self.db.prepare_cached(link)?.execute([child.collection(), parent.collection()])?;
            if !self.add(&parent, true, "IGNORE", &[&None::<i64> as &dyn rusqlite::ToSql; 6])? {
                break;
            }
            self.mark_changed(&parent)?;
            child = parent;
        }
        Ok(())
    }

    /// Its row stays while it has children, and the rows that stayed only for its sake go too.
    pub(super) fn delete(&self, path: &DocumentPath) -> Result<()> {
        let empty = "UPDATE documents SET round = NULL, updated = NULL, create_time = NULL,
            update_time = NULL, problem = NULL, fields = NULL WHERE path = ?";
        let drop_if_childless =
            "DELETE FROM documents WHERE path = ?1 AND round IS NULL AND NOT EXISTS
            (SELECT 1 FROM documents WHERE path > ?1 || '/' AND path < ?1 || '0' AND selected)";
        self.db.prepare_cached(empty)?.execute([&path.0])?;
        self.mark_changed(path)?;
        for path in std::iter::successors(Some(path.clone()), DocumentPath::parent) {
            if self.db.prepare_cached(drop_if_childless)?.execute([&path.0])? == 0 {
                break;
            }
            self.mark_changed(&path)?;
        }
        Ok(())
    }

    /// Lists it as one that the project may not have as it now is.
    pub(super) fn mark_changed(&self, path: &DocumentPath) -> Result<()> {
        if self.selection.includes(path) {
            let values = params![path.key().to_string(), path.collection(), depth(path)];
            self.db
                .prepare_cached("REPLACE INTO changed VALUES (?, ?, ?, NULL)")?
                .execute(values)?;
        }
        Ok(())
    }

    /// Deletes those of a part's documents that did not come in this round or a later one.
    pub(super) fn sweep(&self, part: &Part, round: i64) -> Result<()> {
        let (condition, [first, before]) = part.condition();
        self.delete_where(&format!("{condition} AND round < ?3"), params![first, before, round])
    }

    pub(super) fn delete_newer_than(&self, time: Time) -> Result<()> {
        self.delete_where("updated > ?", params![time.0])
    }

    /// How many of a part's documents came in this round or a later one.
    pub(super) fn count(&self, part: &Part, round: i64) -> Result<i64> {
        let (condition, [first, before]) = part.condition();
        let query = format!("SELECT count(*) FROM documents WHERE {condition} AND round >= ?3");
        Ok(self.db.query_row(&query, params![first, before, round], |row| row.get(0))?)
    }

    /// The selected collections, each with how many documents it has. Parents come first.
    pub(super) fn collections(&self) -> Result<Vec<(String, u64)>> {
        let mut query = self.db.prepare(
            "SELECT collection, count(*) FROM documents WHERE selected
             GROUP BY collection ORDER BY min(depth), collection",
        )?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// The collections that this one has been seen under.
    pub(super) fn parents(&self, collection: &str) -> Result<BTreeSet<String>> {
        let mut query =
            self.db.prepare_cached("SELECT parent FROM parents WHERE collection = ?")?;
        Ok(query.query_map([collection], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub(super) fn get(&self, key: Digest) -> Result<Option<Document>> {
        let query = format!("SELECT {DOCUMENT} FROM documents WHERE key = ? AND selected");
        Ok(self.db.prepare_cached(&query)?.query_row([key.to_string()], document).optional()?)
    }

    /// Parents come first, and then the order is that of the paths.
    pub(super) fn each(
        &self,
        collection: &str,
        mut visit: impl FnMut(Document) -> Result<()>,
    ) -> Result<()> {
        let mut query = self.db.prepare(&format!(
            "SELECT {DOCUMENT} FROM documents WHERE collection = ? AND selected ORDER BY depth, path"
        ))?;
        query.query_map([collection], document)?.try_for_each(|document| visit(document?))
    }

    /// Says whether it wrote the row.
    fn add(
        &self,
        path: &DocumentPath,
        is_selected: bool,
        on_conflict: &str,
        contents: &[&dyn rusqlite::ToSql],
    ) -> Result<bool> {
        let (key, top) = (path.key().to_string(), path.collections().next());
        let place = params![path.0, key, top, path.collection(), depth(path), is_selected];
        let insert =
            format!("INSERT OR {on_conflict} INTO documents VALUES (?,?,?,?,?,?,?,?,?,?,?,?)");
        Ok(self.db.prepare_cached(&insert)?.execute(&*[place, contents].concat())? > 0)
    }

    fn delete_where(&self, condition: &str, values: &[&dyn rusqlite::ToSql]) -> Result<()> {
        // SQLite lets a scan go on past rows that were changed or deleted behind it.
        let mut query =
            self.db.prepare(&format!("SELECT path FROM documents WHERE {condition}"))?;
        query
            .query_map(values, |row| row.get(0))?
            .try_for_each(|it| self.delete(&DocumentPath(it?)))
    }
}

impl Part {
    fn condition(&self) -> (&'static str, [Option<&str>; 2]) {
        match self {
            Self::Span(Span { first, before }) => (
                "(?1 IS NULL OR top >= ?1) AND (?2 IS NULL OR top < ?2)",
                [first.as_deref(), before.as_deref()],
            ),
            Self::Group(collection) => ("collection = ?1", [Some(collection), None]),
        }
    }
}

/// Deletes the mirror that a watch or an unfinished pass has left in a folder, if there is one.
pub fn remove_mirror(folder: &Path, channel: &Channel) -> Result<()> {
    remove(&path_in(folder, channel))
}

fn remove(path: &Path) -> Result<()> {
    [path.with_extension("mirror-wal"), path.to_owned()].iter().try_for_each(|path| {
        match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("Cannot remove {}", path.display())),
        }
    })
}

fn path_in(folder: &Path, channel: &Channel) -> PathBuf {
    folder.join(format!("firestore-{}.mirror", channel.digest()))
}

/// Gives nothing if another run has it.
fn lock(path: &Path) -> Result<Option<Connection>> {
    let mut options = File::options();
    // It holds users' data. SQLite gives its journal the same permissions.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)?;
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::ZERO)?;
    let lock =
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE; COMMIT";
    match db.execute_batch(lock) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(None),
        locked => Ok(locked.map(|()| Some(db))?),
    }
}

fn depth(path: &DocumentPath) -> usize {
    path.collections().count()
}

fn document(row: &Row) -> rusqlite::Result<Document> {
    let (path, fields, problem, create_time, update_time): (_, Option<_>, Option<_>, _, _) =
        row.try_into()?;
    let fields = problem.map_or_else(|| Ok(fields.unwrap_or_else(|| "{}".to_owned())), Err);
    Ok(Document { path: DocumentPath(path), fields, create_time, update_time })
}
