//! The share of new projects that are put on this backend.

use datablock_dynamo::Write;
use datablock_model::{Kind, Result};
use serde::{Deserialize, Serialize};

use crate::schema::{index, key};
use crate::store::Store;

pub struct Rollout<'a>(&'a Store);

#[derive(Serialize, Deserialize)]
struct RolloutItem {
    percent: f64,
}

impl Store {
    pub fn rollout(&self) -> Rollout<'_> {
        Rollout(self)
    }
}

impl Rollout<'_> {
    pub async fn percent(&self) -> Result<f64> {
        Ok(self.0.db.get::<RolloutItem>(key::rollout()).await?.map_or(0.0, |item| item.percent))
    }

    pub async fn set_percent(&self, percent: f64) -> Result<()> {
        if !(0.0..=100.0).contains(&percent) {
            return Err(Kind::BadRequest.because("The rollout is a percentage from 0 to 100."));
        }
        let item = index::item(key::rollout(), &RolloutItem { percent })?;
        self.0.db.write(Write::put(item)).await.map(drop)
    }
}
