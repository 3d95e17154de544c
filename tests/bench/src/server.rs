//! A `datablock serve` process, in front of the benchmark's engine.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context as _, Result};
use datablock_tests::{Client, SECRET};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// Gives the process and its address.
pub(crate) async fn start(binary: &Path, client: &Client) -> Result<(Child, String)> {
    let mut server = Command::new(binary)
        .args(["serve", "--port", "0", "--no-rate-limit", "--table", &client.stack.table])
        .envs([
            ("AWS_ENDPOINT_URL_DYNAMODB", &*client.stack.endpoint),
            ("DATABLOCK_SECRET", SECRET),
        ])
        .envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")])
        .envs([("AWS_REGION", "us-east-1"), ("AWS_EC2_METADATA_DISABLED", "true")])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let mut lines = BufReader::new(server.stdout.take().context("No output")?).lines();
    let welcome = lines.next_line().await?.context("The server did not start")?;
    Ok((server, welcome.rsplit(' ').next().unwrap_or_default().to_owned()))
}
