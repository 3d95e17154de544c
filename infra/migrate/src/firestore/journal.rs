//! The replies that a first pass has had, kept so that one that is cut short need not pay for them
//! again. The file is the time that it began, then a line for each call and its reply.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};
use datablock_model::{Channel, Digest};

#[derive(Default)]
pub(super) struct Journal {
    file: Option<(PathBuf, File)>,
    /// When the replies that were already there began to be read.
    resumed_from: Option<String>,
    replies: Mutex<HashMap<Digest, String>>,
}

impl Journal {
    pub(super) fn none() -> Self {
        Self::default()
    }

    pub(super) fn open(folder: &Path, database: &str, channel: &Channel) -> Result<Self> {
        let path = folder
            .join(format!("firestore-{}.journal", Digest::of_parts([database, channel.as_str()])));
        Self::read(&path).with_context(|| format!("Cannot use the journal {}", path.display()))
    }

    pub(super) fn resumed_from(&self) -> Option<String> {
        self.resumed_from.clone()
    }

    /// The reply that an earlier run had. The last one may be torn.
    pub(super) fn take(&self, call: Digest) -> Option<String> {
        self.replies.lock().unwrap_or_else(PoisonError::into_inner).remove(&call)
    }

    pub(super) fn add(&self, call: Digest, reply: &str) -> Result<()> {
        let Some((path, file)) = &self.file else { return Ok(()) };
        // The line break comes first, to end a line that a killed run left torn.
        let line = format!("\n{call} {}", reply.replace('\n', " "));
        (&*file)
            .write_all(line.as_bytes())
            .with_context(|| format!("Cannot write {}", path.display()))
    }

    pub(super) fn remove(&self) -> Result<()> {
        match self.file.as_ref().map(|(path, _)| fs::remove_file(path)) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => {
                Err(error).context("Cannot remove the journal")
            }
            _ => Ok(()),
        }
    }

    fn read(path: &Path) -> Result<Self> {
        let mut options = File::options();
        // It holds users' data.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.read(true).append(true).create(true).open(path)?;
        let (mut began, mut replies) = (None, HashMap::new());
        for line in BufReader::new(&file).split(b'\n') {
            let line = String::from_utf8(line?).unwrap_or_default();
            match line.split_once(' ') {
                Some((call, reply)) => {
                    replies.extend(call.parse().ok().map(|call| (call, reply.to_owned())))
                }
                None => began = began.or(Some(line)),
            }
        }
        if replies.is_empty() {
            began = None;
            file.set_len(0)?;
            write!(&file, "{}", humantime::format_rfc3339_seconds(SystemTime::now()))?;
        }
        Ok(Self {
            file: Some((path.to_owned(), file)),
            resumed_from: began,
            replies: replies.into(),
        })
    }
}
