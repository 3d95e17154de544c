//! One request, as the model and the workload see it.

use serde_json::{Map, Value};

/// Tells an action from the others of its test.
pub(crate) type Tag = usize;

/// A reply, or the type of a refusal.
pub(crate) type Verdict<T = Value> = Result<T, &'static str>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Action {
    pub route: &'static str,
    pub params: Value,
    /// For `undo`, the action that made the point.
    pub undoes: Option<Tag>,
}

impl Action {
    pub(crate) fn new(route: &'static str, params: Value) -> Self {
        Self { route, params, undoes: None }
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.params[name].as_str().unwrap_or_default()
    }

    /// None, unless it is a batch.
    pub(crate) fn writes(&self) -> &[Value] {
        self.params["writes"].as_array().map_or(&[], Vec::as_slice)
    }

    pub(super) fn object(&self, name: &str) -> &Map<String, Value> {
        self.params[name].as_object().unwrap()
    }
}
