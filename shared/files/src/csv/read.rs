use std::collections::{HashMap, HashSet};

use datablock_model::limits::{Limits, MAX_COLUMNS};
use datablock_model::{
    ColumnType, Conversion, Error, Grid, GridBuilder, ID, Kind, Result, json, limits, quoted,
};

use super::layout::Layout;
use super::numbers::Marks;
use super::rows::{Row, rows};
use super::{cell, header, layout};
use crate::text;
use crate::text::{ENCODING_ADVICE, line_at, refuse};

/// A spreadsheet has no more columns than this, so a longer header is not a header.
const MAX_HEADER_CELLS: usize = 16_384;

/// Types for some columns, in place of casting each of their cells.
pub type ColumnTypes = HashMap<String, ColumnType>;

/// A file's contents, and how it was read.
#[derive(Debug)]
pub struct Sheet {
    pub grid: Grid,
    pub separator: char,
    pub header_line: usize,
    /// What was skipped or renamed.
    pub warnings: Vec<String>,
}

pub fn read(file: impl AsRef<[u8]>, types: &ColumnTypes) -> Result<Sheet> {
    let decoded = text::decode(file.as_ref())?;
    let mut text = &*decoded;
    // A Markdown fence's first line is skipped as a title, but its last would be a record.
    if text.starts_with("```") {
        text = text.trim_end().strip_suffix("```").unwrap_or(text);
    }
    if let Some(byte) = text.find(cell::GARBLED) {
        return Err(refuse(text, byte, ENCODING_ADVICE));
    }
    let layout = layout::detect(text);
    let mut rows = rows(text, layout.separator);
    let mut warnings = Vec::new();
    for title in rows.by_ref().take(layout.title_rows) {
        title.check_quotes(text)?;
        let line = line_at(text, title.start);
        warnings.push(format!("Line {line}, {}, was skipped as a title.", quoted(&title.cells[0])));
    }
    let header = rows.next().ok_or_else(|| Kind::ImportFailed.because("The file is empty."))?;
    let names = column_names(text, layout, &header, &mut warnings)?;

    let marks = Marks::of(layout.separator, layout.body(text));
    let mut reader = RowReader::new(&names, types, marks)?;
    for row in rows {
        row.check_quotes(text)?;
        reader
            .read(&row)
            .map_err(|cause| Error { kind: cause.kind, ..refuse(text, row.start, &cause) })?;
    }
    Ok(Sheet {
        grid: reader.grid.finish(),
        separator: layout.separator.into(),
        header_line: line_at(text, header.start),
        warnings,
    })
}

fn column_names(
    text: &str,
    layout: Layout,
    header: &Row,
    warnings: &mut Vec<String>,
) -> Result<Vec<Option<String>>> {
    if header.cells.len() > MAX_HEADER_CELLS {
        let refusal = refuse(text, header.start, format!("a table may have {MAX_COLUMNS} columns"));
        return Err(Error { kind: Kind::MaxColumnsExceeded, ..refusal });
    }
    header.check_quotes(text)?;
    let mut filled = HashSet::new();
    if header.cells.iter().any(|name| name.trim().is_empty()) {
        for row in layout.body(text) {
            let cells = row.cells.iter().take(header.cells.len()).enumerate();
            filled.extend(cells.filter(|(_, cell)| !cell.trim().is_empty()).map(|(at, _)| at));
        }
    }
    let names = header::names(&header.cells, |position| filled.contains(&position));
    limits::check_columns(names.iter().flatten().filter(|name| *name != ID))?;

    for (position, (name, given)) in names.iter().zip(&header.cells).enumerate() {
        match name.as_deref() {
            Some(ID) => warnings.push("The id column was renumbered from 1.".to_owned()),
            Some(name) if name.trim() != given.trim() && header::protect(name) != given.trim() => {
                warnings.push(format!("Column {} was named {}.", position + 1, quoted(name)));
            }
            _ => {}
        }
    }
    Ok(names)
}

/// Where a column's cells come from, and what they become.
struct Field<'a> {
    name: &'a str,
    position: usize,
    column_type: Option<ColumnType>,
    /// What the name adds to a record's size.
    label_size: usize,
}

struct RowReader<'a> {
    fields: Vec<Field<'a>>,
    header_width: usize,
    marks: Marks,
    grid: GridBuilder,
}

impl<'a> RowReader<'a> {
    fn new(names: &'a [Option<String>], types: &ColumnTypes, marks: Marks) -> Result<Self> {
        if let Some(unknown) =
            types.keys().find(|name| !names.iter().flatten().any(|known| known == *name))
        {
            return Err(
                Kind::ImportFailed.because(format!("The file has no column {}.", quoted(unknown)))
            );
        }
        let field = |(position, name): (usize, &'a Option<String>)| {
            let name = name.as_deref().filter(|name| *name != ID)?;
            let label_size = json::size(&json::string(name)) + ",:".len();
            Some(Field { name, position, column_type: types.get(name).copied(), label_size })
        };
        let fields: Vec<_> = names.iter().enumerate().filter_map(field).collect();
        let grid = GridBuilder::new(fields.iter().map(|field| field.name));
        Ok(Self { fields, header_width: names.len(), marks, grid })
    }

    fn read(&mut self, row: &Row) -> Result<()> {
        if row.width() > self.header_width {
            return Err(Kind::ImportFailed.because(format!(
                "there are {} cells, but the header has {}. Put quotes around a cell that holds \
                 the separator",
                row.width(),
                self.header_width
            )));
        }
        let id = self.grid.rows() + 1;
        limits::check_rows(id)?;
        self.grid.start_row(id);
        // The braces, less the comma that the first label does not have.
        let mut size = 1;
        for (column, field) in self.fields.iter().enumerate() {
            let text = row.cells.get(field.position).unwrap_or_default();
            if let Some(cell) = field.cell(text, self.marks)? {
                size += field.label_size + json::size(&cell);
                self.grid.set(column, &cell);
            }
        }
        Limits::APP_LAB.check_record(size)
    }
}

impl Field<'_> {
    fn cell(&self, text: &str, marks: Marks) -> Result<Option<String>> {
        if self.column_type == Some(ColumnType::String) && !text.is_empty() {
            let string = cell::cast(text).filter(|cell| cell.starts_with('"'));
            return Ok(string.or_else(|| Some(json::string(text))));
        }
        match (self.column_type, marks.read(text)?.or_else(|| cell::cast(text))) {
            (Some(wanted), Some(cell)) if cell != "null" => {
                Conversion::default().apply(wanted, &cell).map(Some).ok_or_else(|| {
                    let (text, name) = (quoted(text), quoted(self.name));
                    Kind::ImportFailed.because(format!("{text} in column {name} is not a {wanted}"))
                })
            }
            (_, cast) => Ok(cast),
        }
    }
}
