//! Concurrent histories under faults, each from one seed, checked for the five promises.
//!
//! `DATABLOCK_HISTORIES` says how many to run, and `DATABLOCK_SEED` which is the first.

mod checker;
mod reads;
mod record;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use record::History;

use crate::simulation::{Fault, Outcome, Strikes, simulate};

const QUICK_SET: u64 = 60;

#[derive(Debug, Default)]
struct Totals {
    outcomes: BTreeMap<&'static str, u64>,
    strikes: Strikes,
    /// How many shared commits there were of each size.
    commits: BTreeMap<usize, u64>,
    /// How many restores brought something back.
    restores: usize,
    /// How many batches were applied.
    batches: usize,
    /// How many folds were committed among the callers.
    folds: u64,
    failed_seeds: Vec<u64>,
}

#[test]
fn concurrent_histories_keep_the_five_promises() {
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().unwrap());
    let (first, count) = (setting("DATABLOCK_SEED", 0), setting("DATABLOCK_HISTORIES", QUICK_SET));
    let (seeds, totals) = (AtomicU64::new(first), Mutex::new(Totals::default()));
    let next_seed = || Some(seeds.fetch_add(1, Ordering::Relaxed)).filter(|n| n - first < count);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| std::iter::from_fn(next_seed).for_each(|seed| check(seed, &totals)));
        }
    });

    let Totals { outcomes, strikes, commits, restores, batches, folds, failed_seeds } =
        totals.into_inner().unwrap();
    println!(
        "{count} histories\nrequests: {outcomes:?}\nfaults: {strikes:?}\ncommits: {commits:?}\nrestores: {restores}\nbatches: {batches}\nfolds: {folds}"
    );
    assert!(
        failed_seeds.is_empty(),
        "replay one of {failed_seeds:?} with DATABLOCK_SEED=it DATABLOCK_HISTORIES=1"
    );
    assert!(count < QUICK_SET || strikes.len() == Fault::ALL.len(), "some fault never struck");
    assert!(count < QUICK_SET || commits.keys().any(|size| *size > 2), "no commit was shared");
    assert!(count < QUICK_SET || restores > 0, "no record was restored");
    assert!(count < QUICK_SET || batches > count as usize / 2, "few batches were applied");
    assert!(count < QUICK_SET || folds > count / 2, "few tables were folded");
}

#[test]
fn a_seed_replays_exactly() {
    let (first, again, other) = (run(7), run(7), run(8));
    assert_eq!(first, again);
    assert_ne!(first, other);
}

fn run(seed: u64) -> (History, Strikes, Vec<usize>) {
    simulate(seed, async |sim| (record::history(&sim).await, sim.strikes(), sim.commit_sizes()))
}

fn check(seed: u64, totals: &Mutex<Totals>) {
    let checked = std::panic::catch_unwind(|| {
        let ran = run(seed);
        checker::check(&ran.0).unwrap_or_else(|report| panic!("seed {seed}: {report}"));
        ran
    });
    let mut totals = totals.lock().unwrap();
    let Ok((history, strikes, commits)) = checked else {
        eprintln!("seed {seed} failed");
        return totals.failed_seeds.push(seed);
    };
    for (fault, count) in strikes {
        *totals.strikes.entry(fault).or_default() += count;
    }
    totals.folds += history.folds;
    for size in commits {
        *totals.commits.entry(size).or_default() += 1;
    }
    for request in &history.requests {
        if let ("restore_records", Outcome::Done(reply)) = (request.action.route, &request.outcome)
        {
            totals.restores += usize::from(reply["restored"] != 0);
        }
        let is_done = matches!(request.outcome, Outcome::Done(_));
        totals.batches += usize::from(is_done && request.action.route == "write_batch");
        let kind = match request.outcome {
            Outcome::Done(_) => "done",
            Outcome::Refused(_) => "refused",
            Outcome::Busy => "busy",
            Outcome::Unknown => "unknown",
        };
        *totals.outcomes.entry(kind).or_default() += 1;
    }
}
