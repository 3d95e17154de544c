//! What every step of writing shares, and its copy of the ledger.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use datablock_downloads::Rewriter;
use datablock_model::{Digest, Error};
use datablock_store::TableView;
use datablock_store::loading::{LedgerKey, Pacer, TableLoad};
use datablock_store::project::Project;

use super::layout::Layout;
use super::ledger::{FULL_PAGE_ENTRIES, Page, Root};
use super::plan::{Action, Change, Known, NoteKind, Planner, Verdict};
use super::worksheet::{Parent, Worksheet};
use crate::firestore::document::{Document, Time};
use crate::firestore::mirror::Mirror;
use crate::report::Note;

/// What the operator has said of one pass.
#[derive(Debug, Clone, Copy, Default)]
pub struct Confirmed {
    /// It may delete most of the project.
    pub loss: bool,
    /// The project is to follow this database, in place of another.
    pub source: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("Another run, which read Firestore later, is writing to this project.")]
pub(crate) struct Superseded;

/// What was written, or in a dry run would be.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Written {
    pub created: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Only a dry run works this out.
    pub write_units: u64,
}

pub(crate) struct Writer<'a> {
    pub(super) pacer: &'a Pacer,
    pub(super) project: Project,
    pub(super) mirror: &'a Mirror,
    pub(super) sheet: Worksheet<'a>,
    pub(super) is_dry_run: bool,
    pub confirmed: Confirmed,
    pub links: Rewriter,
    pub written: Written,
    /// The mirror's read time.
    pub(super) as_of: Time,
    /// The tables whose entries are on the worksheet.
    pub(super) ledgers: HashMap<String, Ledger>,
}

/// A table's ledger, as it was read.
#[derive(Default)]
pub(super) struct Ledger {
    pub root: Root,
    /// The pages of every edition, which a new one leaves behind.
    pub pages: Vec<LedgerKey>,
    pub has_full_page: bool,
    /// A reader can see half of a transaction, and an edition can be deleted as it is read.
    page_versions: u64,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        pacer: &'a Pacer,
        project: Project,
        mirror: &'a Mirror,
        is_dry_run: bool,
    ) -> Result<Self> {
        Ok(Self {
            pacer,
            project,
            mirror,
            sheet: Worksheet::new(&mirror.db, &mirror.selection)?,
            is_dry_run,
            confirmed: Confirmed::default(),
            links: Rewriter::default(),
            written: Written::default(),
            as_of: Time::default(),
            ledgers: HashMap::new(),
        })
    }

    pub(crate) fn count_notes(&self, kind: NoteKind) -> Result<u64> {
        self.sheet.count_notes(kind)
    }

    pub(crate) fn each_note(&self, visit: impl FnMut(Note) -> Result<()>) -> Result<()> {
        self.sheet.each_note(visit)
    }

    /// Copies one table's entries to the worksheet, or all. It deletes the editions that are dead.
    pub(super) async fn read_ledger(&mut self, table: Option<&str>) -> Result<()> {
        let (store, project) = (self.project.store.clone(), self.project.id);
        self.sheet.forget_entries(table)?;
        self.ledgers.retain(|name, _| table.is_some_and(|table| table != name));
        let mut listing = store.ledger().pages(Page::prefix(project, table));
        while let Some(pages) = listing.next::<Page>().await? {
            let mut dead = Vec::new();
            for page in pages {
                if !self.ledgers.contains_key(&page.table) {
                    let root = Root::read(&store, project, &page.table).await?;
                    self.ledgers.insert(page.table.clone(), Ledger { root, ..Ledger::default() });
                }
                let ledger = self.ledgers.entry(page.table.clone()).or_default();
                if page.edition == ledger.root.edition {
                    ledger.add(&page, self.mirror, self.sheet)?;
                } else if page.edition.map_or(0, |it| it.after) < ledger.root.version {
                    dead.push(page.key(project));
                    continue;
                }
                // Unless it is current, it is of a run that may still be writing it.
                if page.edition.is_none_or(|it| it.after <= ledger.root.version) {
                    ledger.pages.push(page.key(project));
                }
            }
            if !self.is_dry_run {
                store.ledger().delete(&dead).await?;
            }
        }
        Ok(())
    }

    /// A table's root, once the worksheet has the entries that go with it.
    pub(super) async fn current_root(&mut self, table: &str) -> Result<Root> {
        let root = Root::read(&self.project.store, self.project.id, table).await?;
        if !self.ledgers.get(table).is_some_and(|ledger| ledger.is_of(&root)) {
            self.read_ledger(Some(table)).await?;
        }
        let new = || Ledger { root: root.clone(), ..Ledger::default() };
        ensure!(
            self.ledgers.entry(table.to_owned()).or_insert_with(new).is_of(&root),
            Error::busy()
        );
        Ok(root)
    }

    /// A dry run may be of a project that is still to be made.
    pub(super) async fn open<'p>(
        &self,
        project: &'p Project,
        table: &str,
    ) -> Result<Option<TableLoad<'p>>> {
        if self.is_dry_run && project.store.projects().state(project.id).await?.is_none() {
            return Ok(None);
        }
        Ok(Some(TableLoad::open(project, table).await?))
    }

    pub(super) fn planner<'l>(
        &self,
        root: &Root,
        table: Option<&TableView>,
        links: &'l Rewriter,
    ) -> Result<Planner<'l>> {
        let mut parents = self.mirror.parents(&root.table)?;
        parents.extend(root.parents.iter().filter(|_| !self.confirmed.source).cloned());
        Ok(Planner::new(&root.table, table, Layout::new(parents, links), root.last_id))
    }

    /// Gives nothing while the document's parent has no id.
    pub(super) fn decide(
        &self,
        planner: &mut Planner,
        document: &Document,
        known: Option<Known>,
    ) -> Result<Option<Verdict>> {
        let parent_id = match document.path.parent().map(|it| self.sheet.parent(&it)).transpose()? {
            Some(Parent::Unsettled) => return Ok(None),
            Some(Parent::Id(id)) => Some(id),
            Some(Parent::LeftOut) | None => None,
        };
        planner.take(document, parent_id, known).map(Some)
    }

    pub(super) fn note_renamed_fields(&self, table: &str, planner: &Planner) -> Result<()> {
        for (field, column) in &planner.layout.renamed {
            let problem =
                format!("The field {field:?} is the column {column:?}, since its name is taken.");
            self.sheet.settle(table, Some(Digest::of(&problem)))?;
            self.sheet.add_notes(
                table,
                Digest::of(&problem),
                vec![(NoteKind::Remark, Note::new(problem))],
            )?;
        }
        Ok(())
    }

    /// An older reading must not be written over a newer one.
    pub(super) fn check_order(&self, root: &Root) -> Result<()> {
        ensure!(root.as_of <= self.as_of || self.confirmed.source || self.is_dry_run, Superseded);
        Ok(())
    }
}

impl Ledger {
    pub(super) fn written(root: Root, pages: Vec<LedgerKey>) -> Self {
        Self { page_versions: root.page_versions, root, pages, has_full_page: false }
    }

    fn add(&mut self, page: &Page, mirror: &Mirror, sheet: Worksheet) -> Result<()> {
        self.page_versions += page.version;
        self.has_full_page |= page.entries.len() > FULL_PAGE_ENTRIES;
        let transaction = mirror.db.unchecked_transaction()?;
        page.entries
            .iter()
            .try_for_each(|(key, entry)| sheet.set_entry(&page.table, *key, Some(*entry)))?;
        Ok(transaction.commit()?)
    }

    fn is_of(&self, root: &Root) -> bool {
        self.root.version == root.version
            && (root.edition.is_none() || self.page_versions == root.page_versions)
    }
}

impl Written {
    pub(super) fn count(&mut self, change: &Change) {
        match change.action {
            Action::Create(_) => self.created += 1,
            Action::Update(_) => self.updated += 1,
            Action::Delete => self.deleted += 1,
            Action::Agree => {}
        }
    }

    pub(crate) fn records(self) -> u64 {
        self.created + self.updated + self.deleted
    }

    pub(super) fn add(&mut self, other: Self) {
        self.created += other.created;
        self.updated += other.updated;
        self.deleted += other.deleted;
        self.write_units += other.write_units;
    }
}
