//! Column names, from and to a header's cells.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::cell;

/// Each position's column name. A blank header with no data under it has none.
pub(super) fn names(
    cells: &csv::StringRecord,
    has_data: impl Fn(usize) -> bool,
) -> Vec<Option<String>> {
    // App Lab keeps the trailing spaces of a lone header, which are no padding beside a separator.
    let trim = if cells.len() == 1 { str::trim_start } else { str::trim };
    let given: Vec<Option<String>> = cells.iter().map(trim).map(name).collect();
    let reserved: HashSet<String> = given.iter().flatten().cloned().collect();
    let mut uses: HashMap<String, usize> = HashMap::new();
    let mut distinct = |name: String, is_given: bool| {
        let count = uses.entry(name.clone()).or_default();
        loop {
            *count += 1;
            let candidate = if *count == 1 { name.clone() } else { format!("{name}_{count}") };
            if (is_given && *count == 1) || !reserved.contains(&candidate) {
                return candidate;
            }
        }
    };
    let mut unnamed = Vec::new();
    let mut names = Vec::with_capacity(given.len());
    for (position, name) in given.into_iter().enumerate() {
        if name.is_none() && has_data(position) {
            unnamed.push(position);
        }
        names.push(name.map(|name| distinct(name, true)));
    }
    // These come last, so that a made-up name never takes a given one.
    for position in unnamed {
        names[position] = Some(distinct(format!("column{}", position + 1), false));
    }
    names
}

/// The text to write for a column's name.
pub(super) fn protect(name: &str) -> Cow<'_, str> {
    if needs_escape(name) { cell::escape(name).into() } else { name.into() }
}

/// A header is never cast, except to undo what [`protect`] did.
fn name(text: &str) -> Option<String> {
    unescaped(text).or_else(|| (!text.is_empty()).then(|| text.to_owned()))
}

fn unescaped(text: &str) -> Option<String> {
    cell::string_literal(text).filter(|name| needs_escape(name))
}

fn needs_escape(name: &str) -> bool {
    name.is_empty() || name.trim() != name || cell::is_unsafe(name) || unescaped(name).is_some()
}
