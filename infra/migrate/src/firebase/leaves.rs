//! A table's records or a project's keys, between being read and being decoded.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};

use super::reader::{Damage, Reader, not_utf8, unreadable};
use crate::app_lab::escapes::Mended;

/// Past this, a channel's records wait in a temporary file, and come back a table at a time.
pub(super) const HELD_BYTES_A_CHANNEL: usize = 16 * 1024 * 1024;

/// Each leaf's key and then its undecoded value, end to end.
#[derive(Default)]
pub struct Leaves {
    text: Vec<u8>,
    spans: Vec<Span>,
    /// Where the text is in the spill, if it was moved there.
    spilled_at: Option<u64>,
}

struct Span {
    key: usize,
    value: usize,
    end: usize,
    /// The value's, in the export.
    offset: u64,
}

#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub key: &'a str,
    /// The value as the export has it.
    pub raw: &'a str,
    offset: u64,
}

impl Leaves {
    pub fn read<R: Read>(&mut self, reader: &mut Reader<R>, key: &str) -> Result<(), Damage> {
        let (offset, raw) = reader.raw()?;
        let (start, value) = (self.text.len(), self.text.len() + key.len());
        self.text.extend_from_slice(key.as_bytes());
        self.text.extend_from_slice(raw);
        self.spans.push(Span { key: start, value, end: self.text.len(), offset });
        Ok(())
    }

    /// The leaves, in the order in which they were read.
    pub fn open(&mut self, spill: &mut Spill) -> Result<Vec<Leaf<'_>>> {
        if let (Some(at), Some(file), Some(last)) =
            (self.spilled_at.take(), &mut spill.file, self.spans.last())
        {
            self.text = vec![0; last.end];
            let read = file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(&mut self.text));
            read.context("Cannot read a temporary file")?;
        }
        let text = str::from_utf8(&self.text).map_err(|cause| {
            let at = cause.valid_up_to();
            let span = self.spans.iter().find(|span| at < span.end);
            not_utf8(span.map_or(0, |span| span.offset + at.saturating_sub(span.value) as u64))
        })?;
        let leaf = |&Span { key, value, end, offset }| Leaf {
            key: &text[key..value],
            raw: &text[value..end],
            offset,
        };
        Ok(self.spans.iter().map(leaf).collect())
    }
}

impl Leaf<'_> {
    /// The text that the app wrote, and whether it had half of a surrogate pair. That is the
    /// string's content, or the value itself where a client did not encode it.
    pub fn text(&self) -> Result<(String, bool), Damage> {
        let Mended { json, had_half_a_pair } = Mended::export(self.raw);
        let text = match json.starts_with('"') {
            true => serde_json::from_str(&json),
            false => serde_json::from_str::<serde::de::IgnoredAny>(&json).map(|_| json.to_string()),
        };
        Ok((text.map_err(|cause| unreadable(self.offset, cause))?, had_half_a_pair))
    }
}

/// Keeps a large channel's records out of memory. The file has no name, and goes when it is closed.
#[derive(Default)]
pub struct Spill {
    file: Option<File>,
    held_bytes: usize,
}

impl Spill {
    /// Counts the leaves as held, or moves them to the file if the channel holds enough already.
    pub(crate) fn make_room(&mut self, leaves: &mut Leaves) -> Result<()> {
        if self.held_bytes + leaves.text.len() <= HELD_BYTES_A_CHANNEL {
            self.held_bytes += leaves.text.len();
            // Spare capacity is not counted among the bytes in flight.
            leaves.text.shrink_to_fit();
            leaves.spans.shrink_to_fit();
            return Ok(());
        }
        let mut write = || {
            let file = match &mut self.file {
                Some(file) => file,
                absent => absent.insert(tempfile::tempfile()?),
            };
            leaves.spilled_at = Some(file.stream_position()?);
            file.write_all(&std::mem::take(&mut leaves.text))
        };
        write().context("Cannot keep a large channel in a temporary file. Check TMPDIR")
    }
}
