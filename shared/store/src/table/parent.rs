//! The Parent item, which links a generation to the one that it was made from.

use datablock_dynamo::Item;
use datablock_model::time::Millis;
use datablock_model::{ColumnType, Conversion, Generation, Result};
use serde::{Deserialize, Serialize};

use super::head::Head;
use super::view::TableView;
use crate::schema::{index, key, range};
use crate::store::Store;

/// Only a generation whose ids mean the same records as its parent's has one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parent {
    /// The parent's last head, pinned.
    pub head: Head,
    /// When the parent was replaced. None of its writes is later.
    pub at: Millis,
    pub step: Step,
}

/// How a generation differs from its parent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Rename(Rename),
    Coerce(String, ColumnType, #[serde(default)] Conversion),
    Delete(String),
    /// No column was renamed or converted.
    Records,
    /// An earlier step was taken back.
    Undo {
        renamed: Option<Rename>,
        revived: Option<Revived>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rename {
    pub from: String,
    pub to: String,
}

/// Deleted columns that an undo brought back, and the table that still held them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revived {
    /// From the names that they have there.
    pub columns: Vec<Rename>,
    pub source: Box<Head>,
}

impl Parent {
    pub(crate) fn new(table: &TableView, step: Step) -> Self {
        let head = table.pinned_head();
        Self { at: table.store.now().max(head.changed_at()), head, step }
    }

    pub(crate) async fn of(store: &Store, child: Generation) -> Result<Option<Parent>> {
        store.db.query(range::parents(child)).await?.pop().map(Item::parse).transpose()
    }

    /// The generations that led to this one and were replaced at `since` or later, newest first.
    pub(crate) async fn ancestors(
        store: &Store,
        of: Generation,
        since: Millis,
    ) -> Result<Vec<Parent>> {
        let (mut ancestors, mut child) = (Vec::new(), of);
        while let Some(parent) = Self::of(store, child).await?.filter(|parent| parent.at >= since) {
            child = parent.head.generation;
            ancestors.push(parent);
        }
        Ok(ancestors)
    }

    /// The parent may be written to while its child is staged. Each of its revisions has a key of
    /// its own, so that a put which arrives late cannot hide a newer one.
    pub(crate) fn to_item(&self, child: Generation) -> Result<Item> {
        Ok(index::item(key::parent(child, self.head.revision), self)?
            .in_newest_format(self.head.folds.have_begun()))
    }
}

impl Step {
    pub fn rename(&self) -> Option<&Rename> {
        match self {
            Self::Rename(rename) => Some(rename),
            Self::Undo { renamed, .. } => renamed.as_ref(),
            Self::Coerce(..) | Self::Delete(_) | Self::Records => None,
        }
    }
}

impl Rename {
    /// What a column is called afterwards. One whose name was taken over is gone.
    pub fn follow<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        if name == self.from { Some(&self.to) } else { (name != self.to).then_some(name) }
    }
}
