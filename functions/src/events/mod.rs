//! The functions that no request calls. `datablock serve` runs the same work.

mod background;
pub mod fold;
pub mod notices;
pub mod push;
pub mod refresh;
pub mod socket;
pub mod sweep;

pub use background::{Background, Trigger};

pub const ALL: [&Background; 5] =
    [&sweep::FUNCTION, &refresh::FUNCTION, &fold::FUNCTION, &socket::FUNCTION, &push::FUNCTION];
