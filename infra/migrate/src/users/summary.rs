//! What a load of users did, and who can now sign in.

use std::fmt;

use datablock_model::time::Millis;
use serde::Serialize;

use crate::report::Note;
use crate::status::Outcome;

const NOTES_SHOWN: usize = 10;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub dry_run: bool,
    /// In the file.
    pub users: u64,
    pub loaded: u64,
    pub unchanged: u64,
    /// Waiting accounts that the file no longer has.
    pub removed: u64,
    /// The same, kept because they are most of all.
    pub kept: u64,

    /// These six add up to `users`, apart from repeats in the file.
    pub in_pool: u64,
    pub with_password: u64,
    /// They have only Google, and no pool that has it was named.
    pub waiting_for_google: u64,
    /// They have no password, but can be sent a code to set one.
    pub must_reset: u64,
    pub disabled: u64,
    pub cannot_sign_in: u64,

    /// Of those with a password, who need the operator if they forget it.
    pub unverified: u64,
    /// Users for whom a call to the pool failed, or whose address another user has there.
    pub failed: u64,
    pub notes: Vec<Note>,
}

impl Summary {
    pub(super) fn outcome(&self, as_of: Millis) -> Outcome {
        let remarks = [
            (self.cannot_sign_in, "cannot sign in."),
            (self.waiting_for_google, "sign in with Google, and are not linked to it."),
            (self.kept, "are no longer in the export, and can still sign in."),
        ];
        let remarks = remarks.into_iter().filter(|(count, _)| *count > 0);
        Outcome {
            as_of,
            is_listening: false,
            contents: format!("{} users", self.users),
            left_out: self.failed,
            remarks: remarks.map(|(count, remark)| format!("{count} users {remark}")).collect(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { users, loaded, unchanged, removed, .. } = self;
        if self.dry_run {
            writeln!(f, "A dry run, which wrote nothing:")?;
        }
        write!(
            f,
            "Read {users} users: {loaded} loaded, {unchanged} unchanged, {removed} removed."
        )?;
        let lines = [
            (self.with_password, "will sign in with their old password."),
            (
                self.unverified,
                "of those have an unverified address, and need you if they forget it.",
            ),
            (self.in_pool, "are in the pool."),
            (
                self.waiting_for_google,
                "have only Google sign-in. Give --pool, with Google set up, to link them.",
            ),
            (self.must_reset, "have no password, and can set one with \"forgot password\"."),
            (self.disabled, "are disabled, and will be refused."),
            (self.cannot_sign_in, "cannot sign in."),
            (
                self.kept,
                "waiting accounts are not in this file, and were kept. To remove them, give --confirm-loss.",
            ),
        ];
        let mut lines = lines.iter().filter(|(count, _)| *count > 0);
        lines.try_for_each(|(count, line)| write!(f, "\n{count} {line}"))?;
        self.notes.iter().take(NOTES_SHOWN).try_for_each(|note| write!(f, "\n  {note}"))?;
        if self.notes.len() > NOTES_SHOWN {
            write!(f, "\n  All {} notes are in the report.", self.notes.len())?;
        }
        Ok(())
    }
}
