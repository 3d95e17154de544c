//! The two escapes in App Lab's data that a strict parser refuses: `\U00e9` with its capital, and half
//! of a surrogate pair, which an app got by cutting an emoji in two.

use std::borrow::Cow;

pub(crate) const HALF_A_PAIR: &str = "Half of a surrogate pair was replaced with U+FFFD.";
const ESCAPE_BYTES: usize = r"\u0000".len();

/// JSON that has neither.
pub(crate) struct Mended<'a> {
    pub json: Cow<'a, str>,
    /// Each half is now U+FFFD.
    pub(crate) had_half_a_pair: bool,
}

impl<'a> Mended<'a> {
    /// For the text of a Firebase export.
    pub(crate) fn export(json: &'a str) -> Self {
        Self::new(json, b"uU")
    }

    /// For the JSON that an app wrote, where `\U` is no escape.
    pub(crate) fn inner(json: &'a str) -> Self {
        Self::new(json, b"u")
    }

    fn new(original: &'a str, letters: &[u8]) -> Self {
        let bytes = original.as_bytes();
        let unit = |at: usize| match bytes.get(at..)? {
            [b'\\', letter, digits @ ..] if letters.contains(letter) => code_unit(digits),
            _ => None,
        };
        let (mut json, mut had_half_a_pair) = (Cow::Borrowed(original), false);
        let (mut at, mut is_second_half) = (0, false);
        // It goes from escape to escape, so the `\U` in `\\Users` is never taken for one.
        while let Some(gap) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
            at += gap;
            let Some(this) = unit(at) else {
                at += 2;
                continue;
            };
            let is_first_half = matches!(this, 0xD800..0xDC00)
                && matches!(unit(at + ESCAPE_BYTES), Some(0xDC00..0xE000));
            if matches!(this, 0xD800..0xE000) && !is_first_half && !is_second_half {
                json.to_mut().replace_range(at..at + ESCAPE_BYTES, r"\ufffd");
                had_half_a_pair = true;
            } else if bytes[at + 1] == b'U' {
                json.to_mut().replace_range(at + 1..at + 2, "u");
            }
            (at, is_second_half) = (at + ESCAPE_BYTES, is_first_half);
        }
        Self { json, had_half_a_pair }
    }
}

/// The number that the first four bytes spell in hexadecimal.
pub(crate) fn code_unit(digits: &[u8]) -> Option<u32> {
    let digit = |unit: u32, &byte: &u8| Some(16 * unit + char::from(byte).to_digit(16)?);
    digits.first_chunk::<4>()?.iter().try_fold(0, digit)
}
