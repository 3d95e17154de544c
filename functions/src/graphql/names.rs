//! The one rule that turns a table's, column's or key's name into one that GraphQL allows.

use std::collections::{HashMap, HashSet};

const MAX_NAME_CHARS: usize = 64;

/// The names taken in one scope: a type's fields, or a schema's types.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    /// The last number that was put after each name.
    numbers: HashMap<String, usize>,
}

impl Names {
    pub(super) fn without(reserved: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { taken: reserved.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let legal = legal(wanted);
        let mut name = legal.clone();
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(legal.clone()).or_insert(1);
            *number += 1;
            name = format!("{}_{number}", legal.trim_end_matches('_'));
        }
        name
    }

    /// A name that is legal as it stands keeps it, whatever comes before it.
    pub(super) fn claim_all(
        &mut self,
        wanted: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Vec<String> {
        let wanted: Vec<_> = wanted.into_iter().collect();
        let keeps = |name: &str| legal(name) == name && self.taken.insert(name.to_owned());
        let kept: Vec<bool> = wanted.iter().map(AsRef::as_ref).map(keeps).collect();
        let claim = |(name, is_kept): (&str, bool)| {
            if is_kept { name.to_owned() } else { self.claim(name) }
        };
        wanted.iter().map(AsRef::as_ref).zip(kept).map(claim).collect()
    }
}

pub(super) fn legal(wanted: &str) -> String {
    let replace = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let name: String = wanted.chars().take(MAX_NAME_CHARS).map(replace).collect();
    match name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        true => name,
        // Two underscores would make it one of GraphQL's own.
        false => format!("_{}", name.trim_start_matches('_')),
    }
}
