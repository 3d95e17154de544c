use serde::Serialize;

use crate::report::Note;

/// What one pass found and did.
#[derive(Debug, Default, Serialize)]
pub struct Pass {
    pub documents: usize,
    pub tables: usize,
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    /// Records that were edited or deleted here, and so were left alone.
    pub changed_here: usize,
    /// Documents that a limit kept out, or kept out of date.
    pub left_out: usize,
    pub billed_reads: u64,
    /// When the run that this one went on from began. Some of the data is that old.
    pub resumed_from: Option<String>,
    pub notes: Vec<Note>,
}
