use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use datablock_model::limits::{self, MAX_DOCUMENT_BYTES, MAX_ID};
use datablock_model::{Channel, GridBuilder, ID, quoted};
use datablock_store::Store;
use datablock_store::copy::{IfInUse, ProjectImport, Settings};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indexmap::{IndexMap, IndexSet};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tempfile::SpooledTempFile;

use crate::cells::{Fields, canonical};
use crate::input::{self, cannot_read};

/// A larger table waits in a temporary file.
const HELD_BYTES: usize = 256 * 1024;
const BATCH_BYTES: usize = 4 * 1024 * 1024;

/// A file that has been read to its end, and found sound.
#[derive(Deserialize)]
pub struct ProjectFile {
    tables: IndexMap<String, Records>,
    #[serde(default)]
    columns: HashMap<String, Vec<String>>,
    #[serde(default)]
    next_ids: HashMap<String, u64>,
    #[serde(default)]
    pointers: HashMap<String, String>,
    key_values: BTreeMap<String, Box<RawValue>>,
    #[serde(flatten)]
    settings: Settings,
}

/// A table's records, a line each, set aside until its columns are known.
struct Records {
    lines: SpooledTempFile,
    columns: IndexSet<String>,
}

impl ProjectFile {
    /// It may be gzipped, and `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut decoder = DecodeReaderBytesBuilder::new();
            let text =
                decoder.utf8_passthru(true).strip_bom(true).build(input::open(path, "Reading")?);
            let file = serde_json::from_reader(BufReader::new(text));
            Self::checked(file.context("it is not a whole file as `project export` prints it")?)
        };
        read().with_context(|| cannot_read(path))
    }

    /// Gives the tables that followed a dataset which this store lacks, and that now hold its rows.
    pub async fn import(
        self,
        store: &Store,
        channel: &Channel,
        if_in_use: IfInUse,
    ) -> Result<Vec<String>> {
        let Self { tables, mut columns, next_ids, pointers, key_values, settings } = self;
        let mut import = ProjectImport::begin(store, channel, &settings, if_in_use).await?;
        let mut unfollowed = Vec::new();
        for (name, Records { mut lines, columns: found }) in tables {
            if let Some(dataset) = pointers.get(&name) {
                if import.follow(&name, dataset).await? {
                    continue;
                }
                unfollowed.push(name.clone());
            }
            let all =
                columns.remove(&name).into_iter().flatten().chain(found).filter(|it| it != ID);
            let all = Vec::from_iter(IndexSet::<String>::from_iter(all));
            let (mut table, mut batch, mut bytes) =
                (import.stream(all.clone()), GridBuilder::new(&all), 0);
            lines.rewind()?;
            for line in BufReader::new(lines).lines() {
                let line = line?;
                let fields: Fields = serde_json::from_str(&line)?;
                fields.push_to(&mut batch, fields.id().unwrap_or_default());
                bytes += line.len();
                if bytes >= BATCH_BYTES {
                    table
                        .push(std::mem::replace(&mut batch, GridBuilder::new(&all)).finish())
                        .await?;
                    bytes = 0;
                }
            }
            table.push(batch.finish()).await?;
            import
                .add(&name, table, next_ids.get(&name).map_or(0, |next| next.saturating_sub(1)))
                .await?;
        }
        let keys = key_values.into_iter().map(|(key, value)| (key, canonical(&value).into_owned()));
        import.commit(&keys.collect()).await?;
        Ok(unfollowed)
    }

    /// A migrated project may be over its limits, so only what could not be stored is refused.
    fn checked(self) -> Result<Self> {
        self.tables.keys().try_for_each(|name| limits::check_table_name(name))?;
        ensure!(
            self.next_ids.values().all(|next| *next <= MAX_ID + 1),
            "an id may be {MAX_ID} at most"
        );
        for (key, value) in &self.key_values {
            let fits = key.len() + canonical(value).len() <= MAX_DOCUMENT_BYTES;
            ensure!(
                fits,
                "the key {} and its value are over {MAX_DOCUMENT_BYTES} bytes",
                quoted(key)
            );
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Records {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self {
            lines: SpooledTempFile::new(HELD_BYTES),
            columns: IndexSet::new(),
        })
    }
}

impl<'de> Visitor<'de> for Records {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut records: A) -> Result<Self, A::Error> {
        let (mut lines, mut last) = (BufWriter::new(&mut self.lines), None);
        while let Some(record) = records.next_element::<Box<RawValue>>()? {
            let fields: Fields = serde_json::from_str(record.get())
                .map_err(|_| de::Error::custom("a record is no object"))?;
            let id = fields.id().filter(|id| Some(*id) > last && *id <= MAX_ID);
            last =
                Some(id.ok_or_else(|| {
                    de::Error::custom("a record needs an id above the one before")
                })?);
            for name in fields.names() {
                if !self.columns.contains(name) {
                    self.columns.insert(name.to_owned());
                }
            }
            writeln!(lines, "{}", record.get().replace(['\r', '\n'], ""))
                .map_err(de::Error::custom)?;
        }
        lines.flush().map_err(de::Error::custom)?;
        drop(lines);
        Ok(self)
    }
}
