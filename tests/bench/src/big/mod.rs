//! A table of 2,000,000 rows and 12 columns, and a folded one of 20,000.

mod aggregates;
mod command;
mod costs;
mod data;

use anyhow::Result;

use crate::context::Context;
use crate::report::Section;
use crate::results::Results;
use crate::side::Rig;

const ROWS: u64 = 2_000_000;

pub(crate) async fn run(context: &Context) -> Result<Section> {
    let (rig, mut results) = (Rig::start().await, Results::new());
    let [tenth, whole] = ["tenth.csv", "t.csv"].map(|name| context.scratch.path().join(name));
    data::write(&tenth, ROWS / 10)?;
    data::write(&whole, ROWS)?;
    let client = rig.stack.project().await;
    command::load(context, &client, &whole).await?;

    costs::of_a_page(&rig, &client, ROWS, &mut results).await?;
    aggregates::compare(context, &client, &whole, &mut results).await?;
    costs::of_a_record(&rig, &client, ROWS, &mut results).await?;
    command::measure(context, &tenth, &whole, &mut results)?;
    costs::after_a_fold(&Rig::start().await, &mut results).await?;
    Ok(Section::default().with(results.0))
}
