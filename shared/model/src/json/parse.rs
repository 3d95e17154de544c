//! Parsing JSON, with errors that a student can read.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::extent;
use super::extent::MAX_TEXT_BYTES;
use super::mistake::Mistake;
use crate::error::{Error, Kind, Result};
use crate::limits::MAX_JSON_VALUES;

/// Parses JSON that a user sent. `what` names it in the error.
pub fn parse<'a, T: Deserialize<'a> + JsonSchema>(text: &'a str, what: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| Kind::BadRequest.because(Mistake::in_json::<T>(text, &cause).about(what)))
}

/// Parses one record or value.
pub fn parse_small<'a, T: Deserialize<'a> + JsonSchema>(
    text: &'a str,
    what: &str,
    too_long: Kind,
) -> Result<T> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(too_long.because(format!("At {} bytes, {what} is too long.", text.len())));
    }
    parse(text, what)
}

/// The same into a tree, which takes many times the memory of its text.
pub fn parse_tree(text: &str, what: &str, too_long: Kind) -> Result<Value> {
    if extent::has_too_many_values(text) {
        let most = MAX_JSON_VALUES;
        return Err(too_long.because(format!("With over {most} values, {what} is too long.")));
    }
    parse_small(text, what, too_long)
}

/// Parses JSON that was stored.
pub fn parse_stored<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|_| Error::damaged("a value is not the JSON expected"))
}
