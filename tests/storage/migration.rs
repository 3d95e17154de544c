//! Migrating from Firebase. `fixtures/firebase/sample.json` is invented and model-written.

mod cutover;
mod faults;
mod files;
mod library;
mod mix;
mod rules;
mod sample;
mod spelling;
mod wrong_sources;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use datablock_library::audit;
use datablock_migrate::app_lab::{Confirmed, Job, Summary};
use datablock_migrate::firebase::{Selection, Sources, migrate};
use datablock_migrate::loader::{Loader, Then};
use datablock_migrate::report::Report;
use datablock_model::Result;
use datablock_model::time::DAY;
use datablock_tests::{Client, Stack};
use serde_json::{Map, Value, json};
use tempfile::{NamedTempFile, TempDir};

const SAMPLE: &str = include_str!("../fixtures/firebase/sample.json");
const EXPECTED: &str = include_str!("../fixtures/firebase/sample.expected.json");

/// A stack, and a folder for what is migrated into it.
#[derive(Clone)]
struct Site {
    stack: Stack,
    folder: Arc<TempDir>,
}

struct Run {
    summary: Summary,
    report: Vec<Value>,
}

impl Site {
    async fn start() -> Self {
        Self { stack: Stack::start().await, folder: Arc::new(TempDir::new().unwrap()) }
    }

    fn file(&self, content: impl AsRef<[u8]>) -> PathBuf {
        let path = NamedTempFile::new_in(&*self.folder).unwrap().keep().unwrap().1;
        fs::write(&path, content).unwrap();
        path
    }

    fn sources(&self, export: impl AsRef<[u8]>) -> Sources {
        Sources { export: self.file(export), ..Sources::default() }
    }

    fn listing(&self, export: impl AsRef<[u8]>, channels: &[&str]) -> Sources {
        let listed = Some(channels.iter().map(|&id| id.to_owned()).collect());
        Sources { selection: Selection { listed, ..Selection::default() }, ..self.sources(export) }
    }

    /// Switches the project `a`.
    async fn switch_one(&self, export: impl AsRef<[u8]>, confirmed: Confirmed) -> Run {
        self.run(Sources { confirmed, ..self.listing(export, &["a"]) }, self.switching()).await
    }

    fn loader(&self) -> Loader {
        Loader::new(&self.stack.store.another_instance(), None)
    }

    async fn try_run(&self, sources: Sources, job: Job) -> anyhow::Result<Run> {
        let path = self.file("");
        let summary = migrate(sources, job, &Report::create(Some(&path))?).await?;
        let lines = fs::read_to_string(path)?;
        let report = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        Ok(Run { summary, report })
    }

    async fn run(&self, sources: Sources, job: Job) -> Run {
        self.try_run(sources, job).await.unwrap()
    }

    async fn load(&self, export: impl AsRef<[u8]>) -> Run {
        self.run(self.sources(export), Job::Load(self.loader(), Then::Stay)).await
    }

    async fn switch(&self, export: impl AsRef<[u8]>) -> Run {
        self.run(self.sources(export), self.switching()).await
    }

    async fn verify(&self, export: impl AsRef<[u8]>) -> Run {
        self.run(self.sources(export), Job::Verify(self.loader())).await
    }

    fn switching(&self) -> Job {
        Job::Load(self.loader(), Then::Switch)
    }

    fn client(&self, channel: &str) -> Client {
        self.stack.client(&channel.parse().unwrap())
    }

    async fn records(&self, channel: &str, table: &str) -> Value {
        self.client(channel).ok("read_records", json!({"table_name": table})).await
    }

    /// All of a project that the API shows.
    async fn contents(&self, channel: &str) -> Value {
        let (client, mut tables) = (self.client(channel), Map::new());
        for name in client.ok("get_table_names", json!({})).await.as_array().unwrap() {
            let columns = client.ok("get_columns_for_table", json!({"table_name": name})).await;
            let name = name.as_str().unwrap();
            let records = self.records(channel, name).await;
            tables.insert(name.to_owned(), json!({"columns": columns, "records": records}));
        }
        json!({"tables": tables, "key_values": client.ok("get_key_values", json!({})).await})
    }

    async fn is_on_firebase(&self, channel: &str) -> bool {
        let answer = self.client(channel).call("get_key_values", json!({})).await;
        answer.status == 404 && answer.error_type() == "PROJECT_ON_FIREBASE"
    }

    async fn assert_holds_the_sample(&self) {
        for (channel, expected) in serde_json::from_str::<Map<_, _>>(EXPECTED).unwrap() {
            assert_eq!(self.contents(&channel).await, expected, "{channel}");
        }
    }

    /// Sweeps what was left aside, checks every invariant, and gives the count of items.
    async fn assert_sound(&self) -> u64 {
        self.stack.clock.advance(DAY);
        assert_eq!(self.stack.store.sweep().await.unwrap().failed, 0);
        let verdict = audit::verify(&self.stack.store).await.unwrap();
        assert!(verdict.problems.is_empty(), "{:?}", verdict.problems);
        verdict.items
    }
}

impl Run {
    #[track_caller]
    fn ok(self) -> Self {
        self.summary.check().unwrap();
        self
    }

    #[track_caller]
    fn error(&self) -> String {
        self.summary.check().unwrap_err().to_string()
    }
}

fn backup(channels: Value) -> String {
    json!({"v3": {"channels": channels}}).to_string()
}

/// A channel's node, from plain tables (lists of records) and plain keys.
fn channel(tables: Value, keys: Value) -> Value {
    let mut node = json!({});
    for (name, records) in tables.as_object().unwrap() {
        let records = records.as_array().unwrap();
        node["counters"]["tables"][name] = json!({"lastId": records.len()});
        for (id, record) in (1..).zip(records) {
            node["storage"]["tables"][name]["records"][format!("{id}")] = record.to_string().into();
        }
    }
    for (key, value) in keys.as_object().unwrap() {
        node["storage"]["keys"][key] = value.to_string().into();
    }
    node
}

/// A backup of the one channel `a`.
fn backup_of(tables: Value, keys: Value) -> String {
    backup(json!({"a": channel(tables, keys)}))
}
