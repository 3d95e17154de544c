//! What a function may ask of DynamoDB. Its IAM policy is generated from this.

use Action::*;

/// A DynamoDB action as IAM names it. A transaction needs the actions of its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    BatchGetItem,
    Query,
    /// `Query` on the indexes, which span all projects.
    QueryIndex,
    PutItem,
    UpdateItem,
    DeleteItem,
    ConditionCheckItem,
    BatchWriteItem,
}

/// Reads items by key.
pub(crate) const GET: &[Action] = &[BatchGetItem];

/// Reads items by key, and ranges of them.
pub(crate) const READ: &[Action] = &[BatchGetItem, Query];

/// Creates a table with no snapshot of its own.
pub(crate) const CREATE: &[Action] = &[BatchGetItem, PutItem, UpdateItem, ConditionCheckItem];

/// Writes a record or a key. When writes contend, any of these routes may commit the others' too.
pub(crate) const COMMIT: &[Action] =
    &[BatchGetItem, Query, PutItem, UpdateItem, DeleteItem, ConditionCheckItem];

/// Changes the project's item, and may pin its schema.
pub(crate) const PIN: &[Action] = &[BatchGetItem, Query, PutItem, UpdateItem];

/// Stages new generations, and commits them.
pub(crate) const STAGE: &[Action] =
    &[BatchGetItem, Query, PutItem, UpdateItem, DeleteItem, ConditionCheckItem, BatchWriteItem];

/// Stores content, and makes it a version.
pub(crate) const PUBLISH: &[Action] =
    &[BatchGetItem, Query, QueryIndex, PutItem, ConditionCheckItem, BatchWriteItem];
