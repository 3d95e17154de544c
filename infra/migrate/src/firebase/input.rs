//! Opening a file or a pipe, plain or gzipped, with a progress bar.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use indicatif::{DecimalBytes, HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const STANDARD_INPUT: &str = "-";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const GZIP_BUFFER_BYTES: usize = 128 * 1024;
/// Without a terminal, as in a batch job's log, progress is a line this often.
const LOG_EVERY: Duration = Duration::from_secs(30);
const FILE_BAR: &str =
    "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
const PIPE_BAR: &str = "{msg} {spinner} {decimal_bytes}, {decimal_bytes_per_sec}";

/// Whether it can be read only once.
pub(super) fn is_pipe(path: &Path) -> bool {
    path == STANDARD_INPUT || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

pub(super) fn cannot_read(path: &Path) -> String {
    match path == STANDARD_INPUT {
        true => "Cannot read standard input".to_owned(),
        false => format!("Cannot read {}", path.display()),
    }
}

/// Fails if a gzipped file is damaged. Its checksum is at its end, and until then damaged text may
/// read as if it were sound.
pub(super) fn check_gzip(path: &Path) -> Result<()> {
    if is_pipe(path) {
        return Ok(());
    }
    if let (source, true) = open_bytes(path, "Checking")? {
        io::copy(&mut inflate(source), &mut io::sink())?;
    }
    Ok(())
}

/// The file's text. `doing` labels the progress bar.
pub(super) fn open(path: &Path, doing: &'static str) -> Result<Box<dyn Read + Send>> {
    let (source, is_gzipped) = open_bytes(path, doing)?;
    Ok(if is_gzipped { inflate(source) } else { source })
}

/// The same, with [`check_gzip`] for a pipe, which must be kept in a temporary file to be read twice.
pub(super) fn open_checked_pipe(path: &Path, doing: &'static str) -> Result<Box<dyn Read + Send>> {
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
    let (bar, template) = match is_pipe(path) {
        true => (ProgressBar::no_length(), PIPE_BAR),
        false => (ProgressBar::new(path.metadata()?.len()), FILE_BAR),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template)?).with_message(doing);
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let mut source = Watched { source, bar, logged_at: Instant::now() };

    let mut start = Vec::new();
    source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_gzipped = start == GZIP_MAGIC;
    Ok((Box::new(Cursor::new(start).chain(source)), is_gzipped))
}

struct Watched {
    source: Box<dyn Read + Send>,
    bar: ProgressBar,
    logged_at: Instant,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, bar) = (self.source.read(buffer)?, &self.bar);
        bar.inc(count as u64);
        if self.logged_at.elapsed() >= LOG_EVERY && bar.is_hidden() {
            self.logged_at = Instant::now();
            let (done, speed) = (DecimalBytes(bar.position()), DecimalBytes(bar.per_sec() as u64));
            let left = bar.length().map(|_| format!(", {} left", HumanDuration(bar.eta())));
            eprintln!("{}: {done}, {speed}/s{}", bar.message(), left.unwrap_or_default());
        }
        Ok(count)
    }
}
