//! The names in an operation, which decide what must be read for it.
//!
//! They are matched to tables and columns before any type is known. A match too many costs a read,
//! and changes no answer.

use std::collections::BTreeSet;

use async_graphql::{Value, Variables};

use super::names::legal;

/// A name is cut to 64 characters, with whatever was put before or after it.
const UNCUT_CHARS: usize = 54;
/// What the schema puts after a name and an underscore, besides a number.
const SUFFIXES: [&str; 4] = ["by_", "aggregate", "changes", "record"];
const PREFIXES: [&str; 3] = ["create_", "update_", "delete_"];
pub(super) const SDL: &str = "_sdl";

#[derive(Default)]
pub(super) struct Mentions {
    /// The operation's own fields, without a mutation's verb.
    pub roots: Words,
    /// The fields that are selected under those.
    pub selected: Words,
    /// Those, and every name in an argument.
    pub nested: Words,
    /// The types that fragments are on.
    pub types: Words,
    pub is_introspection: bool,
    /// Whether the names of types can change its answer.
    pub sees_types: bool,
    /// Whether it searches, and so reads every column.
    pub searches: bool,
}

#[derive(Default)]
pub(super) struct Words(BTreeSet<String>);

impl Mentions {
    pub(super) fn of_variables(variables: &Variables) -> Self {
        let (mut mentions, mut due) = (Self::default(), Vec::from_iter(variables.values()));
        while let Some(value) = due.pop() {
            match value {
                Value::String(text) => mentions.add_word(text),
                Value::List(items) => due.extend(items),
                Value::Object(fields) => {
                    fields.keys().for_each(|name| mentions.add_word(name));
                    due.extend(fields.values());
                }
                _ => {}
            }
        }
        mentions
    }

    pub(super) fn add_field(&mut self, name: &str, is_root: bool) {
        self.sees_types |= name == "__typename";
        if is_root {
            self.is_introspection |= ["__schema", "__type", SDL].contains(&name);
            let table = PREFIXES.iter().filter_map(|verb| name.strip_prefix(verb));
            self.roots.0.extend(table.chain([name]).map(str::to_owned));
        } else {
            self.selected.0.insert(name.to_owned());
            self.add_word(name);
        }
    }

    pub(super) fn add_type(&mut self, name: &str) {
        self.sees_types = true;
        self.types.0.insert(name.to_owned());
    }

    pub(super) fn add_word(&mut self, word: &str) {
        self.nested.0.insert(word.to_owned());
    }
}

impl Words {
    /// Whether any may be a field that was made from this table's or column's name.
    pub(super) fn name(&self, stored: &str) -> bool {
        let legal = legal(stored);
        let stem = legal.trim_end_matches('_');
        let stem = &stem[..stem.len().min(UNCUT_CHARS)];
        let is_made = |rest: &str| {
            let suffix = rest.trim_start_matches('_');
            let is_known = suffix.starts_with(|it: char| it.is_ascii_digit())
                || SUFFIXES.iter().any(|known| suffix.starts_with(known));
            stem.len() == UNCUT_CHARS || suffix.is_empty() || (rest.starts_with('_') && is_known)
        };
        self.0.range(stem.to_owned()..).map_while(|word| word.strip_prefix(stem)).any(is_made)
    }
}
