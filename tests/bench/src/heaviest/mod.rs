//! Each route's heaviest legal request, and a request far past each limit: whether it stays within
//! its function's memory, and is answered by the deadline.

mod data;
mod excessive;
mod legal;
mod process;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use datablock_functions::api;
use datablock_functions::http::Caller;
use datablock_tests::Stack;
use process::{Measured, Runner};

use crate::context::Context;
use crate::functions;
use crate::report::{Section, Table, number};

const DEADLINE_SECONDS: f64 = 25.0;
const MB_FOR_A_CORE: f64 = 1_769.0;
const LINES_SHOWN: usize = 3;

pub(crate) async fn run(context: &Context) -> Result<Section> {
    let stack = Stack::start().await;
    let mut runner = Runner::new(context);
    let wide = legal::send_all(&mut runner, &stack).await?;
    let legal = runner.take();
    // `serve` takes no signature, and that route has the handler of `graphql`.
    for route in api::routes().filter(|route| route.caller != Caller::Iam) {
        ensure!(legal.iter().any(|it| it.route == route.name), "{} was not sent", route.name);
    }
    excessive::send_all(&mut runner, &stack, &wide).await?;
    ensure!(runner.surprises.is_empty(), "{}", runner.surprises.join("\n"));

    let sizes = functions::memory_sizes()?;
    let all = legal.into_iter().chain(runner.take()).map(|it| Line::of(it, &sizes));
    let mut lines: Vec<Line> = all.collect::<Result<_>>()?;
    lines.sort_by(|a, b| b.share().total_cmp(&a.share()));
    let misses: Vec<_> = lines.iter().filter(|line| line.share() > 1.0).map(Line::label).collect();
    let section = Section::default()
        .with(table(lines.iter().take(LINES_SHOWN)))
        .file("benchmark/heaviest.csv", table(lines.iter()).to_csv()?);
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

fn table<'a>(lines: impl Iterator<Item = &'a Line>) -> Table<7> {
    let mut table = Table::new([
        "Request",
        "Legal",
        "Answer",
        "Peak MB:",
        "Given MB:",
        "Processor seconds:",
        "Seconds at its share:",
    ]);
    for line in lines {
        let Measured { answer, megabytes, processor_seconds, is_legal, .. } = &line.measured;
        let [peak, given, processor, seconds] =
            [*megabytes, line.given_megabytes, *processor_seconds, line.seconds_at_its_share()]
                .map(number);
        let legal = if *is_legal { "yes" } else { "no" }.to_owned();
        table.row([line.label(), legal, answer.clone(), peak, given, processor, seconds]);
    }
    table
}
