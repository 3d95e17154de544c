//! Adding, renaming, converting and deleting a column.

mod action;
mod handle;
mod rewrite;

pub(crate) use action::ColumnAction;
