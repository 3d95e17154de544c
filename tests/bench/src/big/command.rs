//! `datablock import` and `project export`: their time, and their peak memory.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use datablock_model::limits::{MAX_RAISED_ROWS, Overrides};
use datablock_tests::Client;

use crate::context::{Context, text};
use crate::report::{number, times};
use crate::results::Results;
use crate::server;
use crate::stopwatch::{Timed, time};

/// Ten times the rows may take this many times as long.
const MOST_SLOWDOWN: f64 = 12.0;

/// Loads a file into the client's project, as the table of its name.
pub(super) async fn load(context: &Context, client: &Client, file: &Path) -> Result<()> {
    client
        .project()
        .set_limits(Overrides { rows: Some(MAX_RAISED_ROWS), ..Overrides::default() })
        .await?;
    let mut import =
        server::command(&context.binary, client, &["import", "--channel", client.channel.as_str()]);
    ensure!(import.arg(file).output().await?.status.success(), "The import failed");
    Ok(())
}

/// These use the embedded store, so the engine's own memory counts.
pub(super) fn measure(
    context: &Context,
    tenth: &Path,
    whole: &Path,
    results: &mut Results,
) -> Result<()> {
    let import = |file: &Path| {
        run(context, file, &["project", "limits", "big", "--rows", "2000000"])?;
        run(context, file, &["import", "--channel=big", text(file)?])
    };
    let (small, large) = (import(tenth)?, import(whole)?);
    let megabytes = number(whole.metadata()?.len() as f64 / 1e6);
    results.add_memory(&format!("`datablock import` of {megabytes} MB"), &large);
    let (seconds, tenth) = (large.seconds, small.seconds);
    results.add(
        "Its time, against a tenth of the rows",
        format!("{} ({} s against {})", times(seconds, tenth), number(seconds), number(tenth)),
        "At most 12×",
        seconds <= MOST_SLOWDOWN * tenth,
    );
    let export = run(context, whole, &["project", "export", "big"])?;
    results.add_memory("`datablock project export`", &export);
    Ok(())
}

/// Each file has a store of its own.
fn run(context: &Context, file: &Path, arguments: &[&str]) -> Result<Timed> {
    let data = file.with_extension("data");
    time(&[&[text(&context.binary)?], arguments, &["--data", text(&data)?]].concat(), Stdio::null())
}
