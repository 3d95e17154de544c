//! The database that is read, and what reading it has cost.

use std::cell::Cell;

use crate::firestore::database::Database;
use crate::google::Client;

pub(crate) struct Source<'a> {
    pub(super) client: &'a Client,
    pub(super) database: &'a Database,
    billed_reads: Cell<u64>,
    bytes: Cell<u64>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(client: &'a Client, database: &'a Database) -> Self {
        Self { client, database, billed_reads: Cell::new(0), bytes: Cell::new(0) }
    }

    /// The reads and the bytes since this was last asked.
    pub(crate) fn take_bill(&self) -> (u64, u64) {
        (self.billed_reads.take(), self.bytes.take())
    }

    pub(crate) fn has_bill(&self) -> bool {
        self.billed_reads.get() > 0
    }

    /// Each document is one read, and so is a call that gives none.
    pub(super) fn bill(&self, documents: usize, bytes: usize) {
        self.billed_reads.update(|reads| reads + documents.max(1) as u64);
        self.bytes.update(|total| total + bytes as u64);
    }
}
