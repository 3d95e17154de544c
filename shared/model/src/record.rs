use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::{Kind, Result, quoted};
use crate::json;
use crate::json::Canonical;
use crate::limits::Limits;

/// The column that every table has, and that is never stored as cells.
pub const ID: &str = "id";

/// One record's cells as canonical JSON, in the order given. Its id is kept by whatever holds it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    /// Each name and then its cell, in one allocation: a full table can have ten million cells.
    text: String,
    /// Where in `text` each name, and its cell, ends.
    ends: Vec<[u32; 2]>,
    /// An `id` that the sender gave. It is overwritten, but counts towards the size as sent.
    sent_id: Option<Box<str>>,
}

impl Record {
    /// Reads a record that a user sent.
    pub fn parse(text: &str) -> Result<Self> {
        let cells: IndexMap<String, Canonical> =
            json::parse_small(text, "the record", Kind::MaxRecordLengthExceeded)?;
        Ok(Self::from(&cells))
    }

    pub fn from_object(object: &Map<String, Value>) -> Self {
        object.iter().map(|(name, cell)| (name.as_str(), json::canonical(cell))).collect()
    }

    /// Reads what [`Record::to_stored`] wrote.
    pub fn from_stored(text: &str) -> Result<Self> {
        let cells: IndexMap<String, &RawValue> = json::parse_stored(text)?;
        Ok(cells.into_iter().map(|(name, cell)| (name, cell.get())).collect())
    }

    /// Each column's name and its cell's JSON.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &str)> {
        self.ends.iter().scan(0, |start, ends| {
            let [name, cell] = ends.map(|end| end as usize);
            Some((&self.text[std::mem::replace(start, cell)..name], &self.text[name..cell]))
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.cells().map(|(name, _)| name)
    }

    pub fn cell(&self, column: &str) -> Option<&str> {
        self.cells().find(|(name, _)| *name == column).map(|(_, cell)| cell)
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns().any(|name| name == column)
    }

    pub fn to_json(&self, id: u64) -> String {
        self.render(Some(&id.to_string()))
    }

    pub fn to_stored(&self) -> String {
        self.render(None)
    }

    pub fn size_with_id(&self, id: u64) -> usize {
        json::size(&self.to_json(id))
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&self.ends[..])
    }

    /// The rules for a record that has no id yet.
    pub fn check_new(&self, limits: Limits) -> Result<()> {
        self.check_cells(limits)?;
        limits.check_record(json::size(&self.render(self.sent_id.as_deref())))
    }

    pub fn check_cells(&self, limits: Limits) -> Result<()> {
        match self.cells().find(|(_, cell)| cell.starts_with(['[', '{'])) {
            Some((name, _)) if !limits.nested_cells => Err(Kind::InvalidRecord.because(format!(
                "The cell {} holds a list or an object. It must be a string, number, boolean or null.",
                quoted(name)
            ))),
            _ => Ok(()),
        }
    }

    fn render(&self, id: Option<&str>) -> String {
        let cells = id.map(|id| (ID, id)).into_iter().chain(self.cells());
        let fields: Vec<_> = cells.map(|(name, cell)| json::string(name) + ":" + cell).collect();
        format!("{{{}}}", fields.join(","))
    }
}

impl From<&IndexMap<String, Canonical>> for Record {
    fn from(cells: &IndexMap<String, Canonical>) -> Self {
        cells.iter().map(|(name, cell)| (name, cell.as_str())).collect()
    }
}

/// Collects distinct column names, each with canonical JSON.
impl<N: AsRef<str>, C: AsRef<str>> FromIterator<(N, C)> for Record {
    fn from_iter<I: IntoIterator<Item = (N, C)>>(cells: I) -> Self {
        let Self { mut text, mut ends, mut sent_id } = Self::default();
        for (name, cell) in cells {
            match [name.as_ref(), cell.as_ref()] {
                [ID, id] => sent_id = Some(id.into()),
                parts => ends.push(parts.map(|part| {
                    text.push_str(part);
                    text.len() as u32
                })),
            }
        }
        text.shrink_to_fit();
        ends.shrink_to_fit();
        Self { text, ends, sent_id }
    }
}
