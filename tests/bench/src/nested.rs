//! A tree of related records, loaded by `import_nested` and by `create_record` for each.

use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::context::Context;
use crate::report::{Section, Table, number, times};
use crate::side::{Design, Rig, Sample, Side};
use crate::targets::met;

/// Each has a portrait and four books, and each book two reviews: 14 records.
const AUTHORS: [usize; 2] = [107, 2_000];
const TABLES: [&str; 4] = ["authors", "portrait", "books", "reviews"];
const IMPORTS: usize = 5;
const TIME_TARGET: f64 = 50.0;
const UNITS_TARGET: f64 = 20.0;

#[derive(Default)]
struct Total {
    records: usize,
    time: Duration,
    write_units: f64,
}

pub(crate) async fn run(_: &Context) -> Result<Section> {
    let mut table = Table::new([
        "Records:",
        "One by one, ms:",
        "Nested, ms:",
        "Faster:",
        "One by one, write units:",
        "Nested, write units:",
        "Fewer:",
        "Targets met",
    ]);
    for authors in AUTHORS {
        let (rig, mut rng) = (Rig::start().await, Rng::with_seed(1));
        let authors: Vec<Value> = (0..authors).map(|_| author(&mut rng)).collect();
        let (nested, imported) = median_import(&rig, &authors).await?;
        let (single, mut total) = (rig.project(Design::Warm).await?, Total::default());
        for author in &authors {
            create(&single, "authors", author, None, &mut total).await?;
        }
        for name in TABLES {
            let read = json!({"table_name": name});
            let created = single.client.ok("read_records", read.clone()).await;
            ensure!(imported.client.ok("read_records", read).await == created, "{name} differs");
        }
        let [slow, fast] = [total.time, nested.time].map(|time| 1000.0 * time.as_secs_f64());
        let [many, few] = [total.write_units, nested.cost.write_units];
        table.row([
            number(total.records as f64),
            number(slow),
            number(fast),
            times(slow, fast),
            number(many),
            number(few),
            times(many, few),
            met(slow / fast >= TIME_TARGET && many / few >= UNITS_TARGET).to_string(),
        ]);
    }
    Ok(Section::default().with(table).with(format_args!(
        "The targets are {TIME_TARGET}× faster, with {UNITS_TARGET}× fewer write units. The nested \
         time is the median of {IMPORTS} imports into new projects. Both ways are checked to leave \
         the same records."
    )))
}

async fn median_import(rig: &Rig, authors: &[Value]) -> Result<(Sample, Side)> {
    let mut imports = Vec::new();
    for _ in 0..IMPORTS {
        let side = rig.project(Design::Cold).await?;
        let sample = side.call("import_nested", json!({"tables": {"authors": authors}})).await?;
        imports.push((sample, side));
    }
    imports.sort_by_key(|(sample, _)| sample.time);
    Ok(imports.swap_remove(IMPORTS / 2))
}

/// Creates a record, and then its children with its id.
async fn create(
    side: &Side,
    table: &str,
    tree: &Value,
    parent: Option<(&str, &Value)>,
    total: &mut Total,
) -> Result<()> {
    let fields = tree.as_object().into_iter().flatten();
    let (children, cells): (Vec<_>, Vec<_>) =
        fields.partition(|(_, field)| field.is_array() || field.is_object());
    let link = parent.map(|(table, id)| (format!("{table}_id"), id.clone()));
    let record: Value =
        cells.into_iter().map(|(name, cell)| (name.clone(), cell.clone())).chain(link).collect();
    let sample =
        side.call("create_record", json!({"table_name": table, "record_json": record})).await?;
    total.records += 1;
    total.time += sample.time;
    total.write_units += sample.cost.write_units;

    let created: Value = serde_json::from_str(&sample.reply)?;
    for (name, field) in children {
        for child in field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice) {
            Box::pin(create(side, name, child, Some((table, &created["id"])), total)).await?;
        }
    }
    Ok(())
}

/// The text is random letters, which compress less than real words would.
fn author(rng: &mut Rng) -> Value {
    fn text(rng: &mut Rng, letters: usize) -> String {
        (0..letters).map(|_| rng.lowercase()).collect()
    }
    let review = |rng: &mut Rng| json!({"stars": rng.u8(1..=5), "text": text(rng, 40)});
    let book = |rng: &mut Rng| json!({"title": text(rng, 20), "pages": rng.u16(40..900), "reviews": [review(rng), review(rng)]});
    json!({
        "name": text(rng, 14),
        "born": rng.u16(1700..2000),
        "portrait": {"file": text(rng, 12)},
        "books": [book(rng), book(rng), book(rng), book(rng)],
    })
}
