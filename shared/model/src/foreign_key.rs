//! The columns by which a child table points to its parents. Nested import and the Firestore
//! migration write them, and GraphQL follows them.

/// With [`PARENT_ID`], the foreign key of a table that has several parent tables.
pub const PARENT_TABLE: &str = "parent_table";
pub const PARENT_ID: &str = "parent_id";

/// The column of a table whose parents are all in this one.
pub fn column_for(parent_table: &str) -> String {
    format!("{parent_table}_id")
}
