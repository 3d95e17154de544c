//! A whole project, out of the store and into it. [`Original`] is what an export or a copy reads,
//! and [`ProjectImport`] makes a project of the same.

mod import;
mod original;
mod settings;

pub use import::{IfInUse, ProjectImport};
pub use original::Original;
pub use settings::Settings;
