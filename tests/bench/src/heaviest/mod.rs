//! Each route's heaviest legal request, and a request far past each limit: whether it stays within
//! its function's memory, and is answered by the deadline.

mod data;
mod excessive;
mod legal;
mod process;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use datablock_functions::api;
use datablock_tests::Stack;
use process::{Measured, Runner};

use crate::report::{Section, Table, number};
use crate::{Context, functions};

const DEADLINE_SECONDS: f64 = 25.0;
const MB_FOR_A_CORE: f64 = 1_769.0;
/// Requests that take less than this of their memory and their time share a line.
const LIGHT_SHARE: f64 = 0.2;

pub(crate) async fn run(context: &Context) -> Result<Section> {
    let stack = Stack::start().await;
    let mut runner = Runner::new(context);
    let wide = legal::send_all(&mut runner, &stack).await?;
    let legal = runner.take();
    for route in api::routes() {
        ensure!(legal.iter().any(|it| it.route == route.name), "{} was not sent", route.name);
    }
    excessive::send_all(&mut runner, &stack, &wide).await?;
    ensure!(runner.surprises.is_empty(), "{}", runner.surprises.join("\n"));

    let (sizes, mut misses) = (functions::memory_sizes()?, Vec::new());
    let mut section = Section::default();
    for (title, all) in [("Legal request", legal), ("Past a limit", runner.take())] {
        let lines: Vec<Line> =
            all.into_iter().map(|it| Line::of(it, &sizes)).collect::<Result<_>>()?;
        misses.extend(lines.iter().filter(|line| line.share() > 1.0).map(Line::label));
        section = section.with(table(title, lines));
    }
    Ok(section.with(match misses.is_empty() {
        true => "None took more than its memory, or passed the deadline.".to_owned(),
        false => format!("**Over its memory or its time:** {}.", misses.join("; ")),
    }))
}

struct Line {
    measured: Measured,
    given_megabytes: f64,
}

impl Line {
    fn of(measured: Measured, sizes: &BTreeMap<String, f64>) -> Result<Self> {
        let given = sizes.get(measured.route).context("A route is not in the template")?;
        Ok(Self { given_megabytes: *given, measured })
    }

    /// Its time, had it been given only the share of a core that Lambda gives its function.
    fn seconds_at_its_share(&self) -> f64 {
        let slowdown = (MB_FOR_A_CORE / self.given_megabytes).max(1.0);
        self.measured.seconds + self.measured.processor_seconds * (slowdown - 1.0)
    }

    /// Of its memory or of its time, whichever is more.
    fn share(&self) -> f64 {
        let memory = self.measured.megabytes / self.given_megabytes;
        memory.max(self.seconds_at_its_share() / DEADLINE_SECONDS)
    }

    fn label(&self) -> String {
        format!("`{}`, {}", self.measured.route, self.measured.about)
    }
}

/// A request that was sent to several routes is shown by its worst.
fn table(title: &str, mut lines: Vec<Line>) -> Table<6> {
    let mut table = Table::new([
        title,
        "Answer",
        "Peak MB:",
        "Given MB:",
        "Processor seconds:",
        "Seconds at its share:",
    ]);
    lines.sort_by(|a, b| b.share().total_cmp(&a.share()));
    let mut row = |label: String, line: &Line| {
        let Measured { answer, megabytes, processor_seconds, .. } = &line.measured;
        let [peak, given, processor, seconds] =
            [*megabytes, line.given_megabytes, *processor_seconds, line.seconds_at_its_share()]
                .map(number);
        table.row([label, answer.clone(), peak, given, processor, seconds]);
    };
    let (mut shown, mut light) = (Vec::new(), Vec::new());
    for line in &lines {
        let Measured { about, is_legal, .. } = line.measured;
        if is_legal && line.share() < LIGHT_SHARE {
            light.push(line);
        } else if is_legal || !shown.contains(&about) {
            shown.push(about);
            row(line.label(), line);
        }
    }
    if let Some(worst) = light.first() {
        row(format!("The heaviest of {} others: {}", light.len(), worst.label()), worst);
    }
    table
}
