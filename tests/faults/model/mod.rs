//! What every action should do, to plain maps in memory. It shares no code with the product.

mod action;
mod batch;
mod history;
mod table;
mod workload;

use std::collections::BTreeMap;

use history::{Around, UNDO_DAYS};
use serde_json::{Map, Value, json};

pub(crate) use action::{Action, Tag, Verdict};
pub(crate) use table::{Cells, Records, Table};
pub(crate) use workload::{DATASET, Workload};

const MAX_TABLES: usize = 10;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Model {
    pub tables: BTreeMap<String, Contents>,
    pub keys: BTreeMap<String, Value>,
    /// Oldest first.
    pub points: Vec<Point>,
    pub day: u64,
    datasets: BTreeMap<String, Dataset>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    Following,
    Own(Table),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
struct Dataset {
    versions: Vec<Table>,
    is_retired: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Point {
    pub tag: Tag,
    pub tables: Vec<(String, Option<Contents>)>,
    pub keys: Option<BTreeMap<String, Value>>,
    action: &'static str,
    table_name: Option<String>,
    day: u64,
    around: Option<Around>,
}

impl Point {
    pub(crate) fn holds_data(&self) -> bool {
        self.tables.iter().any(|(_, held)| held.is_some())
            || self.keys.as_ref().is_some_and(|keys| !keys.is_empty())
    }
}

/// The part of a reply that the model knows. The rest holds times and digests.
pub(crate) fn comparable(action: &Action, reply: Value) -> Value {
    let point = |point: &Value| json!([point["action"], point["table_name"]]);
    match action.route {
        "get_undo_points" => reply.as_array().unwrap().iter().map(point).collect(),
        "query_records" => reply["records"].clone(),
        "publish_dataset" | "change_dataset" | "import_file" => json!(true),
        _ => reply,
    }
}

impl Model {
    /// A refusal changes nothing.
    pub(crate) fn apply(&mut self, tag: Tag, action: &Action) -> Verdict {
        let mut next = self.clone();
        let reply = next.act(tag, action)?;
        if next.tables.len() > MAX_TABLES {
            return Err("MAX_TABLES_EXCEEDED");
        }
        *self = next;
        Ok(reply)
    }

    pub(crate) fn table(&self, name: &str) -> Verdict<&Table> {
        match self.tables.get(name).ok_or("TABLE_NOT_FOUND")? {
            Contents::Following => Ok(self.datasets[name].versions.last().unwrap()),
            Contents::Own(table) => Ok(table),
        }
    }

    /// Newest first.
    pub(crate) fn undo_points(&self) -> impl Iterator<Item = &Point> {
        let is_kept = |point: &&Point| {
            point.holds_data() || ["undo", "import_nested"].contains(&point.action)
        };
        self.points.iter().rev().filter(is_kept).filter(|point| self.day < point.day + UNDO_DAYS)
    }

    fn act(&mut self, tag: Tag, action: &Action) -> Verdict {
        let (name, key) = (action.text("table_name"), action.text("key"));
        let (column, day) = (action.text("column_name"), self.day);
        let id = action.params["record_id"].as_u64().unwrap_or_default();
        match action.route {
            "get_key_value" => return Ok(json!(self.keys.get(key))),
            "get_key_values" => return Ok(json!(self.keys)),
            "set_key_value" => return Ok(self.set(key, action.params["value"].clone())),
            "increment_key_value" => {
                let old = self.keys.get(key).map_or(Some(0), Value::as_i64).ok_or("BAD_REQUEST")?;
                return Ok(self.set(key, json!(old + action.params["by"].as_i64().unwrap())));
            }
            "delete_key_value" => drop(self.keys.remove(key)),
            "populate_key_values" => {
                for (key, value) in action.object("key_values_json") {
                    self.keys.entry(key.clone()).or_insert(value.clone());
                }
            }

            "read_records" | "query_records" => return Ok(self.table(name)?.to_json()),
            "get_record" => {
                let table = self.table(name)?;
                return Ok(if table.records.contains_key(&id) {
                    table.record(id)
                } else {
                    json!(null)
                });
            }
            "get_column" => return Ok(self.table(name).map_or(json!(null), |t| t.column(column))),
            "get_columns_for_table" => return Ok(json!(self.table(name)?.header())),
            "export_csv" => return Ok(self.table(name)?.to_csv().into()),
            "create_record" => {
                self.create(name, Table::empty(tag));
                let table = self.own(name)?;
                let id = table.append(action.object("record_json"));
                return Ok(table.record(id));
            }
            "update_record" if !self.table(name)?.records.contains_key(&id) => {
                return Ok(json!(null));
            }
            "update_record" => {
                self.own(name)?.remember(day, id);
                return Ok(self.own(name)?.put(id, action.object("record_json")));
            }
            "delete_record" => {
                self.own(name)?.remember(day, id);
                self.own(name)?.records.remove(&id).ok_or("RECORD_NOT_FOUND")?;
                return Ok(json!(null));
            }
            "write_batch" => return self.write_batch(tag, action),
            "restore_records" => {
                let (table, restored) = self.table(name)?.restored(day);
                if restored > 0 {
                    self.replace_reversibly(tag, action.route, name, table.after(tag, None, false));
                }
                return Ok(json!({"restored": restored}));
            }

            "add_column" => self.own(name)?.add_column(column),
            "rename_column" | "coerce_column" | "delete_column" => {
                if let Some(rewritten) = self.table(name)?.rewritten(tag, action)? {
                    self.replace_reversibly(tag, action.route, name, rewritten);
                } else if action.route == "rename_column" {
                    self.own(name)?.add_column(action.text("new_column_name"));
                } else {
                    self.own(name)?;
                }
            }

            "get_table_names" => return Ok(self.tables.keys().cloned().collect()),
            "create_table" => self.create(name, Table::empty(tag)),
            "populate_tables" => {
                for (name, records) in action.object("tables_json") {
                    self.create(name, Table::of_records(tag, records));
                }
            }
            "import_csv" => {
                self.replace(tag, action, Some(Table::of_csv(tag, action.text("table_data_csv"))));
            }
            "import_file" => {
                let as_listed = Action::new("import_csv", action.params.clone());
                self.replace(tag, &as_listed, Some(Table::of_csv(tag, action.text("body"))));
            }
            "import_nested" => return Ok(self.import_nested(tag, action)),
            "clear_table" => {
                let columns = self.table(name)?.columns.clone();
                self.replace(tag, action, Some(Table { columns, ..Table::empty(tag) }));
            }
            "delete_table" => {
                self.table(name)?;
                self.replace(tag, action, None);
            }
            "add_shared_table" if self.tables.contains_key(name) => {
                return Err("DUPLICATE_TABLE_NAME");
            }
            "add_shared_table" => {
                self.datasets.get(name).filter(|it| !it.is_retired).ok_or("DATASET_NOT_FOUND")?;
                self.tables.insert(name.to_owned(), Contents::Following);
            }

            "project_has_data" => return Ok(json!(self.tables.len() + self.keys.len() > 0)),
            "clear_all_data" => {
                let tables = self.tables.keys().map(|name| (name.clone(), None)).collect();
                self.commit(tag, action.route, None, tables, Some(BTreeMap::new()));
            }
            "get_undo_points" => {
                return Ok(self
                    .undo_points()
                    .map(|it| json!([it.action, it.table_name]))
                    .collect());
            }
            "undo" => {
                let is_meant = |point: &Point| {
                    Some(point.tag) == action.undoes && self.day < point.day + UNDO_DAYS
                };
                let at = self.points.iter().position(is_meant).ok_or("UNDO_POINT_NOT_FOUND")?;
                let point = self.points.remove(at);
                match self.reversed(&point, tag) {
                    Some(table) => self.replace_reversibly(tag, "undo", &point.tables[0].0, table),
                    None => self.commit(tag, "undo", point.table_name, point.tables, point.keys),
                }
            }

            "publish_dataset" => {
                let dataset = self.datasets.entry(action.text("name").to_owned()).or_default();
                dataset.versions.push(Table::of_csv(tag, action.text("body")));
                dataset.is_retired = false;
            }
            "change_dataset" => {
                let dataset =
                    self.datasets.get_mut(action.text("name")).ok_or("DATASET_NOT_FOUND")?;
                if action.text("action") == "rollback" {
                    let previous =
                        dataset.versions.iter().nth_back(1).ok_or("VERSION_NOT_FOUND")?;
                    dataset.versions.push(previous.clone());
                } else {
                    dataset.is_retired = action.text("action") == "retire";
                }
            }
            other => panic!("the model lacks {other}"),
        }
        Ok(json!(true))
    }

    /// The workload's trees are two levels deep at most.
    fn import_nested(&mut self, tag: Tag, action: &Action) -> Value {
        let (mut tables, mut ids) = (BTreeMap::new(), BTreeMap::<String, Vec<u64>>::new());
        let mut append = |name: &String, cells: &Map<String, Value>| {
            let old = self.table(name).cloned().unwrap_or_default();
            let id = tables
                .entry(name.clone())
                .or_insert(Table { generation: tag, ..old })
                .append(cells);
            ids.entry(name.clone()).or_default().push(id);
            id
        };
        for (name, records) in action.object("tables") {
            for record in records.as_array().unwrap() {
                let fields = record.as_object().unwrap().clone().into_iter();
                let (children, cells): (Map<_, _>, _) = fields.partition(|(_, it)| it.is_object());
                let id = append(name, &cells);
                for (child_table, mut child) in children {
                    child[format!("{name}_id")] = id.into();
                    append(&child_table, child.as_object().unwrap());
                }
            }
        }
        let only = tables.keys().next().filter(|_| tables.len() == 1).cloned();
        let tables = tables.into_iter().map(|(name, table)| (name, Some(Contents::Own(table))));
        self.commit(tag, action.route, only, tables.collect(), None);
        json!(ids)
    }

    fn set(&mut self, key: &str, value: Value) -> Value {
        match &value {
            Value::Null => self.keys.remove(key),
            _ => self.keys.insert(key.to_owned(), value.clone()),
        };
        json!({"key": key, "value": value})
    }

    fn create(&mut self, name: &str, table: Table) {
        self.tables.entry(name.to_owned()).or_insert(Contents::Own(table));
    }

    /// The table to change, which from now on follows no dataset.
    fn own(&mut self, name: &str) -> Verdict<&mut Table> {
        let copy = Contents::Own(self.table(name)?.clone());
        self.tables.insert(name.to_owned(), copy);
        let Some(Contents::Own(table)) = self.tables.get_mut(name) else { unreachable!() };
        Ok(table)
    }

    fn replace(&mut self, tag: Tag, action: &Action, table: Option<Table>) {
        let name = action.text("table_name").to_owned();
        self.commit(
            tag,
            action.route,
            Some(name.clone()),
            vec![(name, table.map(Contents::Own))],
            None,
        );
    }

    fn replace_reversibly(&mut self, tag: Tag, action: &'static str, name: &str, after: Table) {
        let around = Around { before: self.table(name).unwrap().clone(), after: after.clone() };
        let tables = vec![(name.to_owned(), Some(Contents::Own(after)))];
        self.commit(tag, action, Some(name.to_owned()), tables, None);
        self.points.iter_mut().find(|point| point.tag == tag).unwrap().around = Some(around);
    }

    /// The point's table without its action, unless undoing that switches back to the old table.
    fn reversed(&self, point: &Point, tag: Tag) -> Option<Table> {
        let (Some(around), [(name, old)]) = (&point.around, &point.tables[..]) else { return None };
        let table = self.table(name).ok()?;
        let contents = |it: &Table| (it.columns.clone(), it.records.clone(), it.last_id);
        if *old == Some(Contents::Following) && contents(table) == contents(&around.after) {
            return None;
        }
        table.reversed(point.tag, around, tag)
    }

    /// Puts tables and keys in place, and keeps what was there as an undo point.
    fn commit(
        &mut self,
        tag: Tag,
        action: &'static str,
        table_name: Option<String>,
        tables: Vec<(String, Option<Contents>)>,
        keys: Option<BTreeMap<String, Value>>,
    ) {
        let swap = |(name, held): (String, Option<Contents>)| {
            let old = self.tables.remove(&name);
            self.tables.extend(held.map(|held| (name.clone(), held)));
            (name, old)
        };
        let tables = tables.into_iter().map(swap).collect();
        let keys = keys.map(|keys| std::mem::replace(&mut self.keys, keys));
        self.points.push(Point {
            tag,
            tables,
            keys,
            action,
            table_name,
            day: self.day,
            around: None,
        });
        self.points.sort_by_key(|point| point.tag);
    }
}
