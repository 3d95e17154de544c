//! Bringing the library, which MySQL keeps as the tables of one project.

use anyhow::Result;
use datablock_model::Grid;
use datablock_store::Dataset;

use super::server::Server;
use super::snapshot::Snapshot;
use crate::app_lab::{Job, Prepared};
use crate::report::Note;

const LIBRARY: i32 = 0;

pub(super) async fn prepare(server: &Server, job: &Job, starters: &[Grid]) -> Result<Prepared> {
    let (catalogue, mut prepared) = (job.catalogue().await?, Prepared::default());
    let mut snapshot = Snapshot::take(server, LIBRARY).await?;
    let manifest = snapshot.manifest().await?;
    while let Some(table) = snapshot.next_table().await? {
        let has_rows_here = |dataset: &Dataset| dataset.name == table.name && dataset.rows > 0;
        // An update of a dataset takes several transactions there, and begins by emptying it.
        if table.grid.rows() == 0 && catalogue.iter().any(has_rows_here) {
            let problem =
                "The dataset is empty in MySQL, as during an update, so the one here was kept.";
            prepared.notes.push(Note::new(problem).table(&table.name));
        } else {
            prepared.bring(job, &table, manifest.as_ref()).await?;
        }
    }
    snapshot.end().await?;
    prepared.library.is_given = true;
    prepared.notes.append(&mut snapshot.notes);
    prepared.finish(job, manifest.as_ref(), &catalogue, starters).await
}
