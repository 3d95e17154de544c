//! Deciding what to write for one document. Nothing here touches a database.
//!
//! Each document has three versions: Firestore's, the one last written, and the one here now. A
//! record is only ever replaced or deleted while it is still as it was last written.

use anyhow::Result;
use datablock_model::limits::{Limits, MAX_DOCUMENT_BYTES};
use datablock_model::{Digest, Record, limits};
use datablock_store::TableView;
use indexmap::IndexSet;

use super::layout::Layout;
use super::ledger::{Entry, content};
use crate::firestore::document::Document;
use crate::report::Note;

pub(super) enum Action {
    Create(Record),
    Update(Record),
    Delete,
    /// Both sides made the same change, so only the ledger is behind.
    Agree,
}

pub(super) struct Change {
    pub id: u64,
    pub action: Action,
    /// What the ledger is to say was written, unless the entry goes.
    pub written: Option<Digest>,
}

/// In the order in which they are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoteKind {
    LeftOut,
    ChangedHere,
    Remark,
    OldLink,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub change: Option<Change>,
    pub notes: Vec<(NoteKind, Note)>,
}

/// What the project knows of a document.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub entry: Entry,
    /// The content of its record, unless that was deleted.
    pub here: Option<Digest>,
}

/// One table, as it will be after the changes so far.
pub(super) struct Planner<'a> {
    pub layout: Layout<'a>,
    exists: bool,
    bad_name: Option<String>,
    pub rows: u64,
    pub last_id: u64,
    pub columns: IndexSet<String>,
}

impl Change {
    pub(super) fn record(&self) -> Option<&Record> {
        match &self.action {
            Action::Create(record) | Action::Update(record) => Some(record),
            Action::Delete | Action::Agree => None,
        }
    }

    pub(super) fn replaces(&self) -> bool {
        matches!(self.action, Action::Update(_) | Action::Delete)
    }

    /// Whether its record fits in an item of its own. A larger one can only be part of a snapshot.
    pub(super) fn is_editable(&self) -> bool {
        self.record().is_none_or(|record| is_editable(self.id, record))
    }

    pub(super) fn entry(&self) -> Option<Entry> {
        self.written.map(|written| Entry(self.id, written))
    }
}

impl Known {
    /// An undo brings back records without their entries. Such a record is still the document's,
    /// but what was written to it is not known, so it is never overwritten.
    pub(super) fn restored(id: u64) -> Entry {
        Entry(id, Digest::default())
    }
}

impl<'a> Planner<'a> {
    /// Clearing a table starts its ids again, but children may still point to the old ones. So
    /// `last_id` is the ledger's.
    pub(super) fn new(
        name: &str,
        table: Option<&TableView>,
        layout: Layout<'a>,
        last_id: u64,
    ) -> Self {
        Self {
            layout,
            exists: table.is_some(),
            bad_name: limits::check_table_name(name).err().map(|error| error.message),
            rows: table.map_or(0, TableView::rows),
            last_id: table.map_or(0, TableView::last_id).max(last_id),
            columns: table.into_iter().flat_map(TableView::columns).map(str::to_owned).collect(),
        }
    }

    /// For a document that Firestore no longer has.
    pub(super) fn remove(&mut self, Known { entry: Entry(id, written), here }: Known) -> Verdict {
        let action = match here {
            None => Action::Agree,
            Some(here) if here == written => Action::Delete,
            Some(_) => {
                let problem = "It was edited here and deleted in Firestore. The edit was kept.";
                let notes = vec![(NoteKind::ChangedHere, Note::new(problem).key(id))];
                return Verdict { change: None, notes };
            }
        };
        self.rows = self.rows.saturating_sub(here.is_some().into());
        Verdict { change: Some(Change { id, action, written: None }), notes: Vec::new() }
    }

    /// `parent_id` is absent if it has no parent, or a limit kept that out.
    pub(super) fn take(
        &mut self,
        document: &Document,
        parent_id: Option<u64>,
        known: Option<Known>,
    ) -> Result<Verdict> {
        let mut notes = Vec::new();
        let change = match (&document.fields, &self.bad_name) {
            (Err(cause), _) | (_, Some(cause)) => Err(cause.clone()),
            (Ok(fields), None) => {
                let record = self.layout.record(document, fields, parent_id)?;
                self.compare(document, record, known, &mut notes).map_err(|error| error.message)
            }
        };
        let change = change.unwrap_or_else(|cause| {
            let note = Note::new(format!("It was left out. {cause}")).key(&document.path.0);
            notes = vec![(NoteKind::LeftOut, note)];
            None
        });
        Ok(Verdict { change, notes })
    }

    fn compare(
        &mut self,
        document: &Document,
        record: Record,
        known: Option<Known>,
        notes: &mut Vec<(NoteKind, Note)>,
    ) -> datablock_model::Result<Option<Change>> {
        let id = known.map_or(self.last_id + 1, |known| known.entry.0);
        let note = |problem: &str| Note::new(problem).key(id).text(&document.path.0);
        if !is_editable(id, &record) {
            let problem = format!(
                "It is kept whole, but can only be edited to {MAX_DOCUMENT_BYTES} bytes or less."
            );
            notes.push((NoteKind::Remark, note(&problem)));
        }
        if record.cells().any(|(_, cell)| datablock_downloads::has_old_link(cell)) {
            notes.push((NoteKind::OldLink, note("It has a link to Firebase Storage.")));
        }
        let source = content(&record);
        // A table that was deleted here is loaded again, under the same ids.
        let action = match known.filter(|_| self.exists).map(|known| (known.entry.1, known.here)) {
            None => {
                Limits::DOCUMENTS.check_rows(self.rows + 1)?;
                self.add_columns(&record)?;
                (self.rows, self.last_id) = (self.rows + 1, self.last_id.max(id));
                Action::Create(record)
            }
            Some((written, here)) if here == Some(source) && source == written => return Ok(None),
            Some((_, here)) if here == Some(source) => Action::Agree,
            Some((written, here)) if here == Some(written) => {
                self.add_columns(&record)?;
                Action::Update(record)
            }
            Some((written, here)) => {
                let how = if here.is_some() { "edited" } else { "deleted" };
                let also = if source == written { "" } else { " and changed in Firestore" };
                notes.push((
                    NoteKind::ChangedHere,
                    note(&format!("It was {how} here{also}, and was left so.")),
                ));
                return Ok(None);
            }
        };
        Ok(Some(Change { id, action, written: Some(source) }))
    }

    fn add_columns(&mut self, record: &Record) -> datablock_model::Result<()> {
        let new = Vec::from_iter(record.columns().filter(|name| !self.columns.contains(*name)));
        if !new.is_empty() {
            limits::check_columns(
                self.columns.iter().map(String::as_str).chain(new.iter().copied()),
            )?;
            self.columns.extend(new.into_iter().map(str::to_owned));
        }
        Ok(())
    }
}

fn is_editable(id: u64, record: &Record) -> bool {
    // Escaping makes text at most six times as long, and most records need not be measured.
    6 * record.weight() < MAX_DOCUMENT_BYTES || record.size_with_id(id) <= MAX_DOCUMENT_BYTES
}
