//! Migrating a million documents, and following changes live.

mod database;
mod live;

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use database::{DOCUMENTS, FAMILY};

use crate::context::{Context, text};
use crate::report::{Section, number, times};
use crate::results::Results;
use crate::stopwatch::time;

pub(crate) async fn run(context: &Context) -> Result<Section> {
    let ((url, reads), folder) =
        (database::serve().await?, tempfile::tempdir_in(&context.scratch)?);
    let data = folder.path().join("data");
    let command = [text(&context.binary)?, "migrate", "firestore", &url, "--channel=big", "--json"];
    let command = [&command[..], &["--data", text(&data)?]].concat();
    let first = time(&command, Stdio::piped())?;
    let reads = reads.load(Ordering::Relaxed) as f64 / DOCUMENTS as f64;
    let second = time(&command, Stdio::piped())?;
    let written = ["created", "updated", "deleted"].map(|it| second.output[it].as_u64());
    ensure!(written == [Some(0); 3], "The second pass wrote: {}", second.output);

    let (mut results, found) = (Results::new(), count_distinct(context, &data)?);
    results.add("Documents read back, each once", number(found as f64), "All", found == DOCUMENTS);
    results.add_memory(&format!("The first pass, in {} s", number(first.seconds)), &first);
    let again = times(second.seconds, first.seconds);
    results.add_memory(&format!("A pass that finds no change, in {again} that time"), &second);
    results.add("Billed reads a document", format!("{reads:.5}"), "Under 1.01", reads < 1.01);
    let delays = live::delays(context).await?;
    let (median, slowest) = (delays[delays.len() / 2], delays[delays.len() - 1]);
    results.add(
        &format!("From Firestore to a subscriber, the slowest of {}", live::CHANGES),
        format!("{} ms, and a median of {}", number(slowest), number(median)),
        "Under 2 s",
        slowest < 2_000.0,
    );
    Ok(Section::default().with(results.0))
}

/// Also checks that each note points to its own user, whose id follows from their number.
fn count_distinct(context: &Context, data: &Path) -> Result<u64> {
    let mut numbers = HashSet::new();
    for table in ["users", "notes"] {
        let mut export = Command::new(&context.binary);
        let csv = export
            .args(["project", "export", "big", "--csv", table, "--data"])
            .arg(data)
            .output()?;
        ensure!(csv.status.success(), "{}", String::from_utf8_lossy(&csv.stderr));
        for record in csv::Reader::from_reader(&*csv.stdout).into_deserialize() {
            let Found { number, users_id } = record?;
            ensure!(numbers.insert(number), "The document {number} is there twice");
            let parent = (number % FAMILY > 0).then_some(number / FAMILY + 1);
            ensure!(users_id == parent, "The note {number} has another user");
        }
    }
    Ok(numbers.len() as u64)
}

#[derive(serde::Deserialize)]
struct Found {
    number: u64,
    users_id: Option<u64>,
}
