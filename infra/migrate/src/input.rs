//! Opening a file or a pipe, plain or gzipped, with a progress bar.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;

use crate::progress::Progress;

const STANDARD_INPUT: &str = "-";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const GZIP_BUFFER_BYTES: usize = 128 * 1024;

/// Whether it can be read only once.
pub(crate) fn is_pipe(path: &Path) -> bool {
    path == STANDARD_INPUT || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

pub(crate) fn cannot_read(path: &Path) -> String {
    match path == STANDARD_INPUT {
        true => "Cannot read standard input".to_owned(),
        false => format!("Cannot read {}", path.display()),
    }
}

/// Fails if a gzipped file is damaged. Its checksum is at its end, and until then damaged text may
/// read as if it were sound.
pub(crate) fn check_gzip(path: &Path) -> Result<()> {
    if is_pipe(path) {
        return Ok(());
    }
    if let (source, true) = open_bytes(path, "Checking")? {
        io::copy(&mut inflate(source), &mut io::sink())?;
    }
    Ok(())
}

/// The file's text. `doing` labels the progress bar.
pub(crate) fn open(path: &Path, doing: &'static str) -> Result<Box<dyn Read + Send>> {
    let (source, is_gzipped) = open_bytes(path, doing)?;
    Ok(if is_gzipped { inflate(source) } else { source })
}

/// The same, with [`check_gzip`] for a pipe, which must be kept in a temporary file to be read twice.
pub(crate) fn open_checked_pipe(path: &Path, doing: &'static str) -> Result<Box<dyn Read + Send>> {
    let (mut source, is_gzipped) = open_bytes(path, doing)?;
    if !is_gzipped {
        return Ok(source);
    }
    let mut copy = tempfile::tempfile().context("a temporary file cannot be made")?;
    io::copy(&mut source, &mut copy).context("it cannot be copied to TMPDIR")?;
    copy.rewind()?;
    io::copy(&mut inflate(copy.try_clone()?), &mut io::sink())?;
    copy.rewind()?;
    Ok(inflate(copy))
}

fn inflate(source: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    Box::new(MultiGzDecoder::new(BufReader::with_capacity(GZIP_BUFFER_BYTES, source)))
}

/// Also says whether they are gzipped.
fn open_bytes(path: &Path, doing: &'static str) -> Result<(Box<dyn Read + Send>, bool)> {
    let source: Box<dyn Read + Send> = match path == STANDARD_INPUT {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path)?),
    };
    let length = if is_pipe(path) { None } else { Some(path.metadata()?.len()) };
    let mut source = Watched { source, progress: Progress::of_bytes(doing, length)? };

    let mut start = Vec::new();
    source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_gzipped = start == GZIP_MAGIC;
    Ok((Box::new(Cursor::new(start).chain(source)), is_gzipped))
}

struct Watched {
    source: Box<dyn Read + Send>,
    progress: Progress,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.progress.add(count as u64);
        Ok(count)
    }
}
