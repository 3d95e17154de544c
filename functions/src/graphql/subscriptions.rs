//! The fields of `Subscription`. No stream stays open: an operation is run anew for each delivery, on
//! the changes that are in its data.

use std::sync::{Arc, Mutex, PoisonError};

use async_graphql::dynamic::{
    Enum, FieldValue, Object, ResolverContext, Subscription, SubscriptionField,
    SubscriptionFieldFuture, TypeRef,
};
use async_graphql::{Name, Result, Value};
use datablock_store::changes::{Cursor, Event, EventKind};
use futures::stream;

use super::fields::{field, optional, output};
use super::names::Names;
use super::objects::Types;
use super::source::Row;

/// One event of a subscription.
#[derive(Clone)]
pub(crate) struct Change {
    /// Nothing if the subscriber must read the table again.
    pub event: Option<Event>,
    /// Where to subscribe from, once this has been handled.
    pub cursor: Cursor,
}

/// The changes to run an operation on, and what its fields turn out to subscribe to.
pub(super) struct Run {
    pub changes: Vec<Change>,
    /// Each table, and the cursor that was given.
    pub topics: Mutex<Vec<(String, Option<String>)>>,
}

/// `lists` name the tables' fields of `Query`, in order.
pub(super) fn root(types: &mut Types, lists: &[String]) -> Subscription {
    let (kind, mut names) = (types.names.claim("ChangeType"), Names::default());
    types.all.push(Enum::new(&kind).items(["create", "update", "delete", "reset"]).into());
    let mut root = Subscription::new("Subscription");
    for ((table, own), list) in types.tables.iter().zip(lists) {
        let (name, table) = (types.names.claim(&format!("{}Change", own.name)), table.clone());
        types.all.push(change_type(&name, &kind, &own.name).into());
        let changes = SubscriptionField::new(
            names.claim(&format!("{list}_changes")),
            TypeRef::named_nn(name),
            move |call| {
                let changes = start(&call, &table);
                SubscriptionFieldFuture::new(async move {
                    Ok(stream::iter(changes?.into_iter().map(|it| Ok(FieldValue::owned_any(it)))))
                })
            },
        );
        let cursor = optional(("cursor", TypeRef::STRING));
        root = root.field(
            changes.argument(cursor.description("Without it, the subscription starts from now.")),
        );
    }
    root
}

fn start(call: &ResolverContext, table: &str) -> Result<Vec<Change>> {
    let (run, cursor) =
        (call.data::<Arc<Run>>()?, call.args.get("cursor").filter(|it| !it.is_null()));
    let cursor = cursor.map(|it| it.string().map(str::to_owned)).transpose()?;
    run.topics.lock().unwrap_or_else(PoisonError::into_inner).push((table.to_owned(), cursor));
    Ok(run.changes.clone())
}

fn change_type(name: &str, kind_type: &str, record_type: &str) -> Object {
    fn change<'a>(call: &ResolverContext<'a>) -> Result<&'a Change> {
        call.parent_value.try_downcast_ref()
    }
    let kind = field("type", TypeRef::named_nn(kind_type), |call| {
        Ok(output(Value::Enum(Name::new(
            match change(call)?.event.as_ref().map(|event| event.kind) {
                Some(EventKind::Create) => "create",
                Some(EventKind::Update) => "update",
                Some(EventKind::Delete) => "delete",
                None => "reset",
            },
        ))))
    });
    let record = field("record", TypeRef::named(record_type), |call| {
        Ok(change(call)?
            .event
            .as_ref()
            .map(|event| Row::alone(event.id, &event.record).into_value()))
    });
    let cursor = field("cursor", TypeRef::named_nn(TypeRef::STRING), |call| {
        Ok(output(change(call)?.cursor.to_string()))
    });
    Object::new(name)
        .field(kind.description("After reset, read the table again."))
        .field(record.description("As it is now. A deleted record has only its id."))
        .field(cursor.description("Subscribe from here to miss nothing after this event."))
}
