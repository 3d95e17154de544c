//! Random actions on a few tables and keys. Every cell and value is new, so a wrong one shows.

use fastrand::Rng;
use serde_json::{Value, json};

use super::action::{Action, Tag};

pub(crate) const DATASET: &str = "lakes";

/// Each route, and how often it is chosen.
const ROUTES: &[(&str, usize)] = &[
    ("set_key_value", 5),
    ("get_key_value", 5),
    ("increment_key_value", 4),
    ("get_key_values", 1),
    ("delete_key_value", 2),
    ("populate_key_values", 1),
    ("create_record", 12),
    ("read_records", 10),
    ("query_records", 2),
    ("update_record", 7),
    ("delete_record", 4),
    ("write_batch", 9),
    ("restore_records", 4),
    ("get_column", 2),
    ("get_columns_for_table", 2),
    ("add_column", 1),
    ("rename_column", 3),
    ("coerce_column", 2),
    ("delete_column", 1),
    ("create_table", 1),
    ("get_table_names", 1),
    ("clear_table", 1),
    ("delete_table", 2),
    ("populate_tables", 2),
    ("import_csv", 2),
    ("import_file", 1),
    ("get_record", 2),
    ("import_nested", 2),
    ("export_csv", 1),
    ("add_shared_table", 3),
    ("project_has_data", 1),
    ("clear_all_data", 2),
    ("get_undo_points", 1),
    ("undo", 5),
    ("publish_dataset", 3),
    ("change_dataset", 2),
];

#[derive(Debug, Clone)]
pub(crate) struct Workload {
    pub tables: Vec<String>,
    pub keys: Vec<String>,
    routes: Vec<&'static str>,
    /// Whether one table can affect another, by a foreign key or by the limit on tables.
    spans_tables: bool,
}

impl Workload {
    pub(crate) fn everything() -> Self {
        Self {
            // The long name does not fit in a head.
            tables: vec![DATASET.to_owned(), "pets".to_owned(), "long".repeat(90)],
            keys: vec!["a".to_owned(), "b".to_owned()],
            routes: ROUTES.iter().flat_map(|&(route, weight)| vec![route; weight]).collect(),
            spans_tables: true,
        }
    }

    pub(crate) fn of_reversals() -> Self {
        let writes = ["create_record", "update_record", "delete_record", "restore_records"];
        let columns = ["rename_column", "coerce_column", "delete_column", "export_csv"];
        let routes =
            [&writes[..], &writes[..2], &columns, &["undo", "export_csv"].repeat(3)].concat();
        Self { tables: vec!["pets".to_owned()], routes, ..Self::everything() }
    }

    /// Some of the routes on one or two tables and keys, so that they collide.
    pub(crate) fn focused(rng: &mut Rng, without: &[&str]) -> Self {
        let Self { mut tables, mut keys, mut routes, .. } = Self::everything();
        rng.shuffle(&mut tables);
        tables.truncate(rng.usize(1..=2));
        keys.truncate(rng.usize(1..=2));
        let left_out: Vec<_> =
            ROUTES.iter().map(|(route, _)| *route).filter(|_| rng.bool()).collect();
        routes.retain(|route| {
            ["create_record", "read_records"].contains(route) && rng.u8(..4) > 0
                || !(left_out.contains(route) || without.contains(route))
        });
        Self { tables, keys, routes, spans_tables: false }
    }

    pub(crate) fn route_names() -> impl Iterator<Item = &'static str> {
        ROUTES.iter().map(|(route, _)| *route)
    }

    /// An `undo` comes without its point, which the caller must choose.
    pub(crate) fn action(&self, tag: Tag, rng: &mut Rng) -> Action {
        self.action_of(self.routes[rng.usize(..self.routes.len())], tag, rng)
    }

    pub(crate) fn action_of(&self, route: &'static str, tag: Tag, rng: &mut Rng) -> Action {
        let (table, key) = (rng.choice(&self.tables).unwrap(), rng.choice(&self.keys).unwrap());
        let mut draw = Draw { rng, count: 100 * tag as u64 };
        let params = match route {
            "set_key_value" => json!({"key": key, "value": draw.cell()}),
            "get_key_value" | "delete_key_value" => json!({"key": key}),
            "increment_key_value" => json!({"key": key, "by": draw.number()}),
            "populate_key_values" => {
                let pairs = self.keys.iter().map(|key| (key, draw.number()));
                json!({"key_values_json": Value::from_iter(pairs)})
            }
            "create_record" => json!({"table_name": table, "record_json": draw.record()}),
            "update_record" => {
                json!({"table_name": table, "record_id": draw.id(), "record_json": draw.record()})
            }
            "delete_record" | "get_record" => json!({"table_name": table, "record_id": draw.id()}),
            "write_batch" => {
                json!({"writes": Vec::from_iter((0..draw.rng.u8(1..=3)).map(|_| draw.write(self)))})
            }
            "restore_records" => json!({"table_name": table, "since": 0}),
            "get_column" | "add_column" | "delete_column" => {
                json!({"table_name": table, "column_name": draw.column()})
            }
            "rename_column" => {
                let (old, new) = (draw.column(), [draw.column(), format!("c{tag}")]);
                let new = draw.rng.choice(new);
                json!({"table_name": table, "old_column_name": old, "new_column_name": new})
            }
            "coerce_column" => {
                let to = draw.rng.choice(["string", "string", "number", "boolean"]);
                json!({"table_name": table, "column_name": draw.column(), "column_type": to})
            }
            "populate_tables" => {
                let fillers = if self.spans_tables && draw.rng.u8(..3) == 0 { 8 } else { 0 };
                let names = self.tables.iter().cloned().chain((0..fillers).map(|n| n.to_string()));
                json!({"tables_json": Value::from_iter(names.map(|name| (name, draw.records())))})
            }
            "import_csv" => json!({"table_name": table, "table_data_csv": draw.csv()}),
            "import_file" => json!({"table_name": table, "body": draw.csv(), "header_line": 1}),
            "import_nested" if self.spans_tables => {
                let mut parent = draw.record();
                parent["children"] = draw.record();
                json!({"tables": {table: [parent, draw.record()]}})
            }
            "import_nested" => {
                let tables = self.tables.iter().map(|name| (name, json!([draw.record()])));
                json!({"tables": Value::from_iter(tables)})
            }
            "add_shared_table" => json!({"table_name": DATASET}),
            "change_dataset" => {
                let change = draw.rng.choice(["rollback", "rollback", "retire", "restore"]);
                json!({"name": DATASET, "action": change})
            }
            "publish_dataset" => json!({"name": DATASET, "body": draw.csv()}),
            "get_key_values" | "get_table_names" | "project_has_data" | "clear_all_data"
            | "get_undo_points" | "undo" => json!({}),
            _ => json!({"table_name": table}),
        };
        Action::new(route, params)
    }
}

struct Draw<'a> {
    rng: &'a mut Rng,
    count: u64,
}

impl Draw<'_> {
    fn number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    fn id(&mut self) -> u64 {
        self.rng.u64(1..=4)
    }

    fn cell(&mut self) -> Value {
        match self.rng.u8(..12) {
            0 => json!(null),
            1 => json!(format!("word{}", self.number())),
            _ => json!(self.number()),
        }
    }

    /// The long name does not fit in a head.
    fn column(&mut self) -> String {
        match self.rng.usize(..10) {
            0 => "wide".repeat(90),
            n => ["x", "y", "z"][n % 3].to_owned(),
        }
    }

    fn record(&mut self) -> Value {
        Value::from_iter([("x".to_owned(), json!(self.number())), (self.column(), self.cell())])
    }

    /// One of a batch's.
    fn write(&mut self, of: &Workload) -> Value {
        let (table, key) = (self.rng.choice(&of.tables), self.rng.choice(&of.keys));
        let id = self.rng.u64(1..=2);
        let mut write = match self.rng.u8(..10) {
            0 => return json!({"op": "set_key", "key": key, "value": self.cell()}),
            1 => return json!({"op": "increment", "key": key, "by": self.number()}),
            2..6 => return json!({"op": "create", "table_name": table, "record": self.record()}),
            6 => json!({"op": "delete", "id": id}),
            7 => json!({"op": "update", "record": {"id": id, "x": self.number()}}),
            _ => {
                json!({"op": "patch", "id": id, "set": {"y": self.cell()}, "add": {"x": self.number()}})
            }
        };
        write["table_name"] = json!(table);
        if self.rng.u8(..3) == 0 {
            write["if"] = json!([["y", "blank", self.rng.bool()]]);
        }
        write
    }

    fn records(&mut self) -> Value {
        (0..self.rng.u8(..3)).map(|_| self.record()).collect()
    }

    fn csv(&mut self) -> String {
        let header = self.rng.choice(["x,y\n", "z,x\n"]).unwrap();
        let rows =
            (0..self.rng.u8(1..=3)).map(|_| format!("{},{}\n", self.number(), self.number()));
        header.to_owned() + &rows.collect::<String>()
    }
}
