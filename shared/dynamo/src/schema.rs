//! The attributes that every item has, and the shape of an index.

pub const PARTITION: &str = "pk";
pub(crate) const SORT: &str = "sk";
/// Seconds since 1970, after which DynamoDB may delete the item.
pub(crate) const EXPIRES: &str = "expires";

/// A global index that projects only keys. Its partition key is text, and its sort key is a number
/// or the table's own partition key.
#[derive(Debug, Clone, Copy)]
pub struct Index {
    pub name: &'static str,
    pub partition: &'static str,
    pub sort: &'static str,
}

/// The version of the format that an item is in.
pub(crate) const FORMAT_ATTRIBUTE: &str = "format";
