//! The generator, and what a migration makes of its backups.

use datablock_tests::backup::Backup;
use datablock_tests::sample;

use super::*;

fn real_files() -> Vec<PathBuf> {
    let names = ["marvel-characters", "co2-ppm-daily", "penguins-raw", "periodic-table"];
    names.map(|name| sample(&format!("{name}.csv"))).into()
}

fn made(files: &[PathBuf], bytes: u64, seed: u64) -> (Backup, Vec<u8>) {
    let mut text = Vec::new();
    (Backup::write(&mut text, files, bytes, seed).unwrap(), text)
}

fn is_near(value: u64, goal: f64, tolerance: f64) -> bool {
    (value as f64 / goal - 1.0).abs() <= tolerance
}

#[tokio::test]
async fn a_seed_gives_one_backup_that_loads_and_verifies() {
    let demo = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../infra/demo");
    let files = ["lakes.csv", "planets.csv"].map(|name| demo.join(name));
    let (backup, text) = made(&files, 60_000, 1);
    assert!(made(&files, 60_000, 1).1 == text && made(&files, 60_000, 2).1 != text);
    let strict: Value = serde_json::from_slice(&text).unwrap();
    assert_eq!(strict["v3"]["channels"].as_object().unwrap().len() as u64, backup.projects + 1);

    let site = Site::start().await;
    let summary =
        site.run(site.sources(text), Job::VerifyAndSwitch(site.loader())).await.ok().summary;
    assert_eq!((summary.verified, summary.records), (backup.projects, backup.records));
    assert_eq!(summary.deduplicated_bytes, backup.copied_bytes);
}

#[test]
#[ignore = "needs the real datasets in DATABLOCK_SAMPLES"]
fn real_files_give_the_mix_of_the_production_backup() {
    let files = real_files();
    let backup = Backup::write(std::io::sink(), &files, 100_000_000, 1).unwrap();
    let shown = Backup { library: String::new(), ..backup.clone() };
    assert!(is_near(backup.bytes, 1e8, 0.01), "{shown:?}");
    assert!(is_near(backup.copied_bytes, 0.82 * backup.bytes as f64, 0.01), "{shown:?}");
    assert!(is_near(backup.record_bytes, 255.0 * backup.records as f64, 0.03), "{shown:?}");
    assert!(is_near(backup.projects, 200.0, 0.05), "{shown:?}");
    assert!(is_near(backup.projects_with_keys, 40.0, 0.3), "{shown:?}");
}

async fn assert_a_dry_run_foretells_the_load(export: &[u8]) {
    let site = Site::start().await;
    let foretold = site.run(site.sources(export), Job::DryRun).await.ok().summary;
    let loaded = site.load(export).await.ok().summary;
    let stored = site.stack.store.audit().stats().await.unwrap().total.bytes;
    assert!(
        is_near(foretold.write_units as u64, loaded.write_units, 0.05),
        "{foretold:?} {loaded:?}"
    );
    assert!(is_near(foretold.stored_bytes.unwrap(), stored as f64, 0.05), "{foretold:?} {stored}");
}

#[tokio::test]
async fn a_dry_run_foretells_the_capacity_that_a_load_consumes() {
    assert_a_dry_run_foretells_the_load(SAMPLE.as_bytes()).await;
}

#[tokio::test]
#[ignore = "needs the real datasets in DATABLOCK_SAMPLES"]
async fn a_dry_run_foretells_the_capacity_for_real_files() {
    assert_a_dry_run_foretells_the_load(&made(&real_files(), 5_000_000, 1).1).await;
}
