//! DynamoDB: items, transactions, retries and metering. Every call to the database passes through
//! here. It knows nothing of projects or their tables.

mod create_table;
mod db;
mod item;
mod key;
mod meter;
mod pages;
mod random;
mod reads;
mod retry;
mod schema;
mod write;
mod writes;

pub use db::Db;
pub use item::{FORMAT, Item, is_built_in};
pub use key::{Key, Range};
pub use meter::Cost;
pub use pages::Pages;
pub use random::Random;
pub use reads::Found;
pub use retry::Attempts;
pub use schema::{Index, PARTITION};
pub use write::Write;
pub use writes::{Outcome, WRITES_A_BATCH, WRITES_A_TRANSACTION, fits_transaction};
