//! The columns by which a child table points to its parents. Nested import and the Firestore
//! migration write them, and GraphQL follows them.

use heck::ToSnakeCase;

/// With [`PARENT_ID`], the foreign key of a table that has several parent tables.
pub const PARENT_TABLE: &str = "parent_table";
pub const PARENT_ID: &str = "parent_id";

/// The column that holds a Firestore document's path, by which references find its record.
pub const PATH: &str = "_path";

/// The column of a table whose parents are all in this one.
pub fn column_for(parent_table: &str) -> String {
    format!("{parent_table}_id")
}

/// What other columns may call one of a table's records: its name in snake case, and the singulars
/// of that, likeliest first. A spelling that the name does not have is `None`.
pub fn spellings(table: &str) -> [Option<String>; 4] {
    let name = table.to_snake_case();
    [("", ""), ("s", ""), ("es", ""), ("ies", "y")]
        .map(|(plural, singular)| Some(format!("{}{singular}", name.strip_suffix(plural)?)))
}

/// The collection and the path of the document that a Firestore reference names.
pub fn referent(reference: &str) -> Option<(&str, &str)> {
    let parts = Vec::from_iter(reference.strip_prefix("projects/")?.splitn(5, '/'));
    let [_, "databases", _, "documents", path] = parts[..] else { return None };
    Some((path.rsplit('/').nth(1)?, path))
}
