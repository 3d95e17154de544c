//! What a command takes: its time, and its peak memory.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

pub(crate) const MOST_MEGABYTES: f64 = 300.0;

/// Runs a command, and then prints what it took as the last line of standard error.
const STOPWATCH: &str = "
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
kilobytes = used.ru_maxrss / (1024 if sys.platform == 'darwin' else 1)
print(json.dumps(dict(seconds=seconds, processor=used.ru_utime + used.ru_stime,
                      megabytes=kilobytes * 1024 / 1e6)), file=sys.stderr)";

#[derive(Deserialize)]
pub(crate) struct Timed {
    pub seconds: f64,
    pub processor: f64,
    pub megabytes: f64,
    /// The JSON that it printed, if that was piped.
    #[serde(skip)]
    pub output: Value,
}

pub(crate) fn time(command: &[impl AsRef<OsStr>], output: impl Into<Stdio>) -> Result<Timed> {
    let done =
        Command::new("python3").args(["-c", STOPWATCH]).args(command).stdout(output).output();
    let done = done.context("Cannot run python3")?;
    let errors = String::from_utf8_lossy(&done.stderr);
    ensure!(done.status.success(), "{errors}");
    let timed = serde_json::from_str(errors.lines().last().unwrap_or_default())?;
    Ok(Timed { output: serde_json::from_slice(&done.stdout).unwrap_or_default(), ..timed })
}

/// The quickest of some runs, with the most memory that any of them took.
pub(crate) fn best<'a>(command: impl AsRef<[&'a str]>, runs: usize) -> Result<Timed> {
    let runs = (0..runs).map(|_| time(command.as_ref(), Stdio::piped()));
    let runs = runs.collect::<Result<Vec<_>>>()?;
    let megabytes = runs.iter().map(|run| run.megabytes).fold(0.0, f64::max);
    let quickest = runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(Timed { megabytes, ..quickest.context("No runs")? })
}
