//! Making a library match a folder: plan everything, show it, ask, and only then write.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use datablock_library::{DatasetState, Diff, Library, Manifest, Origin, Publication};
use datablock_model::{Digest, Grid};
use datablock_store::Store;
use serde::Serialize;

use super::common::Common;
use super::confirmation::Confirmation;
use super::folder::{Filed, Folder};
use super::{folder, text};
use crate::commands::target::Purpose;

/// Makes the library match a folder that `library export` wrote, or Code.org's own. It removes nothing.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  datablock library seed library/ --table datablock-production --dry-run"
)]
pub(crate) struct Seed {
    dir: PathBuf,
    /// Show what would change, and write nothing.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    confirmation: Confirmation,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Plan {
    dry_run: bool,
    /// One for each dataset of the folder.
    datasets: Vec<Step>,
    manifest_changed: bool,
    /// The manifest's entries that come, go or change.
    entries_changed: Vec<String>,
    /// The datasets that the folder lacks. They stay, with their entries.
    only_here: Vec<String>,
    /// The names in the manifest that are no dataset's.
    missing: Vec<String>,
    /// What must be agreed to before anything is written.
    losses: Vec<String>,
    #[serde(skip)]
    manifest: Manifest,
    #[serde(skip)]
    manifest_revision: Digest,
}

#[derive(Serialize)]
struct Step {
    name: String,
    rows: Rows,
    diff: Option<Diff>,
    sets_source: bool,
    /// What it becomes, if that changes.
    retired: Option<bool>,
    #[serde(skip)]
    version: u64,
    #[serde(skip)]
    losses: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Rows {
    New,
    Changed,
    Unchanged,
    /// The dataset is live, and the file is not known to be newer.
    Kept,
}

impl Seed {
    pub(crate) async fn run(self) -> Result<()> {
        let folder = folder::read(&self.dir, self.common.limits().await?)?;
        let store =
            self.common.open(if self.dry_run { Purpose::Rehearse } else { Purpose::Add }).await?;
        let plan = Plan::new(&store, &folder, self.dry_run).await?;
        if !self.dry_run {
            let losses = plan.losses.join("\n");
            self.confirmation.require(Some(losses.as_str()).filter(|losses| !losses.is_empty()))?;
            plan.apply(&store, &folder).await?;
        }
        self.common.output.report(&plan, plan.describe())
    }
}

impl Plan {
    async fn new(store: &Store, folder: &Folder, dry_run: bool) -> Result<Self> {
        let (library, current) =
            futures::try_join!(Library::of(store).states(), Library::of(store).manifest().read())?;
        let mut datasets = Vec::new();
        for filed in &folder.datasets {
            // App Lab's own mark of a live dataset, which one from Firebase has in place of a source.
            let mut entries = current.entries().chain(folder.manifest.entries());
            let is_marked =
                entries.any(|(name, entry)| name == filed.name && entry["current"] == true);
            datasets.push(Step::new(store, filed, is_marked).await?);
        }
        let filed = || folder.datasets.iter().map(|filed| filed.name.as_str());
        let here = || library.iter().map(DatasetState::name);
        let only_here: Vec<_> = here().filter(|name| filed().all(|other| other != *name)).collect();
        let mut manifest = folder.manifest.clone();
        only_here.iter().for_each(|name| manifest.adopt(name, &current));
        let manifest_changed = manifest.revision() != current.revision();
        let mut losses: Vec<_> = datasets.iter().flat_map(|step| step.losses.clone()).collect();
        let ages = folder.manifest_as_of.zip(Library::of(store).manifest().as_of().await?);
        if manifest_changed && ages.is_some_and(|(filed, here)| filed < here) {
            losses.push("The manifest here was edited after the folder's.".to_owned());
        }
        Ok(Self {
            dry_run,
            datasets,
            manifest_changed,
            losses,
            entries_changed: entries_changed(&current, &manifest),
            only_here: only_here.into_iter().map(str::to_owned).collect(),
            missing: manifest.missing(here().chain(filed())),
            manifest,
            manifest_revision: current.revision(),
        })
    }

    /// Each write holds only if its part is still as planned. Seeding again finishes what is left.
    async fn apply(&self, store: &Store, folder: &Folder) -> Result<()> {
        for (step, filed) in self.datasets.iter().zip(&folder.datasets) {
            if let (Rows::New | Rows::Changed, Some(grid)) = (step.rows, &filed.grid) {
                let how = Publication {
                    if_version: Some(step.version),
                    as_of: filed.as_of,
                    origin: Origin::Seed,
                    ..Publication::default()
                };
                Library::of(store).dataset(&step.name).publish_as(grid, &how).await?;
            }
            if step.sets_source {
                Library::of(store).dataset(&step.name).set_source(filed.source.as_ref()).await?;
            }
            if let Some(retired) = step.retired {
                Library::of(store).dataset(&step.name).set_retired(retired).await?;
            }
        }
        // Last, so that it never lists a dataset before it is there.
        if self.manifest_changed {
            Library::of(store)
                .manifest()
                .edit(&self.manifest, self.manifest_revision, folder.manifest_as_of)
                .await?;
        }
        Ok(())
    }

    fn describe(&self) -> String {
        let mut lines: Vec<_> = self.datasets.iter().flat_map(Step::describe).collect();
        match (self.manifest_changed, &self.entries_changed[..]) {
            (false, _) => {}
            (true, []) => {
                lines.push("The manifest changes, though none of its entries does.".to_owned())
            }
            (true, names) => {
                lines.push(format!("The manifest changes for {}.", text::names(names)))
            }
        }
        if !self.only_here.is_empty() {
            lines.push(format!(
                "Not in the folder, and left alone: {}.",
                text::names(&self.only_here)
            ));
        }
        if !self.missing.is_empty() {
            lines.push(format!("In the manifest, but no dataset: {}.", text::names(&self.missing)));
        }
        if self.dry_run {
            lines.extend(self.losses.iter().map(|loss| format!("To be agreed: {loss}")));
        }
        let changing = self.datasets.iter().filter(|step| step.writes()).count();
        let datasets = text::count(self.datasets.len(), "dataset");
        lines.push(match (changing > 0 || self.manifest_changed, self.dry_run) {
            (false, _) => "Nothing to change.".to_owned(),
            (true, true) => format!("{changing} of {datasets} would change. Nothing was written."),
            (true, false) => format!("{changing} of {datasets} changed."),
        });
        lines.join("\n")
    }
}

impl Step {
    async fn new(store: &Store, filed: &Filed, is_marked_live: bool) -> Result<Self> {
        let state = Library::of(store).dataset(&filed.name).state().await?;
        let is_live = is_marked_live || filed.source.is_some() || state.status.source.is_some();
        let is_newer = filed.as_of.filter(|&as_of| as_of <= state.now) > state.fresh_at();
        let rows = match (&filed.grid, state.content()) {
            (None, _) => Rows::Unchanged,
            (Some(_), None) => Rows::New,
            (Some(grid), Some(content)) if grid.digest() == content => Rows::Unchanged,
            (Some(_), Some(_)) if is_live && !is_newer => Rows::Kept,
            (Some(_), Some(_)) => Rows::Changed,
        };
        let (name, mut diff, mut losses) = (&filed.name, None, Vec::new());
        if let (Rows::New | Rows::Changed, Some(grid)) = (rows, &filed.grid) {
            let current = Library::of(store).read_content(state.content()).await?;
            losses.extend(Library::of(store).dataset(name).loss(&current, grid).await?);
            if rows == Rows::Changed {
                diff = Some(Diff::between(&current, grid, None)?);
                losses.extend(step_back(store, &state, filed, grid).await?);
            }
        }
        let has_rows = filed.grid.is_some() || state.dataset.is_some();
        let sets_source = filed.source.is_some() && filed.source != state.status.source;
        let retired =
            Some(filed.retired).filter(|&retired| has_rows && retired != state.is_retired());
        // Neither of these is dated, so the folder's may be the older one.
        if sets_source && state.status.source.is_some() {
            losses.push(format!("{name:?} has another source here, which would be replaced."));
        }
        if retired == Some(false) {
            losses.push(format!("{name:?} is retired here, and would be restored."));
        }
        Ok(Self {
            name: name.clone(),
            rows,
            diff,
            sets_source,
            retired,
            losses,
            version: state.version().unwrap_or(0),
        })
    }

    fn writes(&self) -> bool {
        matches!(self.rows, Rows::New | Rows::Changed) || self.sets_source || self.retired.is_some()
    }

    fn describe(&self) -> Option<String> {
        let rows = match self.rows {
            Rows::New => Some("New.".to_owned()),
            Rows::Kept => Some("Live, so it keeps its rows: the file's are not newer.".to_owned()),
            Rows::Changed | Rows::Unchanged => self.diff.as_ref().map(text::changes),
        };
        let source = self.sets_source.then_some("Its source is set.");
        let retired = self.retired.map(|retired| if retired { "Retired." } else { "Restored." });
        let parts: Vec<_> = [rows.as_deref(), source, retired].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("{:?}: {}", self.name, parts.join(" ")))
    }
}

/// Says so if a file's rows are older than the dataset's current ones.
async fn step_back(
    store: &Store,
    state: &DatasetState,
    filed: &Filed,
    grid: &Grid,
) -> Result<Option<String>> {
    let (name, content) = (&filed.name, grid.digest());
    let ages = filed.as_of.zip(state.dataset.as_ref().map(|dataset| dataset.as_of));
    if ages.is_some_and(|(filed, here)| filed < here) {
        return Ok(Some(format!("{name:?} has newer rows here than in the folder.")));
    }
    // Editing a file does not move its date, and a rollback moves the dataset's back.
    let versions = Library::of(store).dataset(name).history(None).await?.versions;
    let earlier = versions.iter().find(|it| it.content == content && filed.as_of <= Some(it.as_of));
    Ok(earlier.map(|version| {
        format!("{name:?} would go back to the rows of version {}.", version.number)
    }))
}

fn entries_changed(old: &Manifest, new: &Manifest) -> Vec<String> {
    let (old, new): (HashMap<_, _>, HashMap<_, _>) =
        (old.entries().collect(), new.entries().collect());
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    names
        .into_iter()
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|&name| name.to_owned())
        .collect()
}
