//! The quick way from a record's text in the export to its cells.
//!
//! A record is JSON inside a JSON string. Nearly all are flat and written without spaces, and for
//! those one pass undoes both layers. Anything else is declined, and goes through `serde_json`.

use datablock_model::{GridBuilder, ID, json};
use serde_json::Value;

use crate::app_lab::escapes::code_unit;
use crate::cells::plain_decimal;

const QUOTE: &str = r#"\""#;

/// Reads the records of one table.
#[derive(Default)]
pub(super) struct FlatReader<'a> {
    /// The label and field that last came after each field, or at 0 came first. Most records
    /// repeat the order of the one before, so a name is seldom decoded or looked up.
    next: Vec<Option<(&'a str, Field)>>,
    /// For each field, the last record that had it.
    seen: Vec<u64>,
    records: u64,
    /// The cells of this record, as canonical JSON, and the field and end of each.
    cells: String,
    ends: Vec<(Field, usize)>,
}

/// [`ID_FIELD`], or a column's position counted from [`FIRST_COLUMN`].
type Field = usize;
const START: Field = 0;
const ID_FIELD: Field = 1;
const FIRST_COLUMN: Field = 2;

impl<'a> FlatReader<'a> {
    /// Adds the record to the grid, or declines and adds nothing. It declines a new column too.
    pub(super) fn push(&mut self, grid: &mut GridBuilder, id: u64, raw: &'a str) -> bool {
        if self.read(grid, raw).is_none() {
            return false;
        }
        grid.start_row(id);
        let mut start = 0;
        for &(field, end) in &self.ends {
            if field != ID_FIELD {
                grid.set(field - FIRST_COLUMN, &self.cells[start..end]);
            }
            start = end;
        }
        true
    }

    fn read(&mut self, grid: &GridBuilder, raw: &'a str) -> Option<()> {
        let fields = FIRST_COLUMN + grid.columns().len();
        self.next.resize(fields, None);
        self.seen.resize(fields, 0);
        self.records += 1;
        self.cells.clear();
        self.ends.clear();

        let (mut rest, mut field) = (raw.strip_prefix("\"{")?, START);
        loop {
            (field, rest) = self.label(grid, field, rest)?;
            if std::mem::replace(&mut self.seen[field], self.records) == self.records {
                return None;
            }
            rest = match rest.strip_prefix(QUOTE) {
                Some(rest) => string(rest, &mut self.cells)?,
                None => word(rest, &mut self.cells)?,
            };
            self.ends.push((field, self.cells.len()));
            match rest.strip_prefix(',') {
                Some(more) => rest = more,
                None => return (rest == "}\"").then_some(()),
            }
        }
    }

    /// Reads `\"name\":`.
    fn label(
        &mut self,
        grid: &GridBuilder,
        after: Field,
        text: &'a str,
    ) -> Option<(Field, &'a str)> {
        if let Some((label, field)) = self.next[after]
            && let Some(rest) = text.strip_prefix(label)
        {
            return Some((field, rest));
        }
        let start = self.cells.len();
        let rest = string(text.strip_prefix(QUOTE)?, &mut self.cells)?.strip_prefix(':')?;
        let field = match &self.cells[start + 1..self.cells.len() - 1] {
            ID => ID_FIELD,
            name if name.contains('\\') => return None,
            name => FIRST_COLUMN + grid.position(name)?,
        };
        self.cells.truncate(start);
        self.next[after] = Some((&text[..text.len() - rest.len()], field));
        Some((field, rest))
    }
}

/// Copies a string whose opening quote has been read, and gives what follows it.
fn string<'a>(mut text: &'a str, cell: &mut String) -> Option<&'a str> {
    cell.push('"');
    loop {
        let (plain, escape) = text.split_at(memchr::memchr(b'\\', text.as_bytes())?);
        cell.push_str(plain);
        let length = match escape.as_bytes() {
            [_, b'"', ..] => {
                cell.push('"');
                return Some(&escape[2..]);
            }
            [_, b'\\', b'\\', letter @ (b'"' | b'\\'), ..] => {
                cell.extend(['\\', char::from(*letter)]);
                4
            }
            [_, b'\\', letter @ (b'b' | b'f' | b'n' | b'r' | b't'), ..] => {
                cell.extend(['\\', char::from(*letter)]);
                3
            }
            [_, b'/', ..] => {
                cell.push('/');
                2
            }
            [_, b'u' | b'U', digits @ ..] => {
                let letter = char::from_u32(code_unit(digits)?);
                cell.push(letter.filter(|letter| !matches!(letter, '\0'..' ' | '"' | '\\'))?);
                6
            }
            _ => return None,
        };
        text = &escape[length..];
    }
}

/// Copies a number, `true`, `false` or `null`, and gives what follows it.
fn word<'a>(text: &'a str, cell: &mut String) -> Option<&'a str> {
    let length =
        text.bytes().position(|byte| !matches!(byte, b'+' | b'-'..=b'9' | b'E' | b'a'..=b'z'));
    let (word, rest) = text.split_at(length?);
    match plain_decimal(word) {
        Some(number) => cell.push_str(number),
        None if matches!(word, "true" | "false" | "null") => cell.push_str(word),
        None => cell.push_str(&json::canonical(&serde_json::from_str::<Value>(word).ok()?)),
    }
    Some(rest)
}
