//! A project's pinned schema.

use datablock_model::schema::{ProjectSchema, Shape};
use datablock_model::{Kind, Result, quoted};
use datablock_store::Declarations;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Call, NoParams, Reply, routes};
use crate::permissions::Action::*;
use crate::permissions::{GET, PIN};

routes! {
    /// Gives the pinned type of each column, or `null` if the schema is not pinned.
    GET_SCHEMA: GET get_schema {
        effect: Read, caller: Owner, input: Query, memory: Small, uses: GET,
    }
    /// Pins the types of the columns that there are now, and refuses writes that do not fit them.
    PIN_SCHEMA: PUT pin_schema {
        effect: Write, caller: Owner, input: Json, memory: Table, uses: PIN,
        example: r#"{"types": {"pets": {"age": "Float"}}}"#,
    }
    /// Lets the schema follow the data again. GraphQL must be the owner's alone.
    UNPIN_SCHEMA: DELETE unpin_schema {
        effect: Write, caller: Owner, input: Query, memory: Small, uses: &[BatchGetItem, UpdateItem],
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Pinned {
    /// By table and column.
    types: IndexMap<String, IndexMap<String, String>>,
}

impl Pinned {
    fn of(schema: &ProjectSchema) -> Self {
        let column = |(name, shape): (&String, &Shape)| (name.clone(), shape.describe());
        let tables =
            schema.iter().map(|(name, it)| (name.clone(), it.columns.iter().map(column).collect()));
        Self { types: tables.collect() }
    }
}

async fn get_schema(call: &Call, _: NoParams) -> Result<Reply<Option<Pinned>>> {
    let state = call.project()?.state().await?;
    Reply::json(&call.store.pinned_schema(&state).await?.as_deref().map(Pinned::of))
}

#[derive(Deserialize, JsonSchema)]
pub struct PinSchema {
    /// By table and column, which need not exist yet: `Boolean`, `String`, `Int`, `BigInt`, `Float` or
    /// `JSON`. `null` leaves a column out.
    #[serde(default)]
    types: IndexMap<String, IndexMap<String, Option<String>>>,
}

async fn pin_schema(call: &Call, params: PinSchema) -> Result<Reply<Pinned>> {
    let mut declared = Declarations::new();
    for (table, columns) in params.types {
        let shapes = columns
            .into_iter()
            .map(|(name, it)| Ok((name, it.as_deref().map(scalar).transpose()?)));
        declared.insert(table, shapes.collect::<Result<_>>()?);
    }
    Reply::json(&Pinned::of(&call.project()?.pin_schema(&declared).await?))
}

fn scalar(name: &str) -> Result<Shape> {
    Shape::SCALARS.into_iter().find(|shape| shape.scalar() == name).ok_or_else(|| {
        let known = Shape::SCALARS.map(|shape| shape.scalar()).join(", ");
        Kind::BadRequest.because(format!("{} is not one of the types {known}.", quoted(name)))
    })
}

async fn unpin_schema(call: &Call, _: NoParams) -> Result<Reply<bool>> {
    call.project()?.unpin_schema().await?;
    Reply::done()
}
