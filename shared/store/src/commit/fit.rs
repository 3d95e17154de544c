//! Holding what a project commit brings to the project's pinned schema.

use datablock_model::schema::ProjectSchema;
use datablock_model::{NameDigest, Result};

use super::project_commit::{Committed, ProjectCommit};
use crate::project::ProjectState;
use crate::schema::key;
use crate::store::Store;
use crate::table::{Head, TableMetadata, TableView};

/// Their records are new to the project. What the others do to columns, an owner asked for by name.
const IMPORTS: [&str; 3] = ["import_csv", "import_nested", "populate_tables"];

impl ProjectCommit {
    /// Gives nothing if the project or a head has changed since it was read.
    pub(crate) async fn apply(
        self,
        store: &Store,
        state: &ProjectState,
    ) -> Result<Option<Committed>> {
        if let Some(schema) = store.pinned_schema(state).await? {
            // Boxed, so that this rare step does not enlarge the future of every commit.
            Box::pin(self.check_fit(store, state, &schema)).await?;
        }
        self.apply_unchecked(store, state).await
    }

    async fn check_fit(
        &self,
        store: &Store,
        state: &ProjectState,
        schema: &ProjectSchema,
    ) -> Result<()> {
        // What is staged may change before it is committed, so the instance must remember none of it.
        let store = &store.another_instance();
        for item in &self.metadata {
            let generation = key::generation_of(&item.key).unwrap_or_default();
            store.cache.put(generation, 0, item.clone().parse::<TableMetadata>()?);
        }
        for (name, pinned) in schema {
            let change = self.tables.iter().find(|it| it.name_digest == NameDigest::of(name));
            let Some((change, after)) = change.and_then(|it| Some((it, it.after.as_ref()?))) else {
                continue;
            };
            let table = open(store, state, after).await?;
            if IMPORTS.contains(&self.action.as_str()) {
                let mut had = Vec::new();
                if let Some(before) = &change.before {
                    had.extend(open(store, state, before).await?.columns().map(str::to_owned));
                }
                let was_there = |name: &str| had.iter().any(|it| it == name);
                table.columns().try_for_each(|column| pinned.check_column(column, was_there))?;
            }
            table.check_fit(pinned).await?;
        }
        Ok(())
    }
}

async fn open(store: &Store, state: &ProjectState, head: &Head) -> Result<TableView> {
    let dataset = match head.is_following() {
        true => store.db.get(key::dataset(head.dataset())).await?,
        false => None,
    };
    TableView::of(store, state.channel.digest(), head.clone(), dataset).await
}
