//! What is done with the library and with each project.

use anyhow::Result;
use datablock_model::Grid;
use datablock_model::snapshot::Layout;
use datablock_model::time::Millis;
use datablock_store::Dataset;
use datablock_store::loading::Estimate;
use serde_json::Value;

use super::library::Reordered;
use crate::loader::{Difference, Freshness, Load, Loaded, Loader, Refusal, Then};
use crate::report::Note;

#[derive(Clone)]
pub enum Job {
    /// Works out what loading into an empty table would take.
    DryRun,
    Load(Loader, Then),
    /// Writes nothing.
    Verify(Loader),
    /// Loads each project, verifies it, and switches it only if it is equal.
    VerifyAndSwitch(Loader),
}

/// What became of a project, or of the library.
#[derive(Default)]
pub(crate) struct Outcome {
    pub estimate: Estimate,
    pub loaded: Option<Loaded>,
    pub(crate) is_verified: bool,
    pub(crate) is_switched: bool,
    /// Any of these fails the run.
    pub problems: Vec<Note>,
}

impl Job {
    pub fn loader(&self) -> Option<&Loader> {
        match self {
            Self::DryRun => None,
            Self::Load(it, _) | Self::Verify(it) | Self::VerifyAndSwitch(it) => Some(it),
        }
    }

    pub(crate) fn switches(&self) -> bool {
        matches!(self, Self::Load(_, Then::Switch) | Self::VerifyAndSwitch(_))
    }

    /// The same for a source that is always as new as it gets.
    pub(crate) fn of_live_source(mut self) -> Self {
        if let Self::Load(it, _) | Self::Verify(it) | Self::VerifyAndSwitch(it) = &mut self {
            it.has_live_source = true;
        }
        self
    }

    /// The datasets that are here.
    pub(crate) async fn catalogue(&self) -> Result<Vec<Dataset>> {
        let Some(loader) = self.loader() else { return Ok(Vec::new()) };
        Ok(loader.store().datasets().all().await?)
    }

    pub(crate) fn writer(&self) -> Option<&Loader> {
        self.loader().filter(|_| !matches!(self, Self::Verify(_)))
    }

    fn verifier(&self) -> Option<&Loader> {
        self.loader().filter(|_| !matches!(self, Self::Load(..)))
    }

    pub(crate) async fn project(&self, load: &Load, outcome: &mut Outcome) -> Result<()> {
        match self {
            Self::DryRun => outcome.estimate += Estimate::of_project(&load.source)?,
            Self::Load(loader, then) => outcome.load(loader, load, *then).await?,
            Self::Verify(loader) => outcome.verify(loader, load).await?,
            Self::VerifyAndSwitch(loader) => {
                outcome.load(loader, load, Then::Stay).await?;
                // A project that was switched before has no way to wait aside.
                if outcome.loaded == Some(Loaded::Refused(Refusal::Switched)) {
                    *outcome = Outcome::default();
                    outcome.load(loader, load, Then::Switch).await?;
                }
                if outcome.problems.is_empty() {
                    outcome.verify(loader, load).await?;
                }
                if outcome.problems.is_empty() {
                    outcome.load(loader, load, Then::Switch).await?;
                }
            }
        }
        Ok(())
    }

    /// Says how the dataset here stands to the source's afterwards.
    pub(crate) async fn dataset(
        &self,
        name: &str,
        grid: &Grid,
        as_of: Option<Millis>,
    ) -> Result<Freshness> {
        let mut stands = Freshness::Same;
        if let Some(loader) = self.writer() {
            stands = loader.bring_dataset(name, grid, as_of).await?;
        }
        if let Some(loader) = self.verifier() {
            stands = loader.verify_dataset(name, grid).await?;
        }
        Ok(stands)
    }

    pub(crate) async fn manifest(&self, manifest: &Value) -> Result<Freshness> {
        Ok(match (self.writer(), self.verifier()) {
            (Some(loader), _) => loader.bring_manifest(manifest).await?,
            (None, Some(loader)) => loader.verify_manifest(manifest).await?,
            (None, None) => Freshness::Same,
        })
    }

    pub(crate) async fn starter(&self, grid: &Grid) -> Result<()> {
        if let Some(loader) = self.writer() {
            loader.keep_content(grid, None).await?;
        }
        Ok(())
    }

    pub(crate) async fn reordered(&self, copy: &Reordered, outcome: &mut Outcome) -> Result<()> {
        if let Some(loader) = self.writer() {
            loader.keep_content(&copy.grid, Some(copy.original.content)).await?;
        }
        self.estimate(&copy.grid, copy.original.snapshot.as_ref(), outcome).map(drop)
    }

    /// In a dry run, counts what keeping a grid in the library would take, and gives its snapshot.
    pub(crate) fn estimate(
        &self,
        grid: &Grid,
        like: Option<&Layout>,
        outcome: &mut Outcome,
    ) -> Result<Option<Layout>> {
        let Self::DryRun = self else { return Ok(None) };
        let (estimate, snapshot) = Estimate::of_content(grid, like)?;
        outcome.estimate += estimate;
        Ok(Some(snapshot))
    }
}

impl Outcome {
    async fn load(&mut self, loader: &Loader, load: &Load, then: Then) -> Result<()> {
        let loaded = loader.load(load, then).await?;
        if let Loaded::Refused(refusal) = loaded {
            self.problems.push(Note::new(refusal));
            self.loaded = Some(loaded);
        } else {
            self.is_switched = then == Then::Switch;
            self.loaded.get_or_insert(loaded);
        }
        Ok(())
    }

    async fn verify(&mut self, loader: &Loader, load: &Load) -> Result<()> {
        let differences = loader.verify(load).await?;
        self.is_verified = differences.is_empty();
        self.problems.extend(differences.into_iter().map(|difference| match difference {
            Difference::NoProject => Note::new("The project has not been loaded, or was erased."),
            Difference::Table { name, problem } => Note::new(problem).table(&name),
            Difference::Key { name, problem } => Note::new(problem).key(name),
        }));
        Ok(())
    }
}
