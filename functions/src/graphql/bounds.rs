//! Limits on a query: on its text before it runs, and on its result and time while it does.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use async_graphql::extensions::{
    Extension, ExtensionContext, ExtensionFactory, NextResolve, ResolveInfo,
};
use async_graphql::parser::types::{ExecutableDocument, Selection, SelectionSet};
use async_graphql::{QueryPathSegment, ServerError, ServerResult, Value, async_trait, parser};
use datablock_model::limits::{
    GRAPHQL_TIMEOUT, MAX_GRAPHQL_BRACKETS, MAX_GRAPHQL_BYTES, MAX_GRAPHQL_DEPTH,
    MAX_GRAPHQL_FIELDS, MAX_GRAPHQL_RESULT_BYTES,
};
use datablock_model::{Deadline, quoted};

/// Parses a query, unless it is past a limit. The library's own checks come too late for these:
/// its parser recurses, and its validation expands every fragment.
pub(super) fn parse(query: &str, variables: &str) -> ServerResult<ExecutableDocument> {
    if query.len() + variables.len() > MAX_GRAPHQL_BYTES {
        return Err(refuse(format!("A query and its variables may be {MAX_GRAPHQL_BYTES} bytes.")));
    }
    check_brackets(query)?;
    let document = parser::parse_query(query).map_err(|error| match error {
        // The parser's own message lists the names of its grammar's rules.
        parser::Error::Syntax { start, .. } => {
            let line = query.lines().nth(start.line.saturating_sub(1)).unwrap_or_default();
            let rest: String = line.chars().skip(start.column.saturating_sub(1)).collect();
            let place = if rest.is_empty() { "its end".to_owned() } else { quoted(&rest) };
            let message = format!(
                "The query is not valid GraphQL: line {} goes wrong at {place}.",
                start.line
            );
            ServerError::new(message, Some(start))
        }
        other => other.into(),
    })?;
    let operations = document.operations.iter().map(|(_, operation)| &operation.node.selection_set);
    let mut pending: Vec<(&SelectionSet, usize)> = operations.map(|set| (&set.node, 1)).collect();
    let (mut selections, mut used) = (0, HashSet::new());
    while let Some((set, depth)) = pending.pop() {
        for selection in &set.items {
            selections += 1;
            if depth > MAX_GRAPHQL_DEPTH {
                return Err(refuse(format!("A query may be {MAX_GRAPHQL_DEPTH} fields deep.")));
            }
            if selections > MAX_GRAPHQL_FIELDS {
                return Err(refuse(format!(
                    "A query may select {MAX_GRAPHQL_FIELDS} fields, counting a fragment each time it is used."
                )));
            }
            pending.extend(match &selection.node {
                Selection::Field(field) => Some((&field.node.selection_set.node, depth + 1)),
                Selection::InlineFragment(inline) => Some((&inline.node.selection_set.node, depth)),
                Selection::FragmentSpread(spread) => {
                    used.insert(&spread.node.fragment_name.node);
                    (document.fragments.get(&spread.node.fragment_name.node))
                        .map(|fragment| (&fragment.node.selection_set.node, depth))
                }
            });
        }
    }
    // An unused one would reach validation uncounted.
    if let Some(name) = document.fragments.keys().find(|name| !used.contains(name)) {
        return Err(refuse(format!("The fragment {name} is never used.")));
    }
    Ok(document)
}

fn check_brackets(query: &str) -> ServerResult<()> {
    let (mut rest, mut depth) = (query.as_bytes(), 0_usize);
    while let [first, after @ ..] = rest {
        match first {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_GRAPHQL_BRACKETS {
            return Err(refuse(format!(
                "A query's brackets may be nested {MAX_GRAPHQL_BRACKETS} deep."
            )));
        }
        rest = match rest {
            [b'#', ..] => {
                &rest[rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len())..]
            }
            [b'"', b'"', b'"', text @ ..] => past_string(text, br#"""""#, &[br#"\""""#])?,
            [b'"', text @ ..] => past_string(text, b"\"", &[br#"\""#, br"\\"])?,
            _ => after,
        };
    }
    Ok(())
}

fn past_string<'a>(mut text: &'a [u8], end: &[u8], escapes: &[&[u8]]) -> ServerResult<&'a [u8]> {
    while let [_, after @ ..] = text {
        if let Some(rest) = text.strip_prefix(end) {
            return Ok(rest);
        }
        text = escapes.iter().find_map(|escape| text.strip_prefix(*escape)).unwrap_or(after);
    }
    Err(refuse("A string in the query is not closed."))
}

fn refuse(message: impl Into<String>) -> ServerError {
    ServerError::new(message, None)
}

/// What one query has used. It sees every field, those of introspection too.
#[derive(Clone)]
pub(super) struct Budget {
    pub deadline: Deadline,
    used: Arc<Used>,
}

#[derive(Default)]
struct Used {
    was_started: AtomicBool,
    bytes: AtomicUsize,
    overrun: OnceLock<String>,
}

impl Budget {
    pub(super) fn starting_now(request: Deadline) -> Self {
        Self { deadline: request.within(GRAPHQL_TIMEOUT), used: Arc::default() }
    }

    pub(super) fn was_started(&self) -> bool {
        self.used.was_started.load(Ordering::Relaxed)
    }

    pub(super) fn overrun(&self) -> Option<ServerError> {
        self.used.overrun.get().map(refuse)
    }

    fn spend(&self, bytes: usize) -> ServerResult<()> {
        let used = &self.used;
        used.was_started.store(true, Ordering::Relaxed);
        if used.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_GRAPHQL_RESULT_BYTES {
            used.overrun.get_or_init(|| {
                format!(
                    "A result may be {MAX_GRAPHQL_RESULT_BYTES} bytes. Ask for fewer records at a time."
                )
            });
        }
        if self.deadline.check().is_err() {
            used.overrun.get_or_init(|| {
                format!("A query may run for {GRAPHQL_TIMEOUT:?}. Ask for fewer records at a time.")
            });
        }
        self.overrun().map_or(Ok(()), Err)
    }
}

/// Holds each request to the [`Budget`] in its data, so that a schema can serve many.
pub(super) struct Bounds;

impl ExtensionFactory for Bounds {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Self)
    }
}

#[async_trait::async_trait]
impl Extension for Bounds {
    async fn resolve(
        &self,
        context: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let is_leaf = info.field.selection_set.node.items.is_empty();
        let is_item = matches!(info.path_node.segment, QueryPathSegment::Index(_));
        let budget = context.data_unchecked::<Budget>();
        budget.spend(0)?;
        let value =
            next.run(context, info).await.or_else(|error| budget.spend(0).and(Err(error)))?;
        budget.spend(match &value {
            // What is under any other field has been counted already.
            Some(value) if is_leaf && !is_item => bytes(value),
            Some(Value::Object(fields)) if !is_leaf => {
                fields.keys().map(|name| label_bytes(name)).sum()
            }
            _ => 1,
        })?;
        Ok(value)
    }
}

/// About the length of its JSON.
fn bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::List(items) => items.iter().map(|item| 1 + bytes(item)).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| label_bytes(name) + bytes(value)).sum()
        }
        _ => 4,
    }
}

fn label_bytes(name: &str) -> usize {
    name.len() + r#""":,"#.len()
}
