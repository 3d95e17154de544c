//! Actions on several tables at once: adding a lesson's starter tables, and clearing a project.

use datablock_model::json::extent;
use datablock_model::limits::Limits;
use datablock_model::{Error, GridBuilder, Record, Result, json, limits, quoted};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::commit::{HeadChange, ProjectCommit, StagedWrite, UndoPointId, back_off_with_lease};
use crate::project::{KeySet, Project, ProjectState};
use crate::schema::range;
use crate::table::{EncodedTable, Head, StagedTable, TableLookup, Tables};

impl Tables<'_> {
    /// Creates those of the tables that do not exist, all or none. Each is a JSON list of records.
    pub async fn populate(self, tables: &IndexMap<String, &str>) -> Result<()> {
        let project = self.0;
        let names: Vec<&str> = tables.keys().map(String::as_str).collect();
        let mut staged: Option<(Vec<String>, StagedWrite, Vec<StagedTable>)> = None;
        let mut attempts = project.store.db.attempts();
        loop {
            let (state, mut lookups) = TableLookup::many(project, &names).await?;
            lookups.retain(|lookup| lookup.head.is_none());
            if lookups.is_empty() {
                return Ok(());
            }
            // A commit must use every table of a staged write. If someone has created one of them
            // meanwhile, the others are staged again.
            let absent: Vec<String> = lookups.iter().map(|lookup| lookup.name.clone()).collect();
            let (_, staged_write, new_tables) = match staged
                .take()
                .filter(|(names, ..)| *names == absent)
            {
                Some(same) => staged.insert(same),
                None => {
                    let encode = |name: &String| starter_table(name, tables[name], state.limits());
                    let (staged_write, new_tables) =
                        StagedWrite::of(project, absent.iter().map(encode).collect::<Result<_>>()?)
                            .await?;
                    staged.insert((absent, staged_write, new_tables))
                }
            };
            let mut commit = ProjectCommit::new("populate_tables").releasing(staged_write);
            for (lookup, table) in lookups.iter().zip(new_tables) {
                commit = commit.replace(lookup, Some(table.named(&lookup.name)?));
            }
            if commit.apply(&project.store, &state).await?.is_some() {
                return Ok(());
            }
            attempts.back_off().await?;
        }
    }
}

impl Project {
    /// Removes every table and key.
    pub async fn clear_all_data(&self) -> Result<Option<UndoPointId>> {
        let mut attempts = self.store.db.attempts();
        loop {
            let (state, heads) = self.tables().heads().await?;
            if self.seems_empty(&state, &heads).await? {
                if self.is_still_empty(&state).await? {
                    return Ok(None);
                }
                attempts.back_off().await?;
                continue;
            }
            let remove = |head: &Head| HeadChange {
                name_digest: head.name_digest,
                before: Some(head.clone()),
                after: None,
            };
            let commit = ProjectCommit {
                tables: heads.iter().map(remove).collect(),
                keys: Some(KeySet { generation: self.store.new_generation(), count: 0 }),
                ..ProjectCommit::new("clear_all_data")
            };
            // A query can miss a head whose transaction the Project item already shows.
            if heads.len() as u64 == state.table_count
                && let Some(committed) = commit.apply_unchecked(&self.store, &state).await?
            {
                return Ok(committed.undo_point);
            }
            back_off_with_lease(self, &mut attempts, &heads).await?;
        }
    }

    /// A last table or key can still show after its count has fallen to zero.
    async fn seems_empty(&self, state: &ProjectState, heads: &[Head]) -> Result<bool> {
        if state.table_count > 0 || state.key_count > 0 || !heads.is_empty() {
            return Ok(false);
        }
        let mut keys = self.store.db.pages(range::key_values(state.key_generation)).of_at_most(1);
        Ok(keys.next().await?.is_none())
    }

    /// The reverse: the project's first table or key may be readable while its count is still zero. A
    /// read would see that stale count, so this sends a write that changes nothing, which DynamoDB
    /// holds back until the transaction is complete.
    async fn is_still_empty(&self, state: &ProjectState) -> Result<bool> {
        let nothing = state.update("SET #key_count = #key_count");
        let check = nothing.only_if_equal("table_count", 0).only_if_equal("key_count", 0);
        self.store.db.write(check.repeatable()).await.map_err(Error::unapplied)
    }
}

fn starter_table(name: &str, list: &str, limits: Limits) -> Result<EncodedTable> {
    limits::check_table_name(name)?;
    extent::check_items(list, limits.rows, |count| limits.check_rows(count))?;
    let records: Vec<&RawValue> = json::parse(list, "a starter table")?;
    let mut grid = GridBuilder::default();
    for (id, text) in (1..).zip(records) {
        let mut add = || {
            let record = Record::parse(text.get())?;
            record.check_new(limits)?;
            let known = grid.columns().len();
            grid.push(id, &record);
            if grid.columns().len() > known {
                limits::check_columns(grid.columns())
            } else {
                Ok(())
            }
        };
        add().map_err(|error| error.at(format_args!("Record {id} of {}", quoted(name))))?;
    }
    EncodedTable::new(&grid.finish())
}
