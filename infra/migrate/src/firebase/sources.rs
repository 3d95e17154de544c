//! What a run is given to read.

use std::path::PathBuf;

use super::selection::Selection;

#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// A backup, or one channel's export. `-` is standard input.
    pub export: PathBuf,
    pub library: Option<PathBuf>,
    pub starters: Option<PathBuf>,
    pub selection: Selection,
    pub confirmed: Confirmed,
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
