//! Dollars a month for a terabyte, from the figures measured in this run. Every constant here is an
//! assumption, and is printed with the result.

use anyhow::{Context as _, Result};

use crate::context::Context;
use crate::prices::{self, GB};
use crate::report::{Section, Table, number, times};
use crate::series::Action::{self, *};
use crate::side::Design;
use crate::{actions, chart, functions};

const FIREBASE_DOLLARS: f64 = 20_000.0;
const SOURCE_GB: f64 = 1024.0;
const MILLIONS_OF_REQUESTS: [f64; 3] = [10.0, 100.0, 1_000.0];
/// Each action, the rows of its table, and its percentage of the requests.
const MIX: [(Action, usize, f64); 10] = [
    (GetColumn, 2_000, 40.0),
    (ReadWritten, 200, 12.0),
    (GetKeyValue, 200, 20.0),
    (SetKeyValue, 200, 14.0),
    (CreateRecord, 200, 8.0),
    (UpdateRecord, 200, 3.5),
    (DeleteRecord, 200, 1.0),
    (AddSharedTable, 200, 1.0),
    (FirstWrite, 2_000, 0.3),
    (ImportCsv, 2_000, 0.2),
];
const WARM_PERCENT: f64 = 70.0;
/// Processor time that the benchmark cannot see: TLS, and Lambda's runtime interface.
const UNSEEN_MS: f64 = 1.0;
const COLD_START: (f64, f64) = (0.5, 150.0);
const MB_FOR_A_CORE: f64 = 1_769.0;
const HEADER_BYTES: f64 = 500.0;
const LOG_BYTES: f64 = 500.0;
/// The rate limiter counts one write in 30, and fewer reads.
const LIMITER_WRITE_UNITS: f64 = 1.0 / 30.0;
const FIXED_DOLLARS: f64 = 5.0;

const ITEMS: [&str; 8] = [
    "Gateway",
    "Lambda",
    "DynamoDB requests",
    "Transfer",
    "Logs",
    "Metrics and alarms",
    "Storage",
    "Backups",
];

pub(crate) fn run(context: &Context) -> Result<Section> {
    let mut table = Table::new([
        "Dollars a month",
        "Low:",
        "Middle:",
        "High:",
        "Baseline, low:",
        "Middle:",
        "High:",
    ]);
    let mut columns = Vec::new();
    for is_baseline in [false, true] {
        for millions in MILLIONS_OF_REQUESTS {
            columns.push(month(context, is_baseline, millions * 1e6)?);
        }
    }
    let mut row = |name: &str, cell: &dyn Fn(usize) -> String| {
        table
            .row(std::array::from_fn(|at| at.checked_sub(1).map_or_else(|| name.to_owned(), cell)));
    };
    row("Millions of requests", &|at| number(MILLIONS_OF_REQUESTS[at % 3]));
    for (item, name) in ITEMS.into_iter().enumerate() {
        row(name, &|at| number(columns[at][item].round()));
    }
    let totals: Vec<f64> = columns.iter().map(|items| items.iter().sum()).collect();
    row("**Total**", &|at| format!("**{}**", number(totals[at].round())));
    row("Firebase's bill is", &|at| times(FIREBASE_DOLLARS, totals[at]));

    let mut bars = vec![("Firebase today".to_owned(), FIREBASE_DOLLARS, false)];
    for (at, millions) in MILLIONS_OF_REQUESTS.into_iter().enumerate() {
        let traffic = format!("{} million requests", number(millions));
        bars.push((format!("An item a row, {traffic}"), totals[at + 3], false));
        bars.push((format!("Datablock, {traffic}"), totals[at], true));
    }
    let section = Section::default()
        .file("images/cost.svg", chart::bars("Dollars a month, for a terabyte", &bars)?);
    Ok(section
        .with("![The totals below, as bars](images/cost.svg)")
        .with(table)
        .with(assumptions()))
}

/// The dollars for each of [`ITEMS`].
fn month(context: &Context, is_baseline: bool, requests: f64) -> Result<[f64; 8]> {
    let figure = |name: &str| {
        context.figures.get(name).copied().with_context(|| format!("{name} was not measured"))
    };
    let (shares, stored) = match is_baseline {
        true => (vec![(Design::Baseline, 100.0)], "baseline's stored bytes a source byte"),
        false => (
            vec![(Design::Warm, WARM_PERCENT), (Design::Cold, 100.0 - WARM_PERCENT)],
            "stored bytes a source byte",
        ),
    };
    let (memory_sizes, (cold_percent, cold_ms)) = (functions::memory_sizes()?, COLD_START);
    let (mut gb_seconds, mut database, mut bytes) = (0.0, 0.0, 0.0);
    for (action, rows, of_requests) in MIX {
        let memory = *memory_sizes.get(action.route()).context("A route is not in the template")?;
        for &(design, of_action) in &shares {
            let count = requests * of_requests / 100.0 * of_action / 100.0;
            let measured = |what| figure(&actions::figure(action, rows, design, what));
            let working = (measured("working ms")? + UNSEEN_MS) * (MB_FOR_A_CORE / memory).max(1.0);
            let waiting = measured("trips")? * actions::DELAY.as_secs_f64() * 1000.0;
            let billed_ms = (working + waiting).ceil() + cold_percent / 100.0 * cold_ms;
            gb_seconds += count * billed_ms / 1000.0 * memory / 1024.0;
            let write_units = measured("write units")? + LIMITER_WRITE_UNITS;
            database += count * prices::database(measured("read units")?, write_units);
            bytes += count * (measured("bytes sent")? + HEADER_BYTES);
        }
    }
    let stored_gb = SOURCE_GB * figure(stored)?;
    Ok([
        requests * prices::GATEWAY_REQUEST,
        requests * prices::LAMBDA_REQUEST + gb_seconds * prices::LAMBDA_GB_SECOND,
        database,
        bytes / GB * prices::TRANSFER_GB,
        requests * LOG_BYTES / GB * prices::LOG_GB,
        FIXED_DOLLARS,
        stored_gb * prices::STORED_GB_MONTH,
        stored_gb * prices::BACKUP_GB_MONTH,
    ])
}

fn assumptions() -> String {
    let share = |(action, rows, percent): (Action, usize, f64)| match action {
        GetKeyValue | SetKeyValue | AddSharedTable => format!("{} {percent}%", action.name()),
        _ => format!("{} at {} rows {percent}%", action.name(), number(rows as f64)),
    };
    let (mix, delay) = (MIX.map(share).join("; "), actions::DELAY.as_millis());
    let (cold_percent, cold_ms) = COLD_START;
    format!(
        "Units, bytes, trips, processor time and stored size are measured in this run. These are assumed:

- The three levels of traffic. Code.org's is not known here.
- The mix of requests: {mix}.
- {WARM_PERCENT}% of requests find their table in the instance's cache, and no browser has it in its own.
- A trip takes {delay} ms. A request takes {UNSEEN_MS} ms more of processor time than measured, and a function's \
speed is in proportion to its memory, up to {MB_FOR_A_CORE} MB.
- {cold_percent}% of requests start a new instance, in {cold_ms} ms.
- A reply has {HEADER_BYTES} bytes of headers, and a request logs {LOG_BYTES} bytes, kept for a month.
- The rate limiter costs a write unit on one request in 30.
- Metrics, alarms, the secret and the scheduled functions come to ${FIXED_DOLLARS}.
- The data is the migrated terabyte. Growth and undo points are left out."
    )
}
