//! Refusing a parameter that a route does not take. Serde cannot, where one struct is flattened into
//! another, so the names come from the route's schema.

use datablock_model::{Kind, Result, json, quoted};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::IgnoredAny;

/// What jQuery and others add to a query to get past caches.
const CACHE_BUSTER: &str = "_";

pub(super) struct ParamNames(Vec<String>);

impl ParamNames {
    pub(super) fn of<P: JsonSchema>() -> Self {
        Self(json::field_names(P::json_schema(&mut Default::default()).as_value()))
    }

    pub(super) fn check_query(&self, query: &str) -> Result<()> {
        let names = form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
        names.filter(|name| name != CACHE_BUSTER).try_for_each(|name| self.check(&name))
    }

    /// A body that is no JSON object passes, since parsing it gives the better message.
    pub(super) fn check_body(&self, body: &str, query: &str) -> Result<()> {
        if let Some((name, _)) =
            form_urlencoded::parse(query.as_bytes()).find(|(name, _)| self.has(name))
        {
            let message =
                format!("The parameter {} belongs in the body, not in the query.", quoted(&name));
            return Err(Kind::BadRequest.because(message));
        }
        let fields: IndexMap<String, IgnoredAny> = serde_json::from_str(body).unwrap_or_default();
        fields.keys().try_for_each(|name| self.check(name))
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|known| known == name)
    }

    fn check(&self, name: &str) -> Result<()> {
        if self.has(name) {
            return Ok(());
        }
        let known = if self.0.is_empty() { "none".to_owned() } else { self.0.join(", ") };
        Err(Kind::BadRequest
            .because(format!("This action has no parameter {}. It takes {known}.", quoted(name))))
    }
}
