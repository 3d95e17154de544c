//! What a record write must pass, alone or in a batch: the rules, and the limits.

use datablock_model::{Error, Kind, Record, Result, limits, quoted};

use crate::project::{ProjectState, Rights, Verb};
use crate::table::Edit;

/// Whether a record exists for a caller who wants to do this to it. If the verb holds only for their
/// own records, the edit must have inspected it.
pub(crate) fn can_reach(edit: &Edit, rights: &Rights, verb: Verb, id: u64) -> Result<bool> {
    if rights.check(verb)?.is_none() || !edit.has(id) {
        return Ok(edit.has(id));
    }
    let record = edit.record(id)?;
    if rights.allows_on(verb, &record) {
        return Ok(true);
    }
    // One that they can read is refused. Any other must look like no record at all.
    match rights.allows_on(Verb::Read, &record) {
        true => Err(rights.refusal(verb, "someone else's record")),
        false => Ok(false),
    }
}

/// Whether [`check_replacement`] may pass a record that is over the limits, given the old one.
pub(crate) fn may_be_excused(state: &ProjectState, id: u64, record: &Record) -> bool {
    check_replacement(state, id, record, None).is_err()
        && (state.origin.is_some() || state.overrides.is_some())
        // A snapshot can hold a record that no item can.
        && record.size_with_id(id) <= limits::MAX_DOCUMENT_BYTES
}

/// A record may be over the limits already, if it was migrated or they were lowered. It may stay
/// so, as long as it does not grow.
pub(crate) fn check_replacement(
    state: &ProjectState,
    id: u64,
    record: &Record,
    old: Option<&Record>,
) -> Result<()> {
    let (limits, size) = (state.limits(), record.size_with_id(id));
    if old.is_none_or(|old| old.check_cells(limits).is_ok()) {
        record.check_cells(limits)?;
    }
    if old.is_none_or(|old| size > old.size_with_id(id)) {
        limits.check_record(size)
    } else {
        Ok(())
    }
}

pub(crate) fn record_not_found(table: &str) -> Error {
    Kind::RecordNotFound.because(format!("The table {} has no record with that id.", quoted(table)))
}
