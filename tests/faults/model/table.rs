//! A table, as a list of columns and a map of records.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::action::{Action, Tag, Verdict};

/// A column's old name and its new one.
pub(super) type Rename = Option<(String, String)>;

/// A record as a write found it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct OldRecord {
    pub cells: Cells,
    /// How many reversible actions the table had been through.
    pub depth: usize,
}

pub(crate) type Cells = Map<String, Value>;
pub(crate) type Records = BTreeMap<u64, Cells>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Table {
    /// The action that made it, or that last replaced it whole.
    pub generation: Tag,
    pub columns: Vec<String>,
    pub records: Records,
    pub last_id: u64,
    /// By day and id.
    pub history: BTreeMap<(u64, u64), OldRecord>,
    /// The reversible actions that led to it.
    pub lineage: Vec<(Tag, Rename)>,
}

impl Table {
    pub(crate) fn empty(generation: Tag) -> Self {
        Self { generation, ..Self::default() }
    }

    pub(crate) fn of_records(generation: Tag, records: &Value) -> Self {
        let mut table = Self::empty(generation);
        for record in records.as_array().unwrap() {
            table.append(record.as_object().unwrap());
        }
        table
    }

    /// The workload's files hold only words and whole numbers.
    pub(crate) fn of_csv(generation: Tag, csv: &str) -> Self {
        let mut lines = csv.lines().map(|line| line.split(','));
        let columns: Vec<String> = lines.next().unwrap().map(str::to_owned).collect();
        let mut table = Self { columns: columns.clone(), ..Self::empty(generation) };
        for line in lines {
            let cells = line.map(|cell| cell.parse().unwrap_or(json!(cell)));
            table.append(&columns.iter().cloned().zip(cells).collect());
        }
        table
    }

    pub(crate) fn append(&mut self, cells: &Cells) -> u64 {
        self.last_id += 1;
        self.put(self.last_id, cells);
        self.last_id
    }

    pub(crate) fn put(&mut self, id: u64, cells: &Cells) -> Value {
        cells.keys().for_each(|column| self.add_column(column));
        self.records.insert(id, cells.clone());
        self.record(id)
    }

    pub(crate) fn add_column(&mut self, column: &str) {
        if !self.has(column) {
            self.columns.push(column.to_owned());
        }
    }

    /// The table after a column action, unless that has no cells to change.
    pub(crate) fn rewritten(&self, generation: Tag, action: &Action) -> Verdict<Option<Self>> {
        let (old, new) = match action.route {
            "rename_column" => {
                (action.text("old_column_name"), Some(action.text("new_column_name")))
            }
            "coerce_column" => (action.text("column_name"), Some(action.text("column_name"))),
            _ => (action.text("column_name"), None),
        };
        match new.filter(|_| action.route == "rename_column") {
            Some(new) if new == old => return Ok(None),
            Some(new) if self.has(new) => return Err("DUPLICATE_COLUMN_NAME"),
            _ if !self.has(old) => return Ok(None),
            _ => {}
        }
        let rename =
            |name: &String| if name == old { new.map(str::to_owned) } else { Some(name.clone()) };
        let columns = self.columns.iter().filter_map(rename).collect();
        let renamed = new.filter(|new| *new != old).map(|new| (old.to_owned(), new.to_owned()));
        let mut table = Self { columns, ..self.clone() }.after(generation, renamed, false);
        for cells in table.records.values_mut() {
            if let Some((cell, new)) = cells.remove(old).zip(new) {
                cells.insert(new.to_owned(), coerce(cell, action.text("column_type"))?);
            }
        }
        Ok(Some(table))
    }

    pub(crate) fn record(&self, id: u64) -> Value {
        let mut record = json!(self.records[&id]);
        record["id"] = id.into();
        record
    }

    pub(crate) fn to_json(&self) -> Value {
        self.records.keys().map(|&id| self.record(id)).collect()
    }

    pub(crate) fn header(&self) -> Vec<&str> {
        ["id"].into_iter().chain(self.columns.iter().map(String::as_str)).collect()
    }

    pub(crate) fn column(&self, name: &str) -> Value {
        let cells = self.records.values().map(|cells| json!(cells.get(name)));
        cells.filter(|_| self.has(name)).collect()
    }

    pub(crate) fn to_csv(&self) -> String {
        let field = |cell: &Value| match cell {
            Value::Null => String::new(),
            Value::String(text) if text.parse::<Value>().is_ok() => format!(r#""""{text}""""#),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let line = |id: &u64| {
            let record = self.record(*id);
            Vec::from_iter(self.header().iter().map(|column| field(&record[column]))).join(",")
        };
        let lines = [self.header().join(",")].into_iter().chain(self.records.keys().map(line));
        lines.map(|line| line + "\n").collect()
    }

    fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }
}

fn coerce(cell: Value, to: &str) -> Verdict {
    let text = cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    let converted = match to {
        _ if cell.is_null() => Some(cell),
        "string" => Some(json!(text)),
        "number" => text.parse().ok().filter(Value::is_number),
        "boolean" => text.parse().ok().filter(Value::is_boolean),
        _ => Some(cell),
    };
    converted.ok_or("CANNOT_CONVERT_COLUMN_TYPE")
}
