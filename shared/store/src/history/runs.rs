//! A table's history in brief: when its records were overwritten or deleted, and how many.

use datablock_model::Result;
use datablock_model::limits::MAX_HISTORY_PAGE_BYTES;
use datablock_model::time::{MINUTE, Millis};
use schemars::JsonSchema;
use serde::Serialize;

use crate::table::history::HistoryItem;
use crate::table::{Parent, Table, history};

const LONGEST_PAUSE: Millis = MINUTE;
/// An app that never stops writing must still leave moments to choose from.
const LONGEST_RUN: Millis = 15 * MINUTE;

/// Writes that followed each other closely. Times are milliseconds since 1970.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Run {
    /// When its first write was made.
    pub from: Millis,
    /// When its last write was made.
    pub to: Millis,
    pub updated: u64,
    pub deleted: u64,
}

impl Table<'_> {
    /// The newest runs of the writes before a time, newest first.
    pub async fn history(self, before: Option<Millis>) -> Result<Vec<Run>> {
        let (store, table) = (&self.project.store, self.open().await?);
        let times = history::start(store)..=before.unwrap_or(Millis::MAX).saturating_sub(1);
        let ancestors = Parent::ancestors(store, table.head.generation, *times.start()).await?;
        let (mut runs, mut bytes) = (Vec::<Run>::new(), 0);
        for head in [&table.head].into_iter().chain(ancestors.iter().map(|parent| &parent.head)) {
            let mut pages = history::pages(store, head, times.clone()).backwards();
            while let Some(page) = pages.next().await? {
                for item in page {
                    bytes += item.bytes();
                    let item: HistoryItem = item.parse()?;
                    let at = item.at;
                    // The next page starts before a time, so none may end within one.
                    if bytes > MAX_HISTORY_PAGE_BYTES
                        && runs.last().is_some_and(|run| at < run.from)
                    {
                        return Ok(runs);
                    }
                    item.up_to(head).for_each(|replaced| count(&mut runs, at, replaced.deleted));
                }
            }
        }
        Ok(runs)
    }
}

/// Adds a write that is older than those before it, as far as the clocks agree.
fn count(runs: &mut Vec<Run>, at: Millis, is_delete: bool) {
    let (updated, deleted) = (u64::from(!is_delete), u64::from(is_delete));
    match runs.last_mut() {
        Some(run) if run.from <= at + LONGEST_PAUSE && run.to <= at + LONGEST_RUN => {
            (run.from, run.to) = (run.from.min(at), run.to.max(at));
            run.updated += updated;
            run.deleted += deleted;
        }
        _ => runs.push(Run { from: at, to: at, updated, deleted }),
    }
}
