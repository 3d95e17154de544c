//! Fields whose resolvers need not wait, and their arguments.

use async_graphql::dynamic::{
    Field, FieldFuture, FieldValue, InputValue, ResolverContext, TypeRef,
};
use async_graphql::{Result, Value};
use datablock_model::json;

/// A field that is answered from memory.
pub(super) fn field(
    name: &str,
    type_ref: TypeRef,
    resolve: impl Fn(&ResolverContext) -> Result<Option<FieldValue<'static>>> + Send + Sync + 'static,
) -> Field {
    Field::new(name, type_ref, move |call| match resolve(&call) {
        Ok(value) => FieldFuture::Value(value),
        Err(error) => FieldFuture::new(async { Err::<Option<FieldValue>, _>(error) }),
    })
}

pub(super) fn output(value: impl Into<Value>) -> Option<FieldValue<'static>> {
    Some(value.into()).filter(|value| *value != Value::Null).map(FieldValue::value)
}

/// Says what a field is really called. As JSON, no name can end the description in SDL.
pub(super) fn renamed(field: Field, name: &str, original: &str) -> Field {
    if name == original {
        field
    } else {
        field.description(format!("Stored as {}.", json::string(original)))
    }
}

pub(super) fn optional((name, type_name): (&str, impl Into<String>)) -> InputValue {
    InputValue::new(name, TypeRef::named(type_name))
}

/// An argument that is null counts as left out.
pub(super) fn argument<'a>(call: &'a ResolverContext, name: &str) -> Option<&'a Value> {
    call.args.get(name).map(|given| given.as_value()).filter(|value| **value != Value::Null)
}

/// GraphQL lets one value stand for a list of it.
pub(super) fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::List(items) => items,
        one => std::slice::from_ref(one),
    }
}
