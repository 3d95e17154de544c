//! What an operator needs to know about a project, without its data.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use datablock_model::time::rfc3339;
use datablock_model::{Channel, ChannelDigest};
use datablock_store::project::{Backend, Origin, Project, ProjectState, Status};
use datablock_store::{Store, TableView};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Summary {
    channel: Channel,
    digest: ChannelDigest,
    backend: Backend,
    status: Status,
    origin: Option<Origin>,
    created_at: String,
    /// The allowances that are used up now.
    rate_limited: Vec<String>,
    keys: u64,
    undo_points: usize,
    tables: Vec<TableSummary>,
}

#[derive(Serialize)]
struct TableSummary {
    name: String,
    records: u64,
    columns: usize,
    follows_library: bool,
}

impl Summary {
    pub(super) async fn of(store: &Store, state: &ProjectState) -> Result<Self> {
        let project = store.project_as_operator(state.channel.digest());
        let (tables, undo_points) = match state.status {
            Status::Erased => Default::default(),
            _ => (project.tables().open_all().await?, count_undo_points(&project).await?),
        };
        let used_up = state.throttled.iter().filter(|(_, until)| **until > store.now());

        Ok(Self {
            channel: state.channel.clone(),
            digest: project.id,
            backend: state.backend,
            status: state.status,
            origin: state.origin,
            created_at: rfc3339(state.created_at),
            rate_limited: used_up.map(|(allowance, _)| allowance.clone()).collect(),
            keys: state.key_count,
            undo_points,
            tables: tables.iter().map(TableSummary::of).collect(),
        })
    }
}

async fn count_undo_points(project: &Project) -> Result<usize> {
    let (mut count, mut before) = (0, None);
    loop {
        let page = project.undo_points().list(before.as_ref()).await?;
        count += page.len();
        before = page.into_iter().map(|(id, _)| id).min();
        if before.is_none() {
            return Ok(count);
        }
    }
}

impl TableSummary {
    fn of(table: &TableView) -> Self {
        Self {
            name: table.name().to_owned(),
            records: table.rows(),
            columns: 1 + table.columns().count(),
            follows_library: table.follows_dataset(),
        }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Channel       {}", self.channel)?;
        writeln!(f, "Digest        {}", self.digest)?;
        writeln!(f, "Backend       {:?}", self.backend)?;
        writeln!(f, "Status        {:?}", self.status)?;
        writeln!(f, "Created       {}", self.created_at)?;
        if let Some(origin) = self.origin {
            writeln!(f, "Migrated from {origin:?}")?;
        }
        if !self.rate_limited.is_empty() {
            writeln!(f, "Rate limited  {}", self.rate_limited.join(", "))?;
        }
        writeln!(f, "Keys          {}", self.keys)?;
        writeln!(f, "Undo points   {}", self.undo_points)?;
        write!(f, "Tables        {}", self.tables.len())?;
        for TableSummary { name, records, columns, follows_library } in &self.tables {
            let note = if *follows_library { ", following the library" } else { "" };
            // Quoted, so that a student's name for a table cannot drive the terminal.
            write!(f, "\n  {name:?}: {records} records, {columns} columns{note}")?;
        }
        Ok(())
    }
}
