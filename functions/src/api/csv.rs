//! A table as a CSV file, in and out.

use datablock_files::csv::ColumnPreview;
use datablock_files::{ColumnTypes, Separator, Summary, csv};
use datablock_model::Result;
use datablock_store::Select;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::params::{Name, OneTable};
use super::undo::done_with_undo_point;
use crate::http::{Call, Csv, Reply, routes};
use crate::permissions::{GET, READ, STAGE};

routes! {
    /// Creates a table from CSV, or replaces its records and columns.
    IMPORT_CSV: POST import_csv {
        effect: Write, caller: Owner, input: Upload, memory: Bulk, uses: STAGE,
        unknown_params: Ignore,
        shown_as: ImportFailed for [
            BadRequest, BodyTooLarge, MaxColumnsExceeded, MaxRecordLengthExceeded, MaxRowsExceeded,
            SchemaMismatch, TableTooLarge
        ],
        example: r#"{"table_name": "pets", "table_data_csv": "name\nZoë\n"}"#,
    }
    /// Gives a table as a CSV file.
    EXPORT_CSV: GET export_csv {
        effect: Read, caller: Owner, input: Query, memory: Table, uses: READ,
        unknown_params: Ignore,
        overflow: Redirect,
        example: r#"{"table_name": "pets"}"#,
    }
    /// Says how `import_csv` would read a file, and stores nothing.
    PREVIEW_CSV: POST preview_csv {
        effect: Read, caller: Owner, input: Upload, memory: Bulk, uses: GET,
        shown_as: ImportFailed for [MaxRecordLengthExceeded, MaxRowsExceeded],
        example: r#"{"table_name": "pets", "table_data_csv": "name;age\nBo;1\n"}"#,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct PreviewCsv {
    /// Not used. It is taken so that one set of parameters serves `import_csv` too.
    #[serde(rename = "table_name")]
    _table_name: Option<Name>,
    table_data_csv: String,
    /// As for `import_csv`.
    #[serde(default)]
    column_types: ColumnTypes,
}

#[derive(Serialize, JsonSchema)]
pub struct Preview {
    separator: Option<Separator>,
    /// Counted from 1.
    header_line: Option<usize>,
    columns: Vec<ColumnPreview>,
    /// The first few, as they would be stored.
    #[schemars(with = "Vec<Map<String, Value>>")]
    records: Box<RawValue>,
    total: u64,
    warnings: Vec<String>,
}

async fn preview_csv(call: &Call, params: PreviewCsv) -> Result<Reply<Preview>> {
    let limits = call.project()?.state().await?.limits();
    let mut import = csv::read(&params.table_data_csv, &params.column_types, limits)?;
    let columns = csv::suggest_types(&mut import);
    let datablock_files::Preview { summary: Summary { total, warnings, .. }, records, report } =
        import.preview()?;
    let (separator, header_line) = (report.separator, report.header_line);
    Reply::json(&Preview { separator, header_line, columns, records, total, warnings })
}

#[derive(Deserialize, JsonSchema)]
pub struct ImportCsv {
    table_name: Name,
    table_data_csv: String,
    /// Types for some columns, in place of casting each of their cells.
    #[serde(default)]
    column_types: ColumnTypes,
}

async fn import_csv(call: &Call, params: ImportCsv) -> Result<Reply<bool>> {
    let import = call.project()?.table(&params.table_name).begin_import().await?;
    let file = csv::read(&params.table_data_csv, &params.column_types, import.limits())?;
    done_with_undo_point(import.write(&file.grid).await?)
}

async fn export_csv(call: &Call, params: OneTable) -> Result<Reply<Csv>> {
    let table = call.project()?.table(&params.table_name).open().await?;
    let file_name = format!("{}.csv", params.table_name.0);
    call.reply_from(&table, Select::All, |grid| {
        Ok(Reply::rendered(csv::write(grid, table.limits, call.deadline())?).attachment(&file_name))
    })
    .await
}
