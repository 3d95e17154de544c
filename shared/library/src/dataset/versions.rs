//! A dataset's past: listing its versions, and comparing them.

use datablock_model::limits::MAX_PAGE_VERSIONS;
use datablock_model::{ContentDigest, ID, Result};
use datablock_store::schema::key;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::Diff;
use super::handle::{DatasetHandle, Followers};
use crate::state::{DatasetState, DraftSummary, Summary, Version, VersionName};

#[derive(Debug, Serialize, JsonSchema)]
pub struct History {
    #[serde(flatten)]
    pub summary: Summary,
    pub columns: Vec<String>,
    /// Newest first.
    pub versions: Vec<Version>,
    pub followers: Followers,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    #[serde(flatten)]
    pub diff: Diff,
    /// The draft that was compared, if the second version is one.
    pub draft: Option<DraftSummary>,
    /// If the first version is the current one, why publishing the second would need `allow_loss`.
    pub loss: Option<String>,
}

impl DatasetHandle<'_> {
    /// The dataset, with a page of the versions before a number.
    pub async fn history(self, before: Option<u64>) -> Result<History> {
        let state = self.state().await?;
        state.must_exist()?;
        let end = (state.version().unwrap_or(0) + 1).min(before.unwrap_or(u64::MAX));
        let numbers = (end.saturating_sub(MAX_PAGE_VERSIONS).max(1)..end).rev();
        let keys: Vec<_> = numbers.map(|number| key::version(self.id(), number)).collect();
        let (mut found, columns, followers) = futures::try_join!(
            self.store().db.get_many(keys.clone()),
            self.content_columns(state.content()),
            self.followers()
        )?;
        let versions = keys.iter().filter_map(|key| found.take(key).transpose());
        Ok(History {
            summary: state.summary(),
            columns: [ID.to_owned()].into_iter().chain(columns).collect(),
            versions: versions.collect::<Result<_>>()?,
            followers,
        })
    }

    /// Compares two versions. By default, the newest, which may be the draft, with the one before.
    pub async fn diff(
        self,
        from: Option<VersionName>,
        to: Option<VersionName>,
        key: Option<&str>,
    ) -> Result<Comparison> {
        let state = self.state().await?;
        let to = to.or(state.status.draft.as_ref().map(|_| VersionName::Draft));
        let previous = match to {
            Some(VersionName::Draft) => state.version(),
            Some(VersionName::Number(number)) => number.checked_sub(1),
            None => state.version().map(|current| current - 1),
        };
        let after = self.content_of(&state, to).await?;
        let before = match from.or(previous.filter(|&number| number > 0).map(VersionName::Number)) {
            Some(from) => Some(self.content_of(&state, Some(from)).await?),
            None => None,
        };
        let is_proposal = before == state.content() && before != Some(after);
        let (before, after) = futures::try_join!(
            self.library.read_content(before),
            self.library.read_content(Some(after))
        )?;
        Ok(Comparison {
            diff: Diff::between(&before, &after, key)?,
            draft: state.summary().draft.filter(|_| to == Some(VersionName::Draft)),
            loss: if is_proposal { self.loss(&before, &after).await? } else { None },
        })
    }

    /// The content of a version: by default, the current one.
    pub async fn content_of(
        self,
        state: &DatasetState,
        version: Option<VersionName>,
    ) -> Result<ContentDigest> {
        state.must_exist()?;
        let draft = state.status.draft.as_ref().map(|held| held.draft.content);
        match version {
            Some(VersionName::Number(number)) => Ok(self.version(number).await?.content),
            Some(VersionName::Draft) => {
                draft.ok_or_else(|| VersionName::Draft.not_found(state.name()))
            }
            None => state.content().ok_or_else(|| VersionName::Number(1).not_found(state.name())),
        }
    }

    async fn content_columns(self, content: Option<ContentDigest>) -> Result<Vec<String>> {
        let Some(content) = content else {
            return Ok(Vec::new());
        };
        let snapshot = self.store().snapshots().of_content(content).await?;
        Ok(snapshot.column_names().map(str::to_owned).collect())
    }

    pub(super) async fn version(self, number: u64) -> Result<Version> {
        let version = self.store().db.get(key::version(self.id(), number)).await?;
        version.ok_or_else(|| VersionName::Number(number).not_found(self.name))
    }
}
