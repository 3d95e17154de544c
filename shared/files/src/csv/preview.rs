//! How a CSV file would be imported, and what about it may surprise.

use datablock_model::typed::Cell;
use datablock_model::{ColumnType, Grid, Result, quoted};
use schemars::JsonSchema;
use serde::Serialize;

use super::read::{ColumnTypes, Sheet, read};

const PREVIEW_ROWS: usize = 8;

#[derive(Debug)]
pub struct Preview {
    pub separator: char,
    pub header_line: usize,
    pub columns: Vec<ColumnPreview>,
    pub first_rows: Grid,
    pub total: u64,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ColumnPreview {
    pub name: String,
    /// `null` where it is best to go on reading each cell by itself.
    pub suggested_type: Option<ColumnType>,
}

pub fn preview(file: &[u8], types: &ColumnTypes) -> Result<Preview> {
    let Sheet { grid, separator, header_line, mut warnings } = read(file, types)?;
    let mut columns = Vec::new();
    for name in grid.columns.keys() {
        let (suggested_type, warning) = suggest(name, &grid);
        warnings.extend(warning);
        columns.push(ColumnPreview { name: name.clone(), suggested_type });
    }
    if grid.ids.is_empty() {
        warnings.push("The file has column names, but no rows.".to_owned());
    }
    let first: Vec<_> = (0..grid.ids.len().min(PREVIEW_ROWS)).collect();
    let first_rows = grid.pick(&first);
    Ok(Preview { separator, header_line, columns, first_rows, total: grid.rows(), warnings })
}

/// For a caller who sees no preview. It also warns of text among numbers, such as `1,000` or `5 m`.
pub fn read_with_warnings(file: &[u8]) -> Result<(Grid, Vec<String>)> {
    let Sheet { grid, mut warnings, .. } = read(file, &ColumnTypes::new())?;
    for name in grid.columns.keys() {
        if let (None, Some(warning)) = suggest(name, &grid) {
            warnings.push(warning);
        }
    }
    Ok((grid, warnings))
}

/// A few numbers among many different words are words, as the film `300` is. One word repeated
/// among numbers, such as `NA`, marks gaps in a column of numbers.
fn suggest(name: &str, grid: &Grid) -> (Option<ColumnType>, Option<String>) {
    let cells = grid.columns[name].cells().take(grid.ids.len()).map(Cell::of);
    let present = cells.zip(1..).filter(|(cell, _)| !cell.text().is_empty());
    let (words, others): (Vec<_>, Vec<_>) =
        present.partition(|(cell, _)| matches!(cell, Cell::Text(_)));
    let all = |kind: fn(&Cell) -> bool| others.iter().all(|(cell, _)| kind(cell));
    let name = quoted(name);
    match (words.first(), others.first()) {
        (None, None) => (None, None),
        (Some(_), None) => (Some(ColumnType::String), None),
        (None, _) if all(|cell| matches!(cell, Cell::Number(_))) => {
            (Some(ColumnType::Number), None)
        }
        (None, _) if all(|cell| matches!(cell, Cell::Boolean(_))) => {
            (Some(ColumnType::Boolean), None)
        }
        (None, _) => (None, Some(format!("{name} mixes numbers with true and false."))),
        (Some((word, row)), Some((_, other_row))) => {
            let repeated = words.iter().all(|(other, _)| other == word);
            if words.len() > others.len() && !repeated {
                let warning = format!(
                    "{name} is mostly text, but some cells, as in row {other_row}, look like numbers \
                     or booleans. The type Text keeps them as written."
                );
                return (Some(ColumnType::String), Some(warning));
            }
            let (count, word) = (words.len(), quoted(word.text()));
            let warning =
                format!("{name} has text in {count} of its cells, such as {word} in row {row}.");
            (None, Some(warning))
        }
    }
}
