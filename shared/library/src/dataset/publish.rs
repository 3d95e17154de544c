//! What an author does to a dataset: publish, hold, approve, roll back and retire.

use datablock_dynamo::Write;
use datablock_model::limits::MAX_NOTE_BYTES;
use datablock_model::time::Millis;
use datablock_model::{ContentDigest, Digest, Grid, Kind, Result, limits, quoted};
use datablock_store::schema::{index, key};
use datablock_store::{Dataset, dataset_not_found};

use super::handle::DatasetHandle;
use super::loss::{OnLoss, refusal};
use crate::state::{
    DatasetState, Draft, HeldDraft, Listing, Origin, Outcome, Version, VersionName,
};

/// How some rows are published.
#[derive(Debug, Clone, Default)]
pub struct Publication {
    pub listing: Listing,
    /// Holds the rows, and their listing, for approval.
    pub is_draft: bool,
    /// The version that the author saw, or 0 for none. If another is current, nothing is done.
    pub if_version: Option<u64>,
    /// When the rows were new, if that was before now.
    pub as_of: Option<Millis>,
    pub origin: Origin,
    pub note: Option<String>,
}

impl DatasetState {
    pub(super) fn publish(
        &mut self,
        content: ContentDigest,
        rows: u64,
        how: &Publication,
    ) -> Result<Outcome> {
        self.check_publication(how)?;
        let as_of = how.as_of.unwrap_or(self.now).min(self.now);
        let is_same = self.content() == Some(content);
        if how.is_draft && !(is_same && how.listing.is_empty()) {
            let draft = Draft { content, rows, as_of, reason: "An author held it.".to_owned() };
            let (origin, listing) = (how.origin, how.listing.clone());
            self.status.draft = Some(HeldDraft {
                draft,
                origin,
                listing,
                ends_open: false,
                note: how.note.clone(),
            });
            return Ok(Outcome::Available);
        }
        self.make_current(content, rows, as_of, how.origin, how.note.clone());
        self.listing = how.listing.clone();
        // A seed says for itself what is retired.
        if !how.is_draft && how.origin == Origin::Upload {
            self.set_retired(false)?;
        }
        Ok(if is_same { Outcome::Unchanged } else { Outcome::Updated })
    }

    pub(super) fn check_publication(&self, how: &Publication) -> Result<()> {
        limits::check_table_name(self.name())?;
        how.listing.check()?;
        check_note(how.note.as_deref().unwrap_or_default())?;
        let current = self.version().unwrap_or(0);
        if how.if_version.is_some_and(|seen| seen != current) {
            return Err(Kind::EditConflict.because(format!(
                "{} has changed since you looked, and is at version {current}. Look again first.",
                quoted(self.name())
            )));
        }
        Ok(())
    }

    /// Why holding these rows needs agreement, if another upload is being held.
    pub(super) fn displaced_draft(
        &self,
        content: ContentDigest,
        how: &Publication,
    ) -> Option<String> {
        let held = self
            .status
            .draft
            .as_ref()
            .filter(|held| held.origin == Origin::Upload && held.draft.content != content)?;
        let is_held = how.is_draft && !(self.content() == Some(content) && how.listing.is_empty());
        is_held.then(|| {
            format!(
                "{} has a draft of {} rows waiting for review, which this one would replace.",
                quoted(self.name()),
                held.draft.rows
            )
        })
    }

    fn set_retired(&mut self, retired: bool) -> Result<()> {
        let dataset = self.dataset.as_mut().ok_or_else(|| dataset_not_found(&self.status.name))?;
        dataset.retired = retired;
        Ok(())
    }

    /// Takes the draft away, if it is the one that the author saw.
    fn take_draft(&mut self, seen: Option<Digest>) -> Result<HeldDraft> {
        self.must_exist()?;
        let held =
            self.status.draft.take().ok_or_else(|| VersionName::Draft.not_found(self.name()))?;
        let seen = seen.ok_or_else(|| {
            Kind::BadRequest.because(
                "Say which draft you reviewed, by its `content`, since another may have replaced it.",
            )
        })?;
        if seen != held.summary().content {
            let message = "A newer draft has replaced the one that you saw. Look at it first.";
            return Err(Kind::EditConflict.because(message));
        }
        Ok(held)
    }
}

impl DatasetHandle<'_> {
    /// Makes a grid the dataset's current version. Identical content makes no new one.
    pub async fn publish(self, grid: &Grid) -> Result<Dataset> {
        let (state, _) = self.publish_as(grid, &Publication::default()).await?;
        state.dataset.ok_or_else(|| dataset_not_found(self.name))
    }

    /// For a caller that has judged any loss for itself, as a seed and a migration do.
    pub async fn publish_as(
        self,
        grid: &Grid,
        how: &Publication,
    ) -> Result<(DatasetState, Outcome)> {
        self.publish_rows(grid, how, OnLoss::Allow).await
    }

    pub(super) async fn publish_rows(
        self,
        grid: &Grid,
        how: &Publication,
        on_loss: OnLoss,
    ) -> Result<(DatasetState, Outcome)> {
        let state = self.state().await?;
        state.check_publication(how)?;
        // Library content is never deleted, so rows that will be refused must not be stored.
        if on_loss == OnLoss::Refuse && !how.is_draft && state.content() != Some(grid.digest()) {
            self.refuse_loss(&state, grid).await?;
        }
        let refuse_displacing =
            |state: &DatasetState| match state.displaced_draft(grid.digest(), how) {
                Some(loss) if on_loss == OnLoss::Refuse => Err(refusal(&loss)),
                _ => Ok(()),
            };
        refuse_displacing(&state)?;
        let content = self.store().snapshots().store_content(grid, state.content()).await?;
        self.change_rows(on_loss, |state| {
            refuse_displacing(state).and_then(|()| state.publish(content, grid.rows(), how))
        })
        .await
    }

    /// Publishes the draft, if it is the one that was reviewed.
    pub async fn approve(self, seen: Option<Digest>, on_loss: OnLoss) -> Result<DatasetState> {
        let approve = |state: &mut DatasetState| {
            let HeldDraft { draft, origin, listing, ends_open, note } = state.take_draft(seen)?;
            state.make_current(draft.content, draft.rows, draft.as_of, origin, note);
            state.listing = listing;
            state.status.ends_open |= ends_open;
            Ok(())
        };
        Ok(self.change_rows(on_loss, approve).await?.0)
    }

    pub async fn discard(self, seen: Option<Digest>) -> Result<DatasetState> {
        Ok(self.change(|state| state.take_draft(seen)).await?.0)
    }

    /// Publishes an earlier version's rows again: by default, those before the current ones.
    pub async fn roll_back(self, to: Option<u64>, on_loss: OnLoss) -> Result<DatasetState> {
        let current = self
            .store()
            .datasets()
            .get(self.name)
            .await?
            .ok_or_else(|| dataset_not_found(self.name))?
            .version;
        let version = self.version(to.unwrap_or(current - 1)).await?;
        let how = Publication {
            if_version: Some(current),
            as_of: Some(version.as_of),
            origin: Origin::Rollback,
            ..Publication::default()
        };
        let roll_back =
            |state: &mut DatasetState| state.publish(version.content, version.rows, &how);
        Ok(self.change_rows(on_loss, roll_back).await?.0)
    }

    /// Replaces a version's note. Empty text takes it away.
    pub async fn set_note(self, number: u64, note: &str) -> Result<DatasetState> {
        check_note(note)?;
        let note = Some(note.trim().to_owned()).filter(|it| !it.is_empty());
        let version = Version { note, ..self.version(number).await? };
        self.store()
            .db
            .write(Write::put(index::item(key::version(self.id(), number), &version)?).repeatable())
            .await?;
        self.state().await
    }

    /// Hides a dataset from the library, or shows it again. Projects that have it keep it.
    pub async fn set_retired(self, retired: bool) -> Result<DatasetState> {
        Ok(self.change(|state| state.set_retired(retired)).await?.0)
    }
}

fn check_note(note: &str) -> Result<()> {
    match note.len() {
        ..=MAX_NOTE_BYTES => Ok(()),
        _ => {
            Err(Kind::BadRequest
                .because(format!("A version's note may be {MAX_NOTE_BYTES} bytes.")))
        }
    }
}
