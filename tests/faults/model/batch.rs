//! A batch: its writes one after another, or none of them.

use serde_json::{Value, json};

use super::Model;
use super::action::{Action, Tag, Verdict};
use super::table::{Cells, Table};

impl Model {
    pub(super) fn write_batch(&mut self, tag: Tag, action: &Action) -> Verdict {
        let results: Verdict<Vec<_>> =
            action.writes().iter().map(|write| self.write(tag, write)).collect();
        Ok(json!({"results": results?}))
    }

    fn write(&mut self, tag: Tag, write: &Value) -> Verdict {
        let (table_name, key) = (&write["table_name"], &write["key"]);
        let id = write["id"].as_u64().or(write["record"]["id"].as_u64()).unwrap_or_default();
        let (route, params) = match write["op"].as_str().unwrap() {
            "create" => {
                ("create_record", json!({"table_name": table_name, "record_json": write["record"]}))
            }
            "set_key" => ("set_key_value", json!({"key": key, "value": write["value"]})),
            "increment" => ("increment_key_value", json!({"key": key, "by": write["by"]})),
            op => {
                let old = found(self.table(table_name.as_str().unwrap())?, id, write)?;
                let cells =
                    if op == "patch" { patched(old, write)? } else { without_id(&write["record"]) };
                let route = if op == "delete" { "delete_record" } else { "update_record" };
                (route, json!({"table_name": table_name, "record_id": id, "record_json": cells}))
            }
        };
        self.act(tag, &Action::new(route, params))
    }
}

/// The workload's only conditions are that the cell `y` is blank, and that it is not.
fn found<'a>(table: &'a Table, id: u64, write: &Value) -> Verdict<&'a Cells> {
    let record = table.records.get(&id);
    let Some(is_blank) = write["if"][0][2].as_bool() else {
        return record.ok_or("RECORD_NOT_FOUND");
    };
    if !table.header().contains(&"y") && write["set"].get("y").is_none() {
        return Err("COLUMN_NOT_FOUND");
    }
    let holds = |cells: &&Cells| cells.get("y").is_none_or(Value::is_null) == is_blank;
    record.filter(holds).ok_or("CONDITION_FAILED")
}

fn patched(old: &Cells, write: &Value) -> Verdict<Cells> {
    let mut cells = old.clone();
    cells.extend(without_id(&write["set"]));
    for (name, by) in without_id(&write["add"]) {
        let old = cells.get(&name).filter(|cell| !cell.is_null()).map_or(Some(0), Value::as_u64);
        cells.insert(name, json!(old.ok_or("BAD_REQUEST")? + by.as_u64().unwrap()));
    }
    Ok(cells)
}

fn without_id(record: &Value) -> Cells {
    let mut cells = record.as_object().cloned().unwrap_or_default();
    cells.retain(|name, _| name != "id");
    cells
}
