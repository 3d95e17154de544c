//! The changes that an author must agree to, since they take something from students.

use datablock_model::{Grid, Kind, Result, quoted};

use super::handle::DatasetHandle;
use super::profile::Profile;
use crate::state::DatasetState;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnLoss {
    Refuse,
    /// The author has said that it is meant.
    Allow,
}

impl OnLoss {
    pub fn allow_if(is_agreed: bool) -> Self {
        if is_agreed { Self::Allow } else { Self::Refuse }
    }
}

impl DatasetHandle<'_> {
    /// Why putting `next` in place of a dataset's `current` rows needs agreement, if it does.
    pub async fn loss(self, current: &Grid, next: &Grid) -> Result<Option<String>> {
        let shown = quoted(self.name);
        let empty = (next.rows() == 0).then(|| format!("{shown} would have no rows."));
        let Some(missing) = Profile::of(current).missing_from(&Profile::of(next)) else {
            return Ok(empty);
        };
        let followers = self.followers().await?;
        Ok(match followers.count {
            0 => empty,
            _ => Some(format!("{shown} is followed by {followers}, and would lose {missing}.")),
        })
    }

    pub(super) async fn refuse_loss(self, state: &DatasetState, next: &Grid) -> Result<()> {
        let current = self.library.read_content(state.content()).await?;
        match self.loss(&current, next).await? {
            Some(loss) => Err(refusal(&loss)),
            None => Ok(()),
        }
    }
}

pub(super) fn refusal(loss: &str) -> datablock_model::Error {
    Kind::BadRequest.because(format!(
        "{loss} Nothing was changed. If that is meant, repeat it with allow_loss."
    ))
}
