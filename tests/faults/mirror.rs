//! A browser's copy of a table, kept up to date by the change feed. A cursor that passed a change
//! before its record could be read would leave the copy wrong for good.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::simulation::{Instance, Outcome};

pub(crate) struct Mirror {
    /// The table's name, and the cursor once there is one.
    pub params: Value,
    pub records: BTreeMap<u64, Value>,
}

impl Mirror {
    pub(crate) fn new(table: &str) -> Self {
        Self { params: json!({"table_name": table}), records: BTreeMap::new() }
    }

    pub(crate) async fn poll(&mut self, instance: &Instance) -> Option<()> {
        let Outcome::Done(feed) = instance.call("get_changes", self.params.clone()).await else {
            return None;
        };
        self.apply(&feed, instance).await
    }

    /// Takes a pushed message, which only says to ask unless it goes on from this cursor.
    pub(crate) async fn hear(&mut self, pushed: &Value, instance: &Instance) -> Option<()> {
        match pushed["after"] == self.params["cursor"] {
            true => self.apply(pushed, instance).await,
            false => self.poll(instance).await,
        }
    }

    async fn apply(&mut self, feed: &Value, instance: &Instance) -> Option<()> {
        if feed["reset"] == true || self.params.get("cursor").is_none() {
            self.records = self.read(instance).await?;
        }
        for change in feed["changes"].as_array().unwrap() {
            let record = &change["record"];
            match change["type"].as_str().unwrap() {
                "delete" => self.records.remove(&id(record)),
                _ => self.records.insert(id(record), record.clone()),
            };
        }
        self.params["cursor"] = feed["cursor"].clone();
        Some(())
    }

    pub(crate) async fn assert_catches_up(&mut self, instance: &Instance) {
        self.poll(instance).await.unwrap();
        assert_eq!(self.records, self.read(instance).await.unwrap(), "the change feed missed some");
    }

    pub(crate) async fn read(&self, instance: &Instance) -> Option<BTreeMap<u64, Value>> {
        match instance.call("read_records", json!({"table_name": self.params["table_name"]})).await
        {
            Outcome::Done(Value::Array(all)) => {
                Some(all.into_iter().map(|it| (id(&it), it)).collect())
            }
            Outcome::Refused(_) => Some(BTreeMap::new()),
            _ => None,
        }
    }
}

fn id(record: &Value) -> u64 {
    record["id"].as_u64().unwrap()
}
