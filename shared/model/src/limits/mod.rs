//! Every limit that a user can meet. `cargo xtask generate` writes `docs/limits.md` from them.

mod checks;
mod values;

pub use checks::*;
pub use values::*;
