//! A request, and the one operation of it that is to run.

use std::collections::{HashMap, HashSet};

use async_graphql::parser::types::{
    DocumentOperations, ExecutableDocument, Field, OperationDefinition, OperationType, Selection,
    SelectionSet,
};
use async_graphql::{Name, Positioned, ServerError, ServerResult, Variables};
use async_graphql_value::Value as Written;
use datablock_model::json::Mistake;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::bounds;
use super::mentions::Mentions;

pub(super) type JsonObject = serde_json::Map<String, serde_json::Value>;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Request {
    pub(super) query: String,
    #[schemars(with = "Option<JsonObject>")]
    variables: Option<Box<RawValue>>,
    /// Which of the query's operations to run, if it has several.
    #[serde(rename = "operationName")]
    operation_name: Option<String>,
    /// Not used, but GraphQL clients send it.
    #[serde(rename = "extensions", skip_serializing)]
    #[schemars(with = "Option<JsonObject>")]
    _extensions: Option<serde::de::IgnoredAny>,
}

pub(super) struct Operation {
    pub kind: OperationType,
    pub mentions: Mentions,
    document: ExecutableDocument,
    variables: Variables,
}

impl Request {
    pub(crate) fn is_mutation(&self) -> bool {
        self.operation().is_ok_and(|operation| operation.kind == OperationType::Mutation)
    }

    pub(crate) fn is_subscription(&self) -> bool {
        self.operation().is_ok_and(|operation| operation.kind == OperationType::Subscription)
    }

    pub(super) fn operation(&self) -> ServerResult<Operation> {
        let variables = self.variables.as_deref().map_or("{}", RawValue::get);
        let ExecutableDocument { operations, mut fragments } =
            bounds::parse(&self.query, variables)?;
        let mut variables: Variables = serde_json::from_str(variables).map_err(|cause| {
            let mistake = Mistake::in_json::<JsonObject>(variables, &cause);
            ServerError::new(mistake.about("the parameter variables"), None)
        })?;
        let mut operation = self.choose(&operations)?.clone();
        let unset = take_unset(&mut operation.node, &mut variables)?;
        let (mut mentions, mut used) = (Mentions::of_variables(&variables), HashMap::new());
        let mut fragments_due = Vec::new();
        visit(
            &mut operation.node.selection_set.node,
            true,
            &unset,
            &mut mentions,
            &mut fragments_due,
        );
        while let Some((name, is_root)) = fragments_due.pop() {
            let Some(mut fragment) = fragments.remove(&name) else { continue };
            mentions.add_type(&fragment.node.type_condition.node.on.node);
            visit(
                &mut fragment.node.selection_set.node,
                is_root,
                &unset,
                &mut mentions,
                &mut fragments_due,
            );
            used.insert(name, fragment);
        }
        let kind = operation.node.ty;
        let document = ExecutableDocument {
            operations: DocumentOperations::Single(operation),
            fragments: used,
        };
        Ok(Operation { kind, mentions, document, variables })
    }

    fn choose<'a>(
        &self,
        all: &'a DocumentOperations,
    ) -> ServerResult<&'a Positioned<OperationDefinition>> {
        let wanted = self.operation_name.as_deref().filter(|name| !name.is_empty());
        let is_wanted =
            |name: Option<&Name>| wanted.is_none_or(|wanted| name.is_some_and(|it| it == wanted));
        match Vec::from_iter(all.iter().filter(|(name, _)| is_wanted(*name)))[..] {
            [(_, operation)] => Ok(operation),
            [] => {
                Err(ServerError::new("The query has no operation with that operationName.", None))
            }
            _ => {
                Err(ServerError::new("The query has several operations. Give operationName.", None))
            }
        }
    }
}

impl Operation {
    pub(super) fn request(&self) -> async_graphql::Request {
        let mut request = async_graphql::Request::new("").variables(self.variables.clone());
        request.set_parsed_query(self.document.clone());
        request
    }
}

/// Gives the variables that have no value, and takes their definitions away. The others all get a
/// value, since the library ignores a default in `@include` and `@skip`.
fn take_unset(
    operation: &mut OperationDefinition,
    variables: &mut Variables,
) -> ServerResult<HashSet<Name>> {
    let mut unset = HashSet::new();
    for declared in operation.variable_definitions.iter().map(|it| &it.node) {
        let name = &declared.name.node;
        match &declared.default_value {
            _ if variables.contains_key(name) => {}
            Some(default) => _ = variables.insert(name.clone(), default.node.clone()),
            None if declared.var_type.node.nullable => _ = unset.insert(name.clone()),
            None => {
                let message = format!("The variable ${name} is required.");
                return Err(ServerError::new(message, Some(declared.name.pos)));
            }
        }
    }
    operation.variable_definitions.retain(|declared| !unset.contains(&declared.node.name.node));
    Ok(unset)
}

/// Notes what a selection names, and leaves out whatever is given an unset variable. The library would
/// fail on one, or make it a null, which would then be written or tested for.
fn visit(
    set: &mut SelectionSet,
    is_root: bool,
    unset: &HashSet<Name>,
    mentions: &mut Mentions,
    fragments_due: &mut Vec<(Name, bool)>,
) {
    for selection in &mut set.items {
        match &mut selection.node {
            Selection::Field(field) => {
                let Field { name, arguments, selection_set, .. } = &mut field.node;
                mentions.add_field(&name.node, is_root);
                arguments.retain_mut(|(_, value)| keep(&mut value.node, unset, mentions));
                mentions.searches |= arguments.iter().any(|(name, _)| name.node == "search");
                visit(&mut selection_set.node, false, unset, mentions, fragments_due);
            }
            Selection::InlineFragment(inline) => {
                inline
                    .node
                    .type_condition
                    .iter()
                    .for_each(|it| mentions.add_type(&it.node.on.node));
                visit(&mut inline.node.selection_set.node, is_root, unset, mentions, fragments_due);
            }
            Selection::FragmentSpread(spread) => {
                fragments_due.push((spread.node.fragment_name.node.clone(), is_root));
            }
        }
    }
}

fn keep(value: &mut Written, unset: &HashSet<Name>, mentions: &mut Mentions) -> bool {
    match value {
        Written::Variable(name) => return !unset.contains(name),
        Written::Enum(name) => mentions.add_word(name),
        Written::String(text) => mentions.add_word(text),
        Written::Object(fields) => fields.retain(|name, value| {
            mentions.add_word(name);
            keep(value, unset, mentions)
        }),
        Written::List(items) => {
            for item in items {
                if !keep(item, unset, mentions) {
                    *item = Written::Null;
                }
            }
        }
        _ => {}
    }
    true
}
