//! Finding the library in an export, and bringing it over.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use datablock_model::Grid;
use datablock_store::Dataset;
use serde_json::Value;

use super::export::{self, Export, LIBRARY, RawChannel};
use super::reader::Damage;
use super::sources::Sources;
use crate::app_lab::{Job, Library, Prepared};
use crate::input::{self, cannot_read};

/// What is read before anything is written.
pub(super) struct Inputs {
    catalogue: Vec<Dataset>,
    starters: Vec<Grid>,
    library: Option<RawChannel>,
    /// Whether the search for the library met damage.
    is_cut_short: bool,
}

impl Inputs {
    pub(super) async fn read(sources: &Sources, job: &Job) -> Result<Self> {
        // A wrong table or a mistyped file shows at once, and not after a pass over the backup.
        let (catalogue, starters) =
            (job.catalogue().await?, Library::read_starters(sources.starters.as_deref())?);
        let mut inputs = Self { catalogue, starters, library: None, is_cut_short: false };
        inputs.library = inputs.find_library(sources)?;
        if job.switches() {
            input::check_gzip(&sources.export).with_context(|| cannot_read(&sources.export))?;
        }
        Ok(inputs)
    }

    pub(super) async fn prepare(self, job: &Job) -> Result<Prepared> {
        let (mut prepared, mut channel) = (Prepared::default(), self.library.unwrap_or_default());
        prepared.library.is_incomplete = self.is_cut_short;
        let manifest = channel.take_manifest().map(Value::Object);
        ensure!(
            channel.pointers.is_empty(),
            "The library's export is a project's: it has pointers."
        );
        while let Some(table) = channel.next_table().context("Cannot read the library")? {
            prepared.bring(job, &table, manifest.as_ref()).await?;
        }
        let mut prepared =
            prepared.finish(job, manifest.as_ref(), &self.catalogue, &self.starters).await?;
        prepared.notes.append(&mut channel.notes);
        if prepared.library.datasets.is_empty() && !prepared.library.is_incomplete {
            eprintln!(
                "warning: No library was found, so copies of its tables are not shared, and \
                 projects that point to them are not loaded. Give it with --library FILE."
            );
        }
        Ok(prepared)
    }

    fn find_library(&mut self, sources: &Sources) -> Result<Option<RawChannel>> {
        if let Some(path) = &sources.library {
            return read_file(path).map(Some).with_context(|| cannot_read(path));
        }
        if input::is_pipe(&sources.export) {
            return Ok(None);
        }
        match find_in_backup(&sources.export) {
            // The run will meet the damage itself, and keeps the projects that come before it.
            Err(error) if error.is::<Damage>() => {
                self.is_cut_short = true;
                Ok(None)
            }
            found => found.with_context(|| cannot_read(&sources.export)),
        }
    }
}

/// The library's channel in a backup, which is read only as far as that.
fn find_in_backup(path: &Path) -> Result<Option<RawChannel>> {
    Ok(search(path)?.0)
}

/// A file that is the library: a backup that has its channel, or that channel's own export.
fn read_file(path: &Path) -> Result<RawChannel> {
    match search(path)? {
        (Some(channel), _) => Ok(channel),
        (None, Export::Channel(channel)) => Ok(*channel),
        (None, Export::Nothing) => Ok(RawChannel::default()),
        (None, Export::Backup { .. }) => bail!("it has no channel `{LIBRARY}`"),
    }
}

fn search(path: &Path) -> Result<(Option<RawChannel>, Export)> {
    let mut found = None;
    let keep = |channel| {
        found = Some(channel);
        Ok(ControlFlow::Break(()))
    };
    let export = export::read(input::open(path, "Finding the library")?, |id| id == LIBRARY, keep)?;
    Ok((found, export))
}
