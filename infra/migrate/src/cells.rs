//! From a record's JSON to its canonical cells. Most are canonical already, and are only copied.

use std::borrow::Cow;
use std::fmt;

use datablock_model::json::Canonical;
use datablock_model::{GridBuilder, ID};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A decimal of up to this many digits prints as it was written.
const EXACT_DIGITS: usize = 15;

/// A JSON object's fields, in their order.
pub(crate) struct Fields<'a>(Vec<(Name<'a>, &'a RawValue)>);

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl Fields<'_> {
    pub(crate) fn id(&self) -> Option<u64> {
        canonical(self.0.iter().rfind(|(Name(name), _)| name == ID)?.1).parse().ok()
    }

    /// Every name but `id`.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(Name(name), _)| &**name).filter(|name| *name != ID)
    }

    /// As in JavaScript, a repeated name keeps its first place and its last value.
    pub(crate) fn push_to(&self, grid: &mut GridBuilder, id: u64) {
        let fields = self.0.iter().filter(|(Name(name), _)| name != ID);
        let mut cells =
            Vec::from_iter(fields.map(|(Name(name), raw)| (grid.add_column(name), raw)));
        cells.reverse();
        cells.sort_by_key(|(position, _)| *position);
        cells.dedup_by_key(|(position, _)| *position);
        grid.start_row(id);
        cells.into_iter().for_each(|(position, raw)| grid.set(position, &canonical(raw)));
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

/// JSON that is nested too deeply to parse, or has too large a number, is kept as it is written.
pub(crate) fn canonical(raw: &RawValue) -> Cow<'_, str> {
    let text = raw.get();
    let plain = match text.as_bytes() {
        [b'"', rest @ ..] => (!rest.contains(&b'\\')).then_some(text),
        [b't' | b'f' | b'n', ..] => Some(text),
        _ => plain_decimal(text),
    };
    let parse = || {
        serde_json::from_str(text).map_or_else(|_| text.replace('\n', ""), Canonical::into_string)
    };
    plain.map_or_else(|| parse().into(), Cow::Borrowed)
}

/// A number as JavaScript prints it, if that only takes dropping the zeros that end its fraction.
pub(crate) fn plain_decimal(word: &str) -> Option<&str> {
    let digits = word.strip_prefix('-').unwrap_or(word).as_bytes();
    let whole = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let number = match &digits[whole..] {
        [] => word,
        [b'.', fraction @ ..]
            if !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit) =>
        {
            word.trim_end_matches('0').trim_end_matches('.')
        }
        _ => return None,
    };
    let is_plain = match digits {
        _ if whole == 0 || digits.len() > EXACT_DIGITS => false,
        // Below a millionth there is an exponent, and zero has no sign.
        [b'0', ..] => whole == 1 && !digits.starts_with(b"0.000000") && number != "-0",
        _ => true,
    };
    is_plain.then_some(number)
}

#[cfg(test)]
mod tests {
    use datablock_model::Record;

    use super::*;

    #[test]
    fn the_quick_way_agrees_with_a_parser() {
        let text = r#"{"b": 5.0, "id": "x", "\u0061": "\u003c\/\n", "c": -0.0, "b": 1.0e+21, "é": "é",
            "d": [1.50, {"z": 1, "a": null}], "e": 0.0000001, "f": 9007199254740993, "g": 10, "h": true}"#;
        let mut grid = GridBuilder::default();
        serde_json::from_str::<Fields>(text).unwrap().push_to(&mut grid, 7);
        let parsed = Record::parse(text).unwrap().to_json(7);
        assert_eq!(grid.finish().to_json(), format!("[{parsed}]"));
    }
}
