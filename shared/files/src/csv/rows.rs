//! A file's non-empty rows, and where each one is.

use csv::StringRecord;
use datablock_model::Result;

use crate::text::refuse;

const USUAL_ROW_BYTES: usize = 256;
const USUAL_ROW_CELLS: usize = 16;

pub(super) struct Row {
    pub cells: StringRecord,
    /// The byte at which it starts.
    pub start: usize,
}

impl Row {
    /// How many cells it has, up to the last that holds something.
    pub(super) fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
    }

    /// The parser accepts any quoting, so an unclosed quote would silently swallow later rows.
    pub(super) fn check_quotes(&self, text: &str) -> Result<()> {
        let mut at = self.start;
        for cell in &self.cells {
            let rest = text.get(at..).unwrap_or_default();
            if !rest.starts_with('"') {
                at += cell.len() + 1;
                continue;
            }
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            if !rest.starts_with(&quoted) {
                let advice = "a cell that starts with a quote must end with one, and any quote \
                              inside it must be doubled";
                return Err(refuse(text, at, advice));
            }
            at += quoted.len() + 1;
        }
        Ok(())
    }
}

pub(super) fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(text.as_bytes());
    // The reader's own iterator would give every row a copy of the widest row's buffers.
    let records = std::iter::from_fn(move || {
        let mut cells = StringRecord::with_capacity(USUAL_ROW_BYTES, USUAL_ROW_CELLS);
        // Reading valid text from memory, with rows of any length, cannot fail.
        reader.read_record(&mut cells).unwrap_or(false).then_some(cells)
    });
    records
        .map(|cells| {
            let after_last = cells.position().map_or(0, |position| position.byte() as usize);
            let rest = text.get(after_last..).unwrap_or_default();
            Row { cells, start: text.len() - rest.trim_start_matches(['\r', '\n']).len() }
        })
        .filter(|row| row.width() > 0)
}
