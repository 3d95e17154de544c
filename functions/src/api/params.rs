//! Parameters that several routes take.

pub(super) use datablock_model::Name;
use datablock_model::Result;
use datablock_store::TableView;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::Call;

#[derive(Deserialize, JsonSchema)]
pub(super) struct OneTable {
    pub table_name: Name,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct TableOrDataset {
    pub table_name: Name,
    /// Reads the library instead of the project.
    #[serde(default)]
    pub is_shared_table: bool,
}

impl TableOrDataset {
    pub(super) async fn open(&self, call: &Call) -> Result<TableView> {
        match self.is_shared_table {
            true => call.project()?.table(&self.table_name).open_in_library().await,
            false => call.project()?.table(&self.table_name).open().await,
        }
    }
}
