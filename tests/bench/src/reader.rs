//! Our reader of Firebase backups against `serde_json`'s, which it would otherwise be.

use std::io::BufReader;
use std::time::Instant;

use anyhow::Result;
use datablock_migrate::firebase::Reader;
use datablock_tests::backup::Backup;
use serde::de::IgnoredAny;

use crate::context::Context;
use crate::migration::FILES;
use crate::report::{Section, times};

const BYTES: u64 = 200_000_000;
const RUNS: usize = 5;

pub(crate) fn run(context: &Context) -> Result<Section> {
    let mut text = Vec::new();
    Backup::write(&mut text, &FILES.map(|name| context.samples.join(name)), BYTES, 1)?;
    let ours = median_seconds(|| Ok(Reader::new(&text[..])?.skip()?))?;
    let theirs = median_seconds(|| {
        let IgnoredAny = serde_json::from_reader(BufReader::new(&text[..]))?;
        Ok(())
    })?;
    Ok(Section::default().with(format!(
        "To stream past {} MB of it, `serde_json` takes {} as long as the migration's own reader, by the median of {RUNS} runs.",
        BYTES / 1_000_000, times(theirs, ours),
    )))
}

fn median_seconds(work: impl Fn() -> Result<()>) -> Result<f64> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut all = (0..RUNS).map(time).collect::<Result<Vec<_>>>()?;
    all.sort();
    Ok(all[RUNS / 2].as_secs_f64())
}
