use datablock_model::Result;
use indexmap::IndexMap;

use crate::project::Project;
use crate::table::TableLookup;

/// A project, for a caller who must not change it. Nothing that writes can be reached from here.
pub struct Viewer<'a>(&'a Project);

impl Project {
    pub fn viewer(&self) -> Viewer<'_> {
        Viewer(self)
    }
}

impl Viewer<'_> {
    /// Whether all of these tables exist. The names must be distinct.
    pub async fn has_tables(&self, names: &[&str]) -> Result<bool> {
        Ok(TableLookup::many(self.0, names).await?.1.iter().all(|lookup| lookup.head.is_some()))
    }

    /// Whether all of these keys exist, apart from those whose value is `null`.
    pub async fn has_key_values(&self, values: &IndexMap<String, &str>) -> Result<bool> {
        self.0.keys().has_all(values).await
    }
}
