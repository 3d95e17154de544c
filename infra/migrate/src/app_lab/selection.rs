//! Which projects a run takes, and what the operator has said of them.

use std::str::FromStr;

use anyhow::{Result, anyhow};
use datablock_model::Digest;

/// One of some equal parts of all channels, counted from 0 as a batch job's array index is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

/// What the operator has said of the listed projects. Each includes the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Confirmed {
    #[default]
    Nothing,
    /// The source may know none of them.
    Empty,
    /// The source is right about them, whatever they lose by it.
    Loss,
}

impl Shard {
    pub(crate) fn includes(self, channel: &str) -> bool {
        Digest::of(channel).number() % self.count == self.index
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = parse().filter(|shard| shard.index < shard.count);
        shard.ok_or_else(|| anyhow!("a shard is I/N, with I from 0 to N-1, such as 0/8"))
    }
}
