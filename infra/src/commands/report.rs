//! Reports go to standard output, for people or as JSON.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Output {
    /// Print the report as JSON.
    #[arg(long)]
    pub json: bool,
}

impl Output {
    pub fn report(&self, report: &impl Serialize, description: impl Display) -> Result<()> {
        if self.json { print(serde_json::to_string_pretty(report)?) } else { print(description) }
    }
}

/// Prints a line. A reader that has had enough, such as `head`, is no error.
pub(super) fn print(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Columns that line up. A cell's control characters become spaces, so it cannot drive the terminal.
pub(super) fn table(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = impl Display>>,
) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| cell.to_string().replace(char::is_control, " ")));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
}
