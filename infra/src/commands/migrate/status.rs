use std::fmt::Write;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use datablock_migrate::status::{Job, Standing};
use datablock_model::time::{Millis, SECOND, rfc3339};
use serde::Serialize;
use serde_json::json;

use crate::commands::report::{Output, table};
use crate::commands::target::{Purpose, Target};

/// Says which migrations are in step, which lag, and whether it is safe to cut over.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock migrate status --frozen-at 2027-01-30T06:00:00Z")]
pub(crate) struct Status {
    /// When writes to Firebase stopped, in UTC. It then fails unless everything was copied after that.
    #[arg(long, value_name = "TIME", value_parser = time)]
    frozen_at: Option<Millis>,
    /// No longer list the migration that has this source or destination.
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    forget: Option<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    job: Job,
    standing: Standing,
}

impl Status {
    pub(super) async fn run(self) -> Result<()> {
        let store = self
            .target
            .open(if self.forget.is_some() { Purpose::Change } else { Purpose::Read })
            .await?;
        let mut jobs = Job::all(&store).await?;
        if let Some(name) = &self.forget {
            let position =
                jobs.iter().position(|job| [&job.source, &job.destination].contains(&name));
            jobs.remove(position.with_context(|| format!("No migration is from or to {name}."))?)
                .forget(&store)
                .await?;
        }
        let now = store.now();
        let lines = Vec::from_iter(
            jobs.into_iter().map(|job| Line { standing: job.standing(now, self.frozen_at), job }),
        );
        let is_safe =
            !lines.is_empty() && lines.iter().all(|line| line.standing == Standing::InStep);
        let as_of = lines
            .iter()
            .filter_map(|line| Some(line.job.outcome.as_ref()?.as_of))
            .min()
            .unwrap_or_default();
        let verdict = match (lines.is_empty(), is_safe, self.frozen_at) {
            (true, ..) => "Nothing has been migrated to this store.".to_owned(),
            (false, false, _) => "It is not safe to cut over.".to_owned(),
            (false, true, Some(_)) => "It is safe to cut over.".to_owned(),
            (false, true, None) => {
                format!(
                    "It is safe to cut over if nothing has been written to Firebase since {}.",
                    rfc3339(as_of)
                )
            }
        };
        let report = json!({"migrations": lines, "safe_to_cut_over": is_safe});
        self.output.report(&report, describe(&lines, now)? + &verdict)?;
        ensure!(
            is_safe || self.frozen_at.is_none(),
            "Not everything has been copied since writes stopped."
        );
        Ok(())
    }
}

fn describe(lines: &[Line], now: Millis) -> Result<String> {
    let row = |Line { job, standing }: &Line| {
        let outcome = job.outcome.clone().unwrap_or_default();
        let age = humantime::format_duration(Duration::from_secs(
            now.saturating_sub(outcome.as_of) / SECOND,
        ));
        let standing = match standing {
            Standing::InStep if outcome.is_listening => "in step, listening".to_owned(),
            Standing::InStep => format!("in step {age} ago"),
            Standing::Lagging => format!("lags by {age}"),
            Standing::Unfinished => "its first run has not ended".to_owned(),
            Standing::Incomplete => format!("{} left out", outcome.left_out),
            Standing::Failed => "failed".to_owned(),
        };
        [
            job.kind.to_string(),
            standing,
            outcome.contents,
            format!("{} to {}", job.source, job.destination),
        ]
    };
    let mut text: String = table(lines.iter().map(row))
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect();
    for Line { job, .. } in lines {
        for remark in job.failure.iter().chain(job.outcome.iter().flat_map(|it| &it.remarks)) {
            writeln!(&mut text, "{}: {}", job.kind, remark.replace(char::is_control, " "))?;
        }
    }
    Ok(text)
}

fn time(text: &str) -> Result<Millis> {
    let time =
        humantime::parse_rfc3339(text).ok().context("it must be like 2027-01-30T06:00:00Z")?;
    Ok(time.duration_since(UNIX_EPOCH)?.as_millis() as Millis)
}
