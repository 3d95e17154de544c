//! The layout of an export: gathering each channel's nodes, in whatever order they come.
//!
//! One thread does this for the whole file, so records and values are only copied, not decoded.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::ops::ControlFlow;

use anyhow::{Result, bail, ensure};
use datablock_model::time::Millis;
use serde_json::Value;

use super::leaves::{Leaves, Spill};
use super::reader::Reader;
use crate::app_lab::escapes::HALF_A_PAIR;
use crate::report::Note;

/// The channel that holds the library.
pub(super) const LIBRARY: &str = "shared";

#[derive(Default)]
pub struct RawChannel {
    pub id: String,
    /// Whether it was a file of its own, so that only the operator says whose it is.
    pub(crate) is_anonymous: bool,
    /// Its size in the export, which is 0 if it is not there.
    pub bytes: u64,
    pub server_time: Option<Millis>,
    /// Every name that any node mentions. The rules say which of them are tables.
    pub tables: BTreeMap<String, RawTable>,
    pub(crate) pointers: BTreeSet<String>,
    pub keys: Leaves,
    pub manifest: Option<Value>,
    pub(crate) spill: Spill,
    pub notes: Vec<Note>,
}

#[derive(Default)]
pub struct RawTable {
    pub counter: Option<Value>,
    /// By push id.
    pub columns: Vec<(String, Value)>,
    pub records: Leaves,
    /// The size of the records in the export.
    pub bytes: u64,
}

/// What a file turned out to be.
pub enum Export {
    /// With the latest time that any of its channels mentions.
    Backup { as_of: Option<Millis> },
    /// One channel's node, which does not say whose it is.
    Channel(Box<RawChannel>),
    /// `null` or `{}`. The REST API gives `null` for a channel with no data, and for a wrong address.
    Nothing,
}

/// Reads an export, and hands over each wanted channel of a backup as soon as it is complete.
pub(super) fn read(
    source: impl Read,
    is_wanted: impl Fn(&str) -> bool,
    mut take: impl FnMut(RawChannel) -> Result<ControlFlow<()>>,
) -> Result<Export> {
    let mut reader = Reader::new(source)?;
    let (mut single, mut as_of) = (RawChannel::default(), None);
    let (mut is_backup, mut is_channel, mut has_other_nodes) = (false, false, false);
    if let Some(mut root) = reader.enter()? {
        while let Some(key) = reader.next_key(&mut root)? {
            if key != "v3" {
                let is_known = single.read_node(&mut reader, key)?;
                (is_channel, has_other_nodes) =
                    (is_channel | is_known, has_other_nodes | !is_known);
                continue;
            }
            has_other_nodes = true;
            let Some(mut v3) = reader.enter()? else { bail!(NO_EXPORT) };
            while let Some(key) = reader.next_key(&mut v3)? {
                if key != "channels" {
                    reader.skip()?;
                    continue;
                }
                is_backup = true;
                if read_channels(&mut reader, &is_wanted, &mut take, &mut as_of)?.is_break() {
                    return Ok(Export::Backup { as_of });
                }
            }
        }
    } else {
        has_other_nodes = !reader.parse::<Value>()?.is_null();
    }
    reader.finish()?;
    if is_backup {
        return Ok(Export::Backup { as_of });
    }
    if !is_channel {
        ensure!(!has_other_nodes, NO_EXPORT);
        return Ok(Export::Nothing);
    }
    single.finish(&mut reader, 0);
    Ok(Export::Channel(Box::new(single)))
}

const NO_EXPORT: &str = "it is neither a backup, which has `v3/channels`, nor one channel's export";

fn read_channels<R: Read>(
    reader: &mut Reader<R>,
    is_wanted: impl Fn(&str) -> bool,
    mut take: impl FnMut(RawChannel) -> Result<ControlFlow<()>>,
    as_of: &mut Option<Millis>,
) -> Result<ControlFlow<()>> {
    let Some(mut channels) = reader.enter()? else { bail!(NO_EXPORT) };
    while let Some(id) = reader.next_key(&mut channels)? {
        let (start, is_wanted) = (reader.offset(), is_wanted(id));
        let mut channel = RawChannel { id: id.to_owned(), ..RawChannel::default() };
        channel.each_child(reader, |channel, reader, key| {
            match is_wanted || key == "serverTime" {
                true => channel.read_node(reader, key).map(drop),
                false => Ok(reader.skip()?),
            }
        })?;
        channel.finish(reader, start);
        *as_of = channel.server_time.max(*as_of);
        if is_wanted && take(channel)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// A table's name or a key, as its app knows it.
pub(super) fn unescaped(name: &str) -> String {
    name.replace("%2E", ".")
}

impl RawChannel {
    /// Reads one of a channel's own nodes, and says whether channels have such a node.
    fn read_node<R: Read>(&mut self, reader: &mut Reader<R>, key: &str) -> Result<bool> {
        match key {
            "counters" | "metadata" | "storage" => {
                self.each_child(reader, |this, reader, part| this.read_part(reader, key, part))?;
            }
            "current_tables" => self.each_child(reader, |this, reader, name| {
                this.pointers.extend((reader.parse::<Value>()? != false).then(|| unescaped(name)));
                Ok(())
            })?,
            "serverTime" => self.server_time = reader.parse::<Value>()?.as_u64(),
            _ => return Ok(reader.skip().map(|()| false)?),
        }
        Ok(true)
    }

    fn read_part<R: Read>(&mut self, reader: &mut Reader<R>, node: &str, part: &str) -> Result<()> {
        match (node, part) {
            ("counters", "tables") => self.each_child(reader, |this, reader, name| {
                this.table(name).counter = Some(reader.parse()?);
                Ok(())
            }),
            (_, "tables") => self.each_child(reader, |this, reader, name| {
                this.each_child(reader, |this, reader, key| match (node, key) {
                    ("metadata", "columns") => this.read_columns(reader, name),
                    ("storage", "records") => this.read_records(reader, name),
                    _ => Ok(reader.skip()?),
                })
            }),
            ("storage", "keys") => {
                self.each_child(reader, |this, reader, key| Ok(this.keys.read(reader, key)?))
            }
            ("metadata", "manifest") => {
                self.manifest = Some(reader.parse()?);
                Ok(())
            }
            _ => Ok(reader.skip()?),
        }
    }

    fn read_columns<R: Read>(&mut self, reader: &mut Reader<R>, name: &str) -> Result<()> {
        self.each_child(reader, |this, reader, push_id| {
            this.table(name).columns.push((push_id.to_owned(), reader.parse()?));
            Ok(())
        })
    }

    fn read_records<R: Read>(&mut self, reader: &mut Reader<R>, name: &str) -> Result<()> {
        let (start, mut records) = (reader.offset(), Leaves::default());
        self.each_child(reader, |_, reader, id| Ok(records.read(reader, id)?))?;
        self.spill.make_room(&mut records)?;
        let table = self.table(name);
        (table.records, table.bytes) = (records, reader.offset() - start);
        Ok(())
    }

    /// Has each child of the next value read. A scalar there is no data that an app could reach.
    fn each_child<R: Read>(
        &mut self,
        reader: &mut Reader<R>,
        mut read: impl FnMut(&mut Self, &mut Reader<R>, &str) -> Result<()>,
    ) -> Result<()> {
        let Some(mut children) = reader.enter()? else {
            let (offset, text) = reader.raw()?;
            let problem =
                format!("The value at byte {offset} should be an object, and was skipped.");
            self.notes.push(Note::new(problem).text(&String::from_utf8_lossy(text)));
            return Ok(());
        };
        while let Some(key) = reader.next_key(&mut children)? {
            read(self, reader, key)?;
        }
        Ok(())
    }

    fn table(&mut self, name: &str) -> &mut RawTable {
        self.tables.entry(unescaped(name)).or_default()
    }

    fn finish<R: Read>(&mut self, reader: &mut Reader<R>, start: u64) {
        self.bytes = reader.offset() - start;
        self.notes.extend(reader.mended.drain(..).map(|text| Note::new(HALF_A_PAIR).text(&text)));
    }
}
