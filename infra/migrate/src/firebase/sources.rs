//! What a run is given to read.

use std::path::PathBuf;

use super::selection::Selection;
use crate::app_lab::Confirmed;

#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// A backup, or one channel's export. `-` is standard input.
    pub export: PathBuf,
    pub library: Option<PathBuf>,
    pub starters: Option<PathBuf>,
    pub selection: Selection,
    pub confirmed: Confirmed,
}
