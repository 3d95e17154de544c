//! The JSON file of one whole project, which `project export` writes and `project import` reads.
//! `docs/projects.md` lists its fields. Neither holds a big table in memory.

mod read;
mod write;

pub use read::ProjectFile;
pub use write::write;
