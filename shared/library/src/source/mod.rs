//! A live dataset's source: its settings, and how its replies become rows.

mod paging;
mod reading;
mod settings;

pub(crate) use paging::NextPage;
pub use reading::read_upload;
pub(crate) use reading::{Ending, Reader, read_delivery};
pub(crate) use settings::SECRET_PLACE;
pub use settings::{Field, Period, Source};
