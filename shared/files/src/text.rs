//! Bytes as text, and errors that name a line of it.

use std::borrow::Cow;

use datablock_model::{Error, Kind, Result};

pub(crate) const ENCODING_ADVICE: &str =
    "the file is not UTF-8. Save it as \"CSV UTF-8\", and try again";

/// Decodes UTF-8, or whatever a byte order mark names, and drops the mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    match is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
        Some(byte) => Err(refuse(&text, byte, ENCODING_ADVICE)),
        None => Ok(text),
    }
}

/// The number of the line that holds a byte.
pub(crate) fn line_at(text: &str, byte: usize) -> usize {
    let before = text.get(..byte).unwrap_or(text);
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

pub fn refuse(text: &str, byte: usize, cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    let (line, cause) = (line_at(text, byte), cause.trim_end_matches('.'));
    Kind::ImportFailed.because(format!("Line {line}: {cause}."))
}
