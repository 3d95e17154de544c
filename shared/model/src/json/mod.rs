//! Canonical JSON: compact, with numbers as JavaScript prints them. Every cell and value is kept in
//! this form, so equal scalars are equal text, and a reply is put together without parsing.

mod canonical;
pub mod extent;
mod mistake;
mod parse;
mod print;
mod schema;
mod sum;

pub use canonical::Canonical;
pub use mistake::Mistake;
pub use parse::{parse, parse_small, parse_stored, parse_tree};
pub use print::{canonical, is_plain, number, size, string, whole_number};
pub use schema::field_names;
pub use sum::sum;
