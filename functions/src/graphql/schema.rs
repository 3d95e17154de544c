//! The whole schema of some tables, and the fields of `Query`. It holds no data, so it can be kept.

use std::sync::Arc;

use async_graphql::Result;
use async_graphql::dynamic::{
    FieldValue, InputValue, Object, ResolverContext, Schema, SchemaBuilder, TypeRef,
};
use datablock_model::ID;
use datablock_model::schema::ProjectSchema;

use super::bounds::Bounds;
use super::fields::{field, optional, output, renamed};
use super::lists::{Listing, Page};
use super::mentions::SDL;
use super::names::Names;
use super::objects::Types;
use super::source::{Row, Sources};
use super::{aggregates, mutations, subscriptions};

pub(super) fn build(schema: &ProjectSchema) -> SchemaBuilder {
    let (mut types, mut names) = (Types::of(schema), Names::without([SDL]));
    let lists = names.claim_all(schema.keys());
    let query = query(&mut types, &lists, names);
    // A root must have a field, and each claims its types' names after the last.
    let roots = (!schema.is_empty())
        .then(|| (mutations::root(&mut types, &lists), subscriptions::root(&mut types, &lists)));
    let (mutation, subscription) = roots.unzip();
    let builder = Schema::build(
        query.type_name(),
        mutation.as_ref().map(Object::type_name),
        subscription.as_ref().map(|it| it.type_name()),
    );
    let roots =
        [query].into_iter().chain(mutation).map(Into::into).chain(subscription.map(Into::into));
    // The limit counts fragments as levels too. `bounds` has checked the depth in fields.
    let builder = builder.limit_recursive_depth(64).extension(Bounds);
    roots.chain(types.all).fold(builder, SchemaBuilder::register)
}

/// `lists` name the tables' fields, in order.
fn query(types: &mut Types, lists: &[String], mut names: Names) -> Object {
    let sdl = field(SDL, TypeRef::named_nn(TypeRef::STRING), |call| {
        Ok(output(call.data::<Schema>()?.sdl()))
    });
    let mut root = Object::new("Query").field(sdl.description("This schema, as SDL."));
    for (table, name) in types.tables.values().zip(lists) {
        let (listing, stored) = (table.listing.clone(), table.listing.table.clone());
        let list = field(name, TypeRef::named_nn(&table.page_name), move |call| {
            Ok(Some(FieldValue::owned_any(listing.page(call)?)))
        });
        let list =
            table.listing.with_arguments(list).argument(optional(("cursor", TypeRef::STRING)));
        root = root.field(renamed(list, name, &stored));
        let by_id = field(
            &names.claim(&format!("{name}_by_id")),
            TypeRef::named(&table.name),
            move |call| {
                let (source, id) = (Sources::get(call, &stored)?, call.args.try_get(ID)?.i64()?);
                Ok(u64::try_from(id).ok().and_then(|id| source.by_id(id)).map(Row::into_value))
            },
        );
        root = root.field(by_id.argument(InputValue::new(ID, TypeRef::named_nn(TypeRef::INT))));
        types.all.push(page_type(&table.page_name, &table.name, table.listing.clone()).into());
    }
    // These claim their names last, so that they change no other field's or type's.
    let shared = aggregates::Names::claim(&mut types.names);
    for (table, name) in types.tables.values().zip(lists) {
        let name = names.claim(&format!("{name}_aggregate"));
        let measure_type = types.names.claim(&format!("{}Measure", table.name));
        let (aggregate, measure) =
            aggregates::of_table(&name, &measure_type, &shared, table.listing.clone());
        root = root.field(aggregate);
        types.all.push(measure);
    }
    if !lists.is_empty() {
        types.scalar("JSON");
        types.all.extend(aggregates::shared_types(&shared));
    }
    root
}

fn page_type(name: &str, record_type: &str, listing: Arc<Listing>) -> Object {
    fn page<'a>(call: &ResolverContext<'a>) -> Result<&'a Page> {
        call.parent_value.try_downcast_ref()
    }
    Object::new(name)
        .field(field("records", TypeRef::named_nn_list_nn(record_type), |call| {
            Ok(Some(page(call)?.source.list(&page(call)?.selection.rows)))
        }))
        .field(field("total", TypeRef::named_nn(TypeRef::INT), |call| {
            Ok(output(page(call)?.selection.total))
        }))
        .field(field("cursor", TypeRef::named(TypeRef::STRING), |call| {
            Ok(page(call)?.selection.cursor.as_deref().and_then(output))
        }))
        .field(
            field("readings", TypeRef::named("JSON"), move |call| {
                Ok(output(listing.readings(page(call)?)?))
            })
            .description("How each field that was sorted by or tested was read."),
        )
        .field(
            field("changes_cursor", TypeRef::named_nn(TypeRef::STRING), |call| {
                Ok(output(page(call)?.source.cursor.to_string()))
            })
            .description(
                "Subscribe from here to hear of every change that this page does not show.",
            ),
        )
}
