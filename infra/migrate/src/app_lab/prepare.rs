//! What comes before the projects: the library, its manifest, and the starter tables.

use anyhow::Result;
use datablock_model::Grid;
use datablock_model::time::Millis;
use datablock_store::Dataset;
use datablock_store::loading::Estimate;
use serde_json::Value;

use super::job::{Job, Outcome};
use super::library::Library;
use super::project::Table;
use crate::loader::Freshness;
use crate::report::Note;

#[derive(Default)]
pub(crate) struct Prepared {
    pub library: Library,
    /// How many of its datasets the source has.
    pub datasets: u64,
    pub outcome: Outcome,
    pub notes: Vec<Note>,
}

impl Prepared {
    pub(crate) async fn bring(
        &mut self,
        job: &Job,
        table: &Table,
        manifest: Option<&Value>,
    ) -> Result<()> {
        let (name, grid) = (&table.name, &table.grid);
        let as_of = manifest.and_then(|manifest| last_updated(manifest, name));
        let stands = job.dataset(name, grid, as_of).await;
        if stands.is_ok() {
            self.library.add(Some(name), grid, job.estimate(grid, None, &mut self.outcome)?);
        } else {
            self.library.is_incomplete = true;
        }
        self.library.is_given = true;
        self.datasets += 1;
        self.outcome.estimate += Estimate::DATASET;
        self.note(stands, "dataset", |note| note.table(name));
        Ok(())
    }

    /// `catalogue` is the datasets that were here before the run.
    pub(crate) async fn finish(
        mut self,
        job: &Job,
        manifest: Option<&Value>,
        catalogue: &[Dataset],
        starters: &[Grid],
    ) -> Result<Self> {
        if let Some(manifest) = manifest {
            self.note(job.manifest(manifest).await, "manifest", |note| note);
        }
        for Dataset { name, content, .. } in catalogue {
            if let Some(loader) = job.loader()
                && !self.library.datasets.contains_key(name)
            {
                self.library.add(Some(name), &loader.read_content(*content).await?, None);
            }
        }
        for grid in starters {
            job.starter(grid).await?;
            self.library.add(None, grid, job.estimate(grid, None, &mut self.outcome)?);
        }
        Ok(self)
    }

    fn note(&mut self, stands: Result<Freshness>, what: &str, place: impl Fn(Note) -> Note) {
        let (notes, problem) = match stands {
            Ok(Freshness::Same) => return,
            Ok(Freshness::Ahead) => {
                (&mut self.notes, format!("The {what} here is newer or was edited, and was kept."))
            }
            Ok(Freshness::Behind) => {
                (&mut self.outcome.problems, format!("The {what} here is missing or out of date."))
            }
            Err(error) => (&mut self.outcome.problems, format!("{error:#}")),
        };
        notes.push(place(Note::new(problem)));
    }
}

fn last_updated(manifest: &Value, name: &str) -> Option<Millis> {
    let mut entries = manifest["tables"].as_array()?.iter();
    entries.find(|entry| entry["name"] == name)?["lastUpdated"].as_u64()
}
