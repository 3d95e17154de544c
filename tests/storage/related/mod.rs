//! Nested import and GraphQL. `tests/cli/test_related.py` covers Firestore and the command.

mod graphql;
mod ids;
mod mutations;
mod nested;
mod one_by_one;
mod pinning;
