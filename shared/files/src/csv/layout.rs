//! Finding a file's separator and its header.

use datablock_model::limits::MAX_ROWS;

use super::cell;
use super::rows::{Row, rows};

const MAX_TITLE_ROWS: usize = 5;
const SAMPLE_ROWS: usize = 30;

#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    pub separator: u8,
    /// The non-empty rows above the header.
    pub(crate) title_rows: usize,
}

impl Layout {
    /// The rows under the header, up to as many as a table may hold.
    pub(super) fn body(self, text: &str) -> impl Iterator<Item = Row> {
        rows(text, self.separator).skip(self.title_rows + 1).take(MAX_ROWS as usize)
    }
}

/// The layout under which the most rows fit their header. Without one, the file has one column.
pub(super) fn detect(text: &str) -> Layout {
    let candidates =
        [b',', b';', b'\t'].into_iter().filter_map(|separator| candidate(text, separator));
    let best = candidates.min_by_key(|(rank, _)| *rank);
    best.map_or(Layout { separator: b',', title_rows: 0 }, |(_, layout)| layout)
}

/// Lower is better: the percentage of rows that misfit, then where the first separator comes.
type Rank = (usize, usize, usize);

fn candidate(text: &str, separator: u8) -> Option<(Rank, Layout)> {
    let sample: Vec<Row> = rows(text, separator).take(SAMPLE_ROWS).collect();
    let title_rows = sample.iter().take(MAX_TITLE_ROWS + 1).position(|row| row.width() > 1)?;
    let (header, body) = sample[title_rows..].split_first()?;
    let fits = |row: &&Row| row.cells.len() > 1 && row.width() <= header.cells.len();
    let misfit = 100 * (body.len() - body.iter().filter(fits).count()) / body.len().max(1);

    // One column whose cells hold a separator also looks like a title above a header.
    let is_all_values = header.cells.iter().all(|text| cell::scalar(text.trim()).is_some());
    let is_unsupported = misfit >= 50 || (body.is_empty() && separator != b',');
    if title_rows > 0 && (is_all_values || is_unsupported) {
        return None;
    }
    let first_cell = header.cells.get(0).map_or(0, str::len);
    Some(((misfit, header.start, first_cell), Layout { separator, title_rows }))
}
