//! Reading a tree of records a level at a time, so that no tree of values is ever built.

use std::fmt;

use datablock_model::json::{Mistake, extent};
use datablock_model::limits::{
    MAX_COLUMNS, MAX_JSON_DEPTH, MAX_NESTED_DEPTH, MAX_NESTED_RECORDS, MAX_ROWS, MAX_TABLES_AT_ONCE,
};
use datablock_model::{Error, ID, Kind, Result, limits, quoted};
use indexmap::IndexMap;
use serde::Deserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::batch::{Batch, Cell, Position, Row, canonical, shown};

/// Each record lies in a list, and a cell may nest as deep as the JSON parser allows.
const MAX_BRACKET_DEPTH: usize = 2 * MAX_NESTED_DEPTH + MAX_JSON_DEPTH;
/// A record's columns, its children, and its `id` and `$key`.
const MAX_FIELDS: usize = MAX_COLUMNS + MAX_TABLES_AT_ONCE as usize + 2;

const TABLES: &str = "tables";
const KEY: &str = "$key";
const REF: &str = "$ref";

type Fields<'a> = IndexMap<String, &'a str>;

impl<'a> Batch<'a> {
    /// Reads an object of tables, each a list of records.
    pub fn read(tables: &'a RawValue) -> Result<Self> {
        Self::of_tables(TABLES, fields(tables.get()).map_err(|error| error.at(TABLES))?)
    }

    /// Reads a file that holds `{"tables": …}`, just the tables, or the records of `table_name`.
    pub fn read_file(text: &'a str, table_name: &str) -> Result<Self> {
        let text = serde_json::from_str(text).map(RawValue::get).map_err(|cause| {
            let mistake = Mistake::in_syntax(text, &cause).about("the file");
            refuse(
                mistake + " It must be one JSON value, with no comments, trailing commas or NaN.",
            )
        })?;
        if text.starts_with('[') {
            return Self::of_tables("", Fields::from([(table_name.to_owned(), text)]));
        }
        let top = fields(text)?;
        let Some(tables) = top.get(TABLES).filter(|tables| tables.starts_with('{')) else {
            return Self::of_tables("", top);
        };
        match top.keys().find(|name| *name != TABLES) {
            Some(other) => Err(refuse(format!("{} is outside \"tables\".", quoted(other)))),
            None => Self::of_tables(TABLES, fields(tables).map_err(|error| error.at(TABLES))?),
        }
    }

    fn of_tables(root: &'static str, tables: Fields<'a>) -> Result<Self> {
        let mut reader = Reader { batch: Batch { root, ..Batch::default() }, records: 0 };
        for (name, records) in tables {
            let path = || reader.batch.path_under(None, &name);
            if !records.starts_with('[') {
                return Err(refuse("A table must be a list of records.").at(path()));
            }
            // Each level scans all that lies under it, so this must not be left to the last.
            if extent::is_deeper(records, MAX_BRACKET_DEPTH) {
                return Err(too_deep().at(path()));
            }
            reader.add_list(&name, None, records, 1)?;
        }
        reader.batch.check_refs()?;
        Ok(reader.batch)
    }

    fn check_refs(&self) -> Result<()> {
        for (table, new) in self.tables.values().enumerate() {
            for (row, Row { cells, .. }) in new.rows.iter().enumerate() {
                for (column, cell) in cells {
                    let path =
                        || self.path_under(Some(Position { table, row }), &new.columns[*column]);
                    if let Cell::Ref(key) = cell {
                        self.referent(key).map_err(|error| error.at(path()))?;
                    }
                }
            }
        }
        Ok(())
    }
}

struct Reader<'a> {
    batch: Batch<'a>,
    records: usize,
}

impl<'a> Reader<'a> {
    fn add_list(
        &mut self,
        table: &str,
        parent: Option<Position>,
        list: &'a str,
        depth: usize,
    ) -> Result<()> {
        let records =
            items(list).map_err(|error| error.at(self.batch.path_under(parent, table)))?;
        for (index, text) in records.into_iter().enumerate() {
            let at = self.add_row(table, parent, Some(index))?;
            let fields = fields(text).map_err(|error| error.at(self.batch.path(at)))?;
            self.fill(at, fields, depth)?;
        }
        Ok(())
    }

    /// A record takes its place before its children do, as it would if they were created in turn.
    fn add_row(
        &mut self,
        name: &str,
        parent: Option<Position>,
        index: Option<usize>,
    ) -> Result<Position> {
        let tables = &mut self.batch.tables;
        let table = tables
            .get_index_of(name)
            .unwrap_or_else(|| tables.insert_full(name.to_owned(), Default::default()).0);
        let at = Position { table, row: tables[table].rows.len() };
        tables[table].rows.push(Row { parent, index, cells: Vec::new() });
        tables[table].parent_tables.extend(parent.map(|parent| parent.table));
        self.records += 1;
        self.check_size(at).map_err(|error| error.at(self.batch.path(at)))?;
        Ok(at)
    }

    fn check_size(&self, newest: Position) -> Result<()> {
        if newest.table as u64 >= MAX_TABLES_AT_ONCE {
            let message = format!("One import may add to {MAX_TABLES_AT_ONCE} tables.");
            return Err(Kind::MaxTablesExceeded.because(message));
        }
        if self.records > MAX_NESTED_RECORDS {
            let message = format!("One import may hold {MAX_NESTED_RECORDS} records.");
            return Err(Kind::MaxRowsExceeded.because(message));
        }
        limits::check_rows(newest.row as u64 + 1)
    }

    fn fill(&mut self, at: Position, fields: Fields<'a>, depth: usize) -> Result<()> {
        if depth > MAX_NESTED_DEPTH {
            return Err(too_deep().at(self.batch.path(at)));
        }
        for (name, text) in fields {
            let here = |batch: &Batch, error: Error| error.at(batch.path_under(Some(at), &name));
            match Field::read(&name, text).map_err(|error| here(&self.batch, error))? {
                Field::Key(key) => {
                    self.add_key(at, key).map_err(|error| here(&self.batch, error))?
                }
                Field::Cell(cell) => {
                    self.add_cell(at, &name, cell).map_err(|error| here(&self.batch, error))?;
                }
                Field::Children => self.add_list(&name, Some(at), text, depth + 1)?,
                Field::Child(fields) => {
                    let child = self.add_row(&name, Some(at), None)?;
                    self.fill(child, fields, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn add_key(&mut self, at: Position, key: String) -> Result<()> {
        if let Some(&first) = self.batch.keys.get(&key) {
            let first = self.batch.path(first);
            return Err(refuse(format!("The $key {} is already on {first}.", shown(&key))));
        }
        self.batch.keys.insert(key, at);
        Ok(())
    }

    fn add_cell(&mut self, at: Position, name: &str, cell: Cell<'a>) -> Result<()> {
        let table = &mut self.batch.tables[at.table];
        let column = match table.columns.get_index_of(name) {
            Some(column) => column,
            None => {
                table.columns.insert(name.to_owned());
                limits::check_columns(table.columns.iter().filter(|name| *name != ID))?;
                table.columns.len() - 1
            }
        };
        table.rows[at.row].cells.push((column, cell));
        Ok(())
    }
}

/// What one field of a record stands for.
enum Field<'a> {
    Key(String),
    Cell(Cell<'a>),
    Child(Fields<'a>),
    Children,
}

impl<'a> Field<'a> {
    fn read(name: &str, text: &'a str) -> Result<Self> {
        let holds_records = |list: &str| list.trim_start().starts_with(['{', ']']);
        match name {
            KEY => key(text).map(Self::Key),
            REF => {
                Err(refuse(r#"A reference is one whole cell, as in "author_id": {"$ref": "ada"}."#))
            }
            _ if text.strip_prefix('[').is_some_and(holds_records) => Ok(Self::Children),
            _ if text.starts_with('{') => match fields(text)? {
                only if only.len() == 1 && only.contains_key(REF) => {
                    Ok(Self::Cell(Cell::Ref(key(only[0])?.into())))
                }
                fields => Ok(Self::Child(fields)),
            },
            _ => Ok(Self::Cell(Cell::Json(text))),
        }
    }
}

fn key(text: &str) -> Result<String> {
    match text.starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit()) {
        true => canonical(text),
        false => Err(refuse("A key must be a string or a number.")),
    }
}

fn too_deep() -> Error {
    refuse(format!("Records may be nested {MAX_NESTED_DEPTH} deep."))
}

fn refuse(message: impl Into<String>) -> Error {
    Kind::ImportFailed.because(message)
}

/// An object's fields, each still as text.
fn fields(object: &str) -> Result<Fields<'_>> {
    if !object.starts_with('{') {
        return Err(refuse("This must be a JSON object."));
    }
    let mut refusal = None;
    let read = serde_json::Deserializer::from_str(object).deserialize_map(Object(&mut refusal));
    read.map_err(|cause| {
        refusal.unwrap_or_else(|| {
            refuse(Mistake::in_json::<Fields>(object, &cause).about("this object"))
        })
    })
}

/// A list's items, each still as text.
fn items(list: &str) -> Result<Vec<&str>> {
    // The text is known to be JSON, so it fails only when items are left over.
    let read = serde_json::Deserializer::from_str(list).deserialize_seq(List);
    read.map_err(|_| Kind::MaxRowsExceeded.because(format!("A table may hold {MAX_ROWS} records.")))
}

/// Stops at the first field too many, and at a repeated one, of which serde would keep the last.
struct Object<'r>(&'r mut Option<Error>);

impl<'a> Visitor<'a> for Object<'_> {
    type Value = Fields<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Fields::new();
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            if fields.contains_key(&name) {
                *self.0 = Some(refuse(format!("The field {} is given twice.", quoted(&name))));
            } else if fields.len() == MAX_FIELDS {
                *self.0 = limits::check_columns(fields.keys()).err();
            } else {
                fields.insert(name, value.get());
                continue;
            }
            return Err(de::Error::custom("refused"));
        }
        Ok(fields)
    }
}

/// Takes no more items than a table can hold.
struct List;

impl<'a> Visitor<'a> for List {
    type Value = Vec<&'a str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element::<&RawValue>().transpose());
        items.take(MAX_ROWS as usize).map(|item| item.map(RawValue::get)).collect()
    }
}
