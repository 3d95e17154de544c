//! Pinning a project's schema, so that no later write can change a type that a query relies on.

use std::cmp::Reverse;

use datablock_dynamo::{Attempts, Write};
use datablock_model::limits::{MAX_SCHEMA_BYTES, MAX_TABLES_AT_ONCE};
use datablock_model::schema::{ProjectSchema, Shape, TableSchema};
use datablock_model::{Error, ID, Kind, Result, limits, quoted};
use indexmap::IndexMap;

use crate::commit::back_off_with_lease;
use crate::project::{Project, ProjectState, SchemaItem};
use crate::schema::{index, key};
use crate::table::{Head, Select, TableView};

/// Types that an owner chooses, by table and column. `None` leaves a column out of the schema.
pub type Declarations = IndexMap<String, IndexMap<String, Option<Shape>>>;

impl Project {
    /// Pins the tables and columns that there are now. What was pinned before keeps its type.
    pub async fn pin_schema(&self, declared: &Declarations) -> Result<ProjectSchema> {
        let mut attempts = self.store.db.attempts();
        loop {
            let state = self.state().await?;
            if let Some(schema) = self.try_pin(&state, declared, None, &mut attempts).await? {
                return Ok(schema);
            }
        }
    }

    pub async fn unpin_schema(&self) -> Result<()> {
        let mut attempts = self.store.db.attempts();
        loop {
            let state = self.state().await?;
            if state.rules().opens_graphql() {
                return Err(Kind::BadRequest.because(
                    "GraphQL is open to others, so the schema must stay pinned. Change it with \
                     pin_schema, or set the rule graphql to owner first.",
                ));
            }
            // The Schema item stays, for whoever has just read the Project item.
            let unpin = state.update("SET #version = :version REMOVE #pin");
            if self.store.db.write(state.guard_access(next_version(&state, unpin))).await? {
                return Ok(());
            }
            attempts.back_off().await?;
        }
    }

    /// Gives nothing, after a pause, if the project changed while its tables were read. `also` is
    /// another update of the Project item.
    pub(crate) async fn try_pin(
        &self,
        state: &ProjectState,
        declared: &Declarations,
        also: Option<Write>,
        attempts: &mut Attempts,
    ) -> Result<Option<ProjectSchema>> {
        let tables = self.tables().open_all().await?;
        let schema = self.next_schema(state, &tables, declared).await?;
        let json = serde_json::to_string(&schema).map_err(Error::internal)?;
        if json.len() > MAX_SCHEMA_BYTES {
            return Err(Kind::TableTooLarge.because(format!(
                "A pinned schema may be {MAX_SCHEMA_BYTES} bytes, and this one would be {}.",
                json.len()
            )));
        }
        let item = SchemaItem::new(state.version + 1, json);
        let pin = state.update("SET #version = :version, #pin = :pin").with(":pin", item.pin);
        let pin = also.into_iter().try_fold(next_version(state, pin), Write::joined)?;

        // One transaction cannot hold every table of the largest projects, so it takes the busiest.
        let mut heads = Vec::from_iter(tables.into_iter().map(|table| table.head));
        heads.sort_by_key(|head| Reverse(head.changed_at()));
        heads.truncate(MAX_TABLES_AT_ONCE as usize);
        let writes = [pin, Write::put(index::item(key::schema(self.id), &item)?)];
        let writes = writes.into_iter().chain(heads.iter().map(|head| self.fence(head)));
        if self.store.db.transact(writes.collect()).await?.is_applied() {
            return Ok(Some(schema));
        }
        back_off_with_lease(self, attempts, &heads).await.map(|()| None)
    }

    /// Holds only if the table is as it was read. It also changes the lease, so that a record write
    /// which was planned without the schema is refused, and planned again.
    fn fence(&self, head: &Head) -> Write {
        head.guard(Write::update(key::head(self.id, head.name_digest), "ADD #lease :one"))
            .with(":one", 1)
    }

    async fn next_schema(
        &self,
        state: &ProjectState,
        tables: &[TableView],
        declared: &Declarations,
    ) -> Result<ProjectSchema> {
        let (old, mut schema) = (self.store.pinned_schema(state).await?, ProjectSchema::new());
        for table in tables {
            schema.insert(table.name().to_owned(), table.infer(Select::All).await?);
        }
        let found = schema.clone();
        for (name, table) in &mut schema {
            let Some(old) = old.as_ref().and_then(|old| old.get(name)) else { continue };
            // In the old order, since that settles the fields' names where they collide.
            let now = std::mem::replace(table, old.clone());
            table.widen(&now);
        }
        for (name, columns) in declared {
            limits::check_table_name(name)?;
            let table = schema.entry(name.clone()).or_default();
            for (column, shape) in columns {
                let stored = found.get(name).and_then(|table| table.columns.get(column));
                declare(table, column, shape.as_ref(), stored).map_err(|error| {
                    error.at(format_args!("The column {} of {}", quoted(column), quoted(name)))
                })?;
            }
            limits::check_columns(table.columns.keys())?;
        }
        Ok(schema)
    }
}

/// A project commit that was planned under the old schema is then refused.
fn next_version(state: &ProjectState, update: Write) -> Write {
    update.with(":version", state.version + 1).only_if_equal("version", state.version)
}

fn declare(
    table: &mut TableSchema,
    column: &str,
    shape: Option<&Shape>,
    stored: Option<&Shape>,
) -> Result<()> {
    if column == ID {
        return Err(Kind::BadRequest.because("It is always Int."));
    }
    let Some(shape) = shape else {
        table.columns.shift_remove(column);
        return Ok(());
    };
    let mut widened = shape.clone();
    widened.widen(stored.cloned().unwrap_or_default());
    if widened != *shape {
        return Err(Kind::SchemaMismatch.because(format!(
            "It cannot be {}, since its cells are {}.",
            shape.scalar(),
            stored.map(Shape::describe).unwrap_or_default()
        )));
    }
    table.columns.insert(column.to_owned(), widened);
    Ok(())
}
