//! Making a project follow a Firestore database.
//!
//! A *pass* walks the whole database, and then brings each table into line with it. The *ledger*
//! says which record each document became and what was written there, which is how a pass tells
//! Firestore's changes from those made here.

mod client;
mod collection;
mod journal;
mod ledger;
mod loss;
mod pass;
mod plan;
mod summary;
mod sync;
mod value;

pub use client::{Client, Database, Token};
pub use pass::{Confirmed, Migration};
pub use summary::Pass;
