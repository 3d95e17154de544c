//! What comes before the projects: the library, its manifest, and the starter tables.

use anyhow::{Context, Result, ensure};
use datablock_model::Grid;
use datablock_model::time::Millis;
use datablock_store::Dataset;
use datablock_store::loading::Estimate;
use serde_json::Value;

use super::export::RawChannel;
use super::input::cannot_read;
use super::job::{Job, Outcome};
use super::library::Library;
use super::reader::Damage;
use super::sources::Sources;
use super::{input, library};
use crate::loader::Freshness;
use crate::report::Note;

/// What is read before anything is written.
pub(super) struct Inputs {
    catalogue: Vec<Dataset>,
    starters: Vec<Grid>,
    library: Option<RawChannel>,
    /// Whether the search for the library met damage.
    is_cut_short: bool,
}

#[derive(Default)]
pub(super) struct Prepared {
    pub library: Library,
    /// How many of its datasets the export has.
    pub datasets: u64,
    pub outcome: Outcome,
    pub notes: Vec<Note>,
}

impl Inputs {
    pub(super) async fn read(sources: &Sources, job: &Job) -> Result<Self> {
        // A wrong table or a mistyped file shows at once, and not after a pass over the backup.
        let catalogue: Vec<Dataset> = match job.loader() {
            Some(loader) => loader.store().datasets().all().await?,
            None => Vec::new(),
        };
        let starters = sources.starters.as_ref();
        let starters =
            starters.map(|it| library::read_starters(it).with_context(|| cannot_read(it)));
        let starters = starters.transpose()?.unwrap_or_default();
        let mut inputs = Self { catalogue, starters, library: None, is_cut_short: false };
        inputs.library = inputs.find_library(sources)?;
        if job.switches() {
            input::check_gzip(&sources.export).with_context(|| cannot_read(&sources.export))?;
        }
        Ok(inputs)
    }

    fn find_library(&mut self, sources: &Sources) -> Result<Option<RawChannel>> {
        if let Some(path) = &sources.library {
            return library::read_file(path).map(Some).with_context(|| cannot_read(path));
        }
        if input::is_pipe(&sources.export) {
            return Ok(None);
        }
        match library::find_in_backup(&sources.export) {
            // The run will meet the damage itself, and keeps the projects that come before it.
            Err(error) if error.is::<Damage>() => {
                self.is_cut_short = true;
                Ok(None)
            }
            found => found.with_context(|| cannot_read(&sources.export)),
        }
    }
}

impl Prepared {
    pub(super) async fn new(inputs: Inputs, job: &Job) -> Result<Self> {
        let Inputs { catalogue, starters, library, is_cut_short } = inputs;
        let mut prepared = Self::default();
        prepared.library.is_incomplete = is_cut_short;
        if let Some(channel) = library {
            prepared.bring(channel, job).await?;
        }
        for Dataset { name, content, .. } in &catalogue {
            if let Some(loader) = job.loader()
                && !prepared.library.datasets.contains(name)
            {
                prepared.library.add(Some(name), &loader.read_content(*content).await?, None);
            }
        }
        if prepared.library.datasets.is_empty() && !prepared.library.is_incomplete {
            eprintln!(
                "warning: No library was found, so copies of its tables are not shared, and \
                 projects that point to them are not loaded. Give it with --library FILE."
            );
        }
        for grid in &starters {
            job.starter(grid).await?;
            prepared.library.add(None, grid, job.estimate(grid, None, &mut prepared.outcome)?);
        }
        Ok(prepared)
    }

    async fn bring(&mut self, mut channel: RawChannel, job: &Job) -> Result<()> {
        let manifest = channel.take_manifest().map(Value::Object);
        ensure!(
            channel.pointers.is_empty(),
            "The library's export is a project's: it has pointers."
        );
        while let Some(table) = channel.next_table().context("Cannot read the library")? {
            self.library.is_given = true;
            let (name, grid) = (&table.name, &table.grid);
            let as_of = manifest.as_ref().and_then(|manifest| last_updated(manifest, name));
            let stands = job.dataset(name, grid, as_of).await;
            if stands.is_ok() {
                self.library.add(Some(name), grid, job.estimate(grid, None, &mut self.outcome)?);
            } else {
                self.library.is_incomplete = true;
            }
            self.datasets += 1;
            self.outcome.estimate += Estimate::DATASET;
            self.note(stands, "dataset", |note| note.table(name));
        }
        if let Some(manifest) = &manifest {
            self.note(job.manifest(manifest).await, "manifest", |note| note);
        }
        self.notes.append(&mut channel.notes);
        Ok(())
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
