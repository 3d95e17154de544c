//! Stopping before most of a project is deleted. A wrong or emptied database looks like that.

use anyhow::{Result, ensure};
use datablock_model::time::DAY;

use super::writer::Writer;
use crate::loader::Loss;

const ADVICE: &str = "If their documents were deleted on purpose, give --confirm-loss.";
/// A listener deletes this many in any case, or it could not follow a collection of two or three.
const FEW: u64 = 10;

impl Writer<'_> {
    /// For a comparison of every table, before it has written anything.
    pub(super) async fn check_loss(&mut self, is_empty: bool) -> Result<()> {
        self.sheet.clear_table()?;
        let (mut tables, mut at_most) = (Vec::new(), 0);
        for table in self.ledgers.keys() {
            let vanished = self.sheet.count_vanished(table)?;
            tables.extend((vanished > 0).then(|| table.clone()));
            at_most += vanished;
        }
        if at_most == 0 || self.confirmed.loss {
            return Ok(());
        }
        let (project, mut lost) = (self.project.clone(), 0);
        let held = project.tables().own_rows().await?;
        let is_refused = |lost| lost > 0 && (is_empty || Loss { lost, held }.is_most());
        for table in tables.iter().filter(|_| is_refused(at_most)) {
            self.read_records(self.open(&project, table).await?.as_ref()).await?;
            // A record that was edited here is kept.
            self.sheet.each_vanished(table, |_, known| {
                lost += u64::from(known.here == Some(known.entry.1));
                Ok(())
            })?;
        }
        ensure!(
            !is_refused(lost),
            "This pass would delete {lost} of the project's {held} records, so nothing was written. {ADVICE}"
        );
        Ok(())
    }

    /// A database that is being emptied loses a little at a time, so this compares with the most
    /// that it has held in about a day. `deleted` have just gone.
    pub(super) fn check_decline(&self, deleted: u64) -> Result<()> {
        let count: u64 = self.mirror.collections()?.iter().map(|(_, count)| count).sum();
        let (now, (peak, since)) = (self.project.store.now(), self.mirror.progress()?.peak);
        let held = peak.max(count + deleted);
        let lost = held - count;
        let is_refused = lost > FEW && Loss { lost, held }.is_most() && !self.confirmed.loss;
        let starts_again = !is_refused && (self.confirmed.loss || since + DAY < now);
        let first = if self.confirmed.loss { count } else { count + deleted };
        self.mirror.change_progress(|it| {
            it.peak = if starts_again { (first, now) } else { (held, since) }
        })?;
        ensure!(
            !is_refused,
            "Firestore has lost {lost} of its {held} documents, so no more records are deleted. {ADVICE}"
        );
        Ok(())
    }
}
