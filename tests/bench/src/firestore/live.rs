//! How long a change takes from a Firestore emulator, through `--watch`, to a subscriber.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use datablock_tests::Stack;
use serde_json::json;
use tokio::process::Command;

use crate::context::Context;
use crate::push::{Api, receive};
use crate::server;

pub(super) const CHANGES: u64 = 21;

/// The milliseconds that each change took, in ascending order.
pub(super) async fn delays(context: &Context) -> Result<Vec<f64>> {
    let emulator = context.binary.with_file_name("examples/firestore");
    let (_emulator, address) = server::first_line(&mut Command::new(emulator)).await?;
    let database = format!("http://{address}/v1/projects/bench/databases/(default)/documents");
    let owner = Stack::start().await.project().await;
    let (_server, url) = server::start(&context.binary, &owner).await?;
    let api = Api::new(&url, &owner)?;
    let http = reqwest::Client::builder().no_proxy().build()?;
    let vote = async |count: u64| {
        let document = json!({"fields": {"count": {"integerValue": count.to_string()}}});
        let request = http.patch(format!("{database}/votes/cat")).bearer_auth("owner");
        request.json(&document).send().await?.error_for_status()
    };
    vote(0).await?;

    let watch = ["migrate", "firestore", &database, "--watch", "--channel", owner.channel.as_str()];
    let mut watch = server::command(&context.binary, &owner, &watch);
    watch.current_dir(&context.scratch).stderr(Stdio::null());
    let _watch = server::first_line(&mut watch).await.context("The first pass failed")?;
    let (mut socket, mut random) = (api.subscribe().await?, fastrand::Rng::with_seed(1));
    let mut delays = Vec::new();
    for count in 1..=CHANGES {
        // At any point of the server's period.
        tokio::time::sleep(Duration::from_millis(random.u64(..1_000))).await;
        let began = Instant::now();
        vote(count).await?;
        receive(&mut socket, "next").await?;
        delays.push(began.elapsed().as_secs_f64() * 1e3);
    }
    delays.sort_by(f64::total_cmp);
    Ok(delays)
}
