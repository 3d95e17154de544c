//! Which channels a run takes.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use datablock_files::text;
use datablock_model::{Channel, quoted};

use super::export::LIBRARY;
use crate::app_lab::Shard;
use crate::input::cannot_read;

#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Without a list, every channel of the backup is taken.
    pub listed: Option<BTreeSet<String>>,
    pub shard: Shard,
}

impl Selection {
    /// Reads a channel id from each line that is not blank.
    pub fn read_list(path: &Path) -> Result<BTreeSet<String>> {
        let read = || {
            let file = std::fs::read(path)?;
            let text = text::decode(&file)?;
            let lines = (1..).zip(text.lines().map(str::trim));
            let ids = lines.filter(|(_, id)| !id.is_empty()).map(|(line, id)| {
                id.parse::<Channel>().with_context(|| format!("line {line} is {}", quoted(id)))?;
                Ok(id.to_owned())
            });
            let ids = ids.collect::<Result<BTreeSet<_>>>()?;
            ensure!(!ids.is_empty(), "it lists no channel");
            Ok(ids)
        };
        read().with_context(|| cannot_read(path))
    }

    pub fn includes(&self, id: &str) -> bool {
        id != LIBRARY
            && self.listed.as_ref().is_none_or(|listed| listed.contains(id))
            && self.shard.includes(id)
    }

    /// Whether it is on the list, in whichever shard.
    pub fn lists(&self, id: &str) -> bool {
        id != LIBRARY && self.listed.as_ref().is_some_and(|listed| listed.contains(id))
    }

    /// The channel that a single channel's export belongs to.
    pub fn only(&self) -> Result<&String> {
        let only =
            self.listed.as_ref().filter(|listed| listed.len() == 1).and_then(BTreeSet::first);
        only.context("it is one channel's export, so say whose with --channel ID")
    }
}
