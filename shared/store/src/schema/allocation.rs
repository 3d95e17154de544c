use datablock_model::Generation;
use serde::{Deserialize, Serialize};

/// All that must be deleted to be rid of a generation: its partition, and this many blocks, which
/// have a partition each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Allocation {
    pub generation: Generation,
    pub blocks: u32,
}
