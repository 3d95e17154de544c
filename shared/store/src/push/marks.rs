//! The marks that make the stream tell of an item, and what its records then hint at.

use std::collections::BTreeSet;

use datablock_dynamo::{Key, Write};
use datablock_model::{ChannelDigest, NameDigest, Result};
use futures::future::try_join_all;

use crate::store::Store;

/// The stream's filter passes a record whose new or old image has this attribute.
pub const MARK: &str = "watched";
/// It also passes one whose new image has this. An overwritten key gets it, or loses it, with each write.
pub const KEY_MARK: &str = "watched_key";

/// Which of a project's items the stream has told of.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hint {
    pub(super) tables: BTreeSet<NameDigest>,
    pub(super) project: bool,
    pub(super) keys: bool,
}

impl Hint {
    /// For a write that may have changed anything.
    pub fn anything() -> Self {
        Self { tables: BTreeSet::new(), project: true, keys: true }
    }

    /// Takes in the sort key of a stream record.
    pub fn add(&mut self, sort_key: &str) {
        let key = Key { partition: String::new(), sort: sort_key.to_owned() };
        match key.kind() {
            "table" => self.tables.extend(key.suffix().parse::<NameDigest>()),
            // Adding or removing a key changes the project's count.
            "project" => (self.project, self.keys) = (true, true),
            "key" => self.keys = true,
            _ => {}
        }
    }
}

/// Marks some items, and unmarks others. Says whether any was marked, which an absent one is not.
pub(super) async fn set(
    store: &Store,
    project: ChannelDigest,
    mark: Vec<Key>,
    unmark: Vec<Key>,
) -> Result<bool> {
    let marks = mark.len();
    let mark = mark.into_iter().map(|key| {
        Write::update(key, format!("SET #{MARK} = :project"))
            .with(":project", project)
            .only_if_present()
    });
    let unmark = unmark.into_iter().map(|key| {
        Write::update(key, format!("REMOVE #{MARK}")).only_if(format!("attribute_exists(#{MARK})"))
    });
    let writes = Vec::from_iter(mark.chain(unmark).map(|write| store.db.write(write.repeatable())));
    Ok(try_join_all(writes).await?[..marks].contains(&true))
}
