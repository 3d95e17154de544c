//! The report file: a line of JSON for each thing that a migration skipped, mended or refused.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// What happened, and to which part of a project.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// A key's name, or a record's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub problem: String,
    /// The data as the source has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Note {
    pub fn new(problem: impl Display) -> Self {
        Self { problem: problem.to_string(), ..Self::default() }
    }

    pub fn table(self, table: &str) -> Self {
        Self { table: Some(table.to_owned()), ..self }
    }

    pub fn key(self, key: impl Display) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    pub fn text(self, text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..self }
    }
}

/// On one line, and with nothing in it that could drive a terminal.
impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [&self.table, &self.key, &self.text].into_iter().flatten();
        let place = Vec::from_iter(place.map(|part| part.escape_debug().to_string()));
        write!(f, "{}: {}", place.join(", "), self.problem.replace(char::is_control, " "))
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<&'a str>,
    #[serde(flatten)]
    note: &'a Note,
}

pub struct Report {
    path: Option<PathBuf>,
    /// Made at the first entry, so that a clean run leaves nothing behind.
    file: Mutex<Option<File>>,
    entries: AtomicU64,
}

impl Report {
    /// Empties an earlier run's report. With no path, entries are only counted.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let file = path.filter(|path| path.exists()).map(create).transpose()?;
        Ok(Self { path: path.map(Path::to_owned), file: file.into(), entries: 0.into() })
    }

    /// The same, for a run that reads these files.
    pub fn beside<'a>(
        path: Option<&Path>,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        if let Some(report) = path.and_then(|path| path.canonicalize().ok()) {
            let is_input =
                inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|it| it == report));
            ensure!(
                !is_input,
                "The report would overwrite {}, which is an input.",
                report.display()
            );
        }
        Self::create(path)
    }

    pub fn add(&self, channel: &str, note: &Note) -> Result<()> {
        self.write(&Entry { channel: Some(channel), note })
    }

    /// For what is part of no project.
    pub fn add_alone(&self, note: &Note) -> Result<()> {
        self.write(&Entry { channel: None, note })
    }

    fn write(&self, entry: &Entry) -> Result<()> {
        self.entries.fetch_add(1, Ordering::Relaxed);
        let Some(path) = &self.path else { return Ok(()) };
        let line = serde_json::to_string(entry)? + "\n";
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => file,
            absent => absent.insert(create(path)?),
        };
        file.write_all(line.as_bytes()).with_context(|| cannot_write(path))
    }

    pub fn entries(&self) -> u64 {
        self.entries.load(Ordering::Relaxed)
    }
}

/// It holds students' text and channel ids, so only its owner may read it.
fn create(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("Cannot write the report {}", path.display())
}
