//! A `datablock serve` process, in front of the benchmark's engine.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context as _, Result};
use datablock_tests::{Client, SECRET};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

const TICKS_A_SECOND: f64 = 100.0;

/// Gives the process and its address.
pub(crate) async fn start(binary: &Path, client: &Client) -> Result<(Child, String)> {
    start_logging(binary, client, Stdio::null()).await
}

pub(crate) async fn start_logging(
    binary: &Path,
    client: &Client,
    log: Stdio,
) -> Result<(Child, String)> {
    let mut serve = command(binary, client, &["serve", "--port", "0", "--no-rate-limit"]);
    let (server, welcome) = first_line(serve.stderr(log)).await?;
    Ok((server, welcome.rsplit(' ').next().unwrap_or_default().to_owned()))
}

/// Starts a process that runs until it is dropped, and gives it once it has printed a line.
pub(crate) async fn first_line(command: &mut Command) -> Result<(Child, String)> {
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("No output")?).lines();
    let line = lines.next_line().await?.context("A process ended as it started")?;
    tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
    Ok((child, line))
}

/// A subcommand that works on the client's table.
pub(crate) fn command(binary: &Path, client: &Client, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary);
    command
        .args(arguments)
        .args(["--table", &client.stack.table])
        .envs([
            ("AWS_ENDPOINT_URL_DYNAMODB", &*client.stack.endpoint),
            ("DATABLOCK_SECRET", SECRET),
        ])
        .envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")])
        .envs([("AWS_REGION", "us-east-1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
    command
}

/// The peak memory in megabytes, and the processor time in seconds.
pub(crate) fn usage(server: &Child) -> Result<(f64, f64)> {
    let id = server.id().context("The server ended")?;
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("No VmHWM")?;
    let kilobytes: f64 = peak.trim_end_matches("kB").trim().parse()?;
    // The 14th and 15th fields are the time in user and in kernel mode.
    let stat = fs::read_to_string(format!("/proc/{id}/stat"))?;
    let ticks: f64 =
        stat.split(' ').skip(13).take(2).map(str::parse::<f64>).sum::<Result<_, _>>()?;
    Ok((kilobytes / 1024.0, ticks / TICKS_A_SECOND))
}
