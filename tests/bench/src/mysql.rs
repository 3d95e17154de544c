//! Migrating five million rows from a real MariaDB, beside `mysqldump` reading them.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use datablock_files::{ColumnTypes, csv};
use datablock_model::limits::Limits;
use tokio::process::Child;

use crate::context::{Context, text};
use crate::migration::FILES;
use crate::report::{Section, number, times};
use crate::results::Results;
use crate::stopwatch::{Timed, time};

const ROWS: u64 = 5_000_000;
const SMALL_PROJECTS: u64 = 5_000;
const SMALL_ROWS: u64 = 20;
const RUNS: usize = 3;
const SAMPLE: &str = include_str!("../../fixtures/mysql/sample.sql");

struct MariaDb {
    _process: Child,
    port: String,
    script: PathBuf,
}

pub(crate) async fn run(context: &Context) -> Result<Section> {
    let folder = tempfile::tempdir_in(&context.scratch)?;
    let [channels, data, report] =
        ["channels.csv", "store", "report"].map(|it| folder.path().join(it));
    let server = MariaDb::start(folder.path()).await?;
    let (projects, rows) = server.fill(context)?;
    let pairs = String::from_iter((1..=projects).map(|n| format!("{n},project{n}\n")));
    fs::write(&channels, format!("project_id,channel_id\n{pairs}"))?;

    let url = format!("mysql://root@127.0.0.1:{}/site", server.port);
    let command = [
        text(&context.binary)?,
        "migrate",
        "mysql",
        &url,
        "--json",
        "--channels",
        text(&channels)?,
    ];
    let command = [&command[..], &["--data", text(&data)?, "--report", text(&report)?]].concat();
    let migrate = |more: &[&str]| time(&[&command, more].concat(), Stdio::piped());
    let dump = [&server.client("mysqldump")[..], &["--single-transaction", "site"]].concat();
    let (mut dumps, mut dry_runs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        dumps.push(time(&dump, Stdio::null())?);
        dry_runs.push(migrate(&["--dry-run"])?);
    }
    let ((dump, dry_run), load) = ((median(dumps), median(dry_runs)), migrate(&[])?);
    let verified =
        migrate(&["--verify"])?.output["verified"] == projects && load.output["records"] == rows;
    let again = migrate(&[])?;
    server.execute(
        "USE site; DELETE FROM datablock_storage_records WHERE project_id = 1 AND record_id = 9",
    )?;
    let cutover = migrate(&["--channel=project1", "--verify", "--switch"])?;
    ensure!(
        cutover.output["updated"] == 1 && cutover.output["switched"] == 1,
        "{}",
        cutover.output
    );

    let mut results = Results::new();
    let what = format!("Rows that verify, in {} projects", number(projects as f64));
    results.add(&what, number(rows as f64), "5,000,000", verified && rows >= ROWS);
    results.add_memory(&format!("Loading them, in {} s", number(load.seconds)), &load);
    let speed =
        format!("{} ({} s against {})", times(dump, dry_run), number(dry_run), number(dump));
    results.add(
        "A dry run's speed, against `mysqldump`'s",
        speed,
        "At least 0.5×",
        dry_run <= 2.0 * dump,
    );
    let units = again.output["write_units"].as_f64().context("No write units")?;
    let what = format!("A pass that finds no change, in {} s", number(again.seconds));
    results.add(&what, format!("{} write units", number(units)), "None", units == 0.0);
    let what = "The cutover of a changed project of 16,375 rows";
    results.add(
        what,
        format!("{} s", number(cutover.seconds)),
        "Under 10 s",
        cutover.seconds < 10.0,
    );
    Ok(Section::default().with(results.0))
}

fn median(mut runs: Vec<Timed>) -> f64 {
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs[runs.len() / 2].seconds
}

impl MariaDb {
    async fn start(folder: &Path) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
        let [data, socket] =
            ["datadir", "socket"].map(|it| format!("--{it}={}", folder.join(it).display()));
        // It runs as root only if told to, and ignores this for anyone else.
        let common = ["--no-defaults", &data, "--user=root"];
        let mut install = Command::new("mariadb-install-db");
        let installed =
            install.args(common).arg("--auth-root-authentication-method=normal").output();
        ensure!(
            installed.context("Cannot run mariadb-install-db")?.status.success(),
            "MariaDB made no database"
        );
        let process = tokio::process::Command::new("mariadbd")
            .args(common)
            .args([
                &socket,
                "--bind-address=127.0.0.1",
                "--port",
                &port,
                "--innodb-buffer-pool-size=4G",
            ])
            .args(["--innodb-log-file-size=2G", "--innodb-flush-log-at-trx-commit=0"])
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let server = Self { _process: process, port, script: folder.join("script.sql") };
        let mut tries = 0..120;
        while let Err(error) = server.execute("CREATE DATABASE site") {
            tries.next().ok_or(error)?;
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        Ok(server)
    }

    fn client<'a>(&'a self, program: &'a str) -> [&'a str; 6] {
        [program, "--no-defaults", "--user=root", "--host=127.0.0.1", "--port", &self.port]
    }

    fn execute(&self, sql: &str) -> Result<()> {
        fs::write(&self.script, sql)?;
        let [program, arguments @ ..] = self.client("mariadb");
        let done =
            Command::new(program).args(arguments).stdin(File::open(&self.script)?).output()?;
        ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        Ok(())
    }

    /// Gives how many projects it made, and how many rows they have.
    fn fill(&self, context: &Context) -> Result<(u64, u64)> {
        let literal = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"));
        let mut sql =
            format!("USE site; {}", SAMPLE.split("INSERT INTO").next().unwrap_or_default());
        let mut datasets = Vec::new();
        for name in FILES {
            let grid = csv::read(context.sample(name)?, &ColumnTypes::new(), Limits::APP_LAB)?.grid;
            let columns = literal(&serde_json::to_string(&Vec::from_iter(grid.columns.keys()))?);
            let records = grid
                .records()
                .map(|(id, it)| format!("(0, '{name}', {id}, {})", literal(&it.to_json(id))));
            writeln!(
                sql,
                "INSERT INTO datablock_storage_tables VALUES (0, '{name}', {columns}, NULL, NOW(), NOW());"
            )?;
            writeln!(
                sql,
                "INSERT INTO datablock_storage_records VALUES {};",
                Vec::from_iter(records).join(",")
            )?;
            datasets.push((name, grid.rows()));
        }
        let (mut projects, mut rows) = (0, SMALL_PROJECTS * SMALL_ROWS);
        // Every other copy of a dataset lacks its first record, and so is not shared.
        let copies =
            [0, 1].into_iter().flat_map(|lacks| datasets.iter().map(move |it| (it, lacks)));
        for ((name, count), lacks) in copies.cycle() {
            (projects, rows) = (projects + 1, rows + count - lacks);
            let original = format!("WHERE project_id = 0 AND table_name = '{name}'");
            writeln!(
                sql,
                "INSERT INTO datablock_storage_tables SELECT {projects}, table_name, `columns`, NULL, NOW(), NOW() \
                 FROM datablock_storage_tables {original};
                 INSERT INTO datablock_storage_records SELECT {projects}, table_name, record_id, record_json \
                 FROM datablock_storage_records {original} AND record_id > {lacks};"
            )?;
            if rows >= ROWS {
                break;
            }
        }
        let small = format!("seq_{}_to_{} AS project", projects + 1, projects + SMALL_PROJECTS);
        writeln!(
            sql,
            "INSERT INTO datablock_storage_tables SELECT seq, 'scores', NULL, NULL, NOW(), NOW() FROM {small};
             INSERT INTO datablock_storage_records SELECT project.seq, 'scores', record.seq, JSON_OBJECT('id', \
             record.seq, 'player', MD5(RAND(1)), 'points', RAND(2)) FROM {small}, seq_1_to_{SMALL_ROWS} AS record;
             INSERT INTO datablock_storage_kvps SELECT project.seq, pair.seq, pair.seq FROM {small}, seq_1_to_5 AS pair;
             ANALYZE TABLE datablock_storage_records;"
        )?;
        self.execute(&sql).map(|()| (projects + SMALL_PROJECTS, rows))
    }
}
