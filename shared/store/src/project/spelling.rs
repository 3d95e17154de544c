//! The other spellings by which an app reached a key or a table on its earlier backend, and still does.

use std::collections::BTreeSet;

use datablock_model::unpadded;

use super::state::{Origin, ProjectState};

impl ProjectState {
    /// Other names under which a key or table may be stored, the likeliest first.
    pub(crate) fn other_spellings(&self, name: &str) -> Vec<String> {
        let mut spellings = match self.origin {
            // It could not hold `$#[]/`, and until June 2020 it could not hold `.` either.
            Some(Origin::Firebase) => {
                let escaped = name.replace(['$', '#', '[', ']', '/'], "-");
                // The migration read every `%2E` as a full stop, including those that the app wrote itself.
                vec![escaped.replace("%2E", "."), escaped.replace('.', "-").replace("%2E", ".")]
            }
            Some(Origin::Mysql) => {
                let pad = |spaces: &usize| unpadded(name).to_owned() + &" ".repeat(*spaces);
                [0].iter().chain(&self.paddings).map(pad).collect()
            }
            Some(Origin::Firestore) | None => Vec::new(),
        };
        spellings.dedup();
        spellings.retain(|spelling| spelling != name);
        spellings
    }

    /// Whether `name` would reach something that is, or is about to be, stored as `stored`.
    pub(crate) fn is_spelling_of(&self, name: &str, stored: &str) -> bool {
        match self.ignores_padding() {
            true => unpadded(name) == unpadded(stored),
            false => self.other_spellings(name).iter().any(|it| it == stored),
        }
    }

    /// Firebase's escapes are a thing of the past, so only what was migrated answers to them.
    pub(crate) fn has_other_spellings(&self, made_here: bool) -> bool {
        !made_here || self.ignores_padding()
    }

    /// MySQL compares names without their trailing spaces.
    pub(crate) fn ignores_padding(&self) -> bool {
        self.origin == Some(Origin::Mysql)
    }

    /// The name that a new key gets. Each padding costs a read whenever a name is not found, and
    /// visitors could add hundreds through keys.
    pub(crate) fn new_key<'a>(&self, key: &'a str) -> &'a str {
        if self.ignores_padding() { unpadded(key) } else { key }
    }

    /// Its paddings, once it has these names too.
    pub(crate) fn paddings_with<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> BTreeSet<usize> {
        let paddings = names.into_iter().map(|name| name.len() - unpadded(name).len());
        let new = paddings.filter(|spaces| *spaces > 0 && self.ignores_padding());
        self.paddings.iter().copied().chain(new).collect()
    }
}
