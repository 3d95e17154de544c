//! A project that is being exported or copied. Each table is as it was at one moment.

use std::collections::BTreeMap;

use datablock_model::limits::MAX_WHOLE_BYTES;
use datablock_model::{Channel, Kind, Result};

use super::import::{IfInUse, ProjectImport};
use super::settings::Settings;
use crate::key_values::KeyValue;
use crate::project::{Origin, Project};
use crate::schema::range;
use crate::store::Store;
use crate::table::TableView;

pub struct Original {
    pub channel: Channel,
    pub settings: Settings,
    /// In the order of their names.
    pub tables: Vec<TableView>,
    /// Each key, with its value as JSON.
    pub keys: BTreeMap<String, String>,
}

impl Project {
    pub async fn original(&self) -> Result<Original> {
        let (store, state) = (&self.store, self.state().await?);
        state.check_complete()?;
        let (tables, pairs, schema) = futures::try_join!(
            self.tables().open_all(),
            store.db.list::<KeyValue>(range::key_values(state.key_generation)),
            store.pinned_schema(&state)
        )?;
        let is_escaped = |made_here: bool| !made_here && state.origin == Some(Origin::Firebase);
        let escaped_tables = tables.iter().filter(|table| is_escaped(table.head.made_here));
        let escaped_keys = pairs.iter().filter(|pair| is_escaped(pair.made_here));
        let settings = Settings {
            rules: Some(state.rules().into_owned()),
            limits: state.overrides,
            schema: schema.as_deref().cloned(),
            origin: state.origin,
            escaped_tables: escaped_tables.map(|table| table.name().to_owned()).collect(),
            escaped_keys: escaped_keys.map(|pair| pair.key.clone()).collect(),
        };
        let keys = pairs.into_iter().map(|pair| (pair.key, pair.json)).collect();
        Ok(Original { channel: state.channel, settings, tables, keys })
    }
}

impl Original {
    /// Refuses one that a request would not have the time to copy.
    pub fn check_small(&self) -> Result<()> {
        let copied = self.tables.iter().filter(|table| table.library_content().is_none());
        match copied.map(TableView::bytes).sum() {
            ..=MAX_WHOLE_BYTES => Ok(()),
            bytes => Err(Kind::TableTooLarge.because(format!(
                "Its tables are {} MB, and one request can copy {} MB. Use the datablock command.",
                bytes >> 20,
                MAX_WHOLE_BYTES >> 20
            ))),
        }
    }

    /// The two share only what is the library's. Gives the tables that followed a dataset which
    /// that store lacks, and that now hold its rows.
    pub async fn copy_to(
        &self,
        store: &Store,
        channel: &Channel,
        if_in_use: IfInUse,
    ) -> Result<Vec<String>> {
        let mut import = ProjectImport::begin(store, channel, &self.settings, if_in_use).await?;
        let mut unfollowed = Vec::new();
        for table in &self.tables {
            if let Some(dataset) = table.dataset_name() {
                if import.follow(table.name(), dataset).await? {
                    continue;
                }
                unfollowed.push(table.name().to_owned());
            }
            if import.pin(table).await? {
                continue;
            }
            let mut batches = table.batches().await?;
            let mut records = import.stream(batches.columns().map(str::to_owned).collect());
            while let Some(batch) = batches.next().await? {
                records.push(batch).await?;
            }
            import.add(table.name(), records, table.last_id()).await?;
        }
        import.commit(&self.keys).await.map(|()| unfollowed)
    }
}
