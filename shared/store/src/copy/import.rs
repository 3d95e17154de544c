//! Giving a project a whole new set of tables, keys and settings. They are staged aside, and one
//! transaction shows them, unless the tables are too many for one.

use std::collections::{BTreeMap, HashMap};

use datablock_dynamo::{WRITES_A_TRANSACTION, Write};
use datablock_model::snapshot::Place;
use datablock_model::{Channel, Error, Kind, NameDigest, Result, limits};

use super::settings::Settings;
use crate::commit::{HeadChange, ProjectCommit, StagedWrite, back_off_with_lease};
use crate::key_values::KeyValue;
use crate::loading::{Pacer, StreamedTable};
use crate::project::{Backend, KeySet, Party, Project, ProjectState, Rules, SchemaItem};
use crate::schema::{index, key, range};
use crate::store::Store;
use crate::table::{Base, Head, NewTable, TableView};

/// Each may have a head, a retention and metadata. The project, its schema, its keys' retention and
/// the undo point come beside them.
const TABLES_A_STEP: usize = (WRITES_A_TRANSACTION - 4) / 3;

/// What becomes of a project that holds data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfInUse {
    Refuse,
    /// Its tables and keys become an undo point.
    Replace,
}

pub struct ProjectImport<'a> {
    project: Project,
    channel: &'a Channel,
    settings: &'a Settings,
    if_in_use: IfInUse,
    pacer: Pacer,
    tables: BTreeMap<String, (NewTable, Option<StagedWrite>)>,
}

impl<'a> ProjectImport<'a> {
    pub async fn begin(
        store: &Store,
        channel: &'a Channel,
        settings: &'a Settings,
        if_in_use: IfInUse,
    ) -> Result<Self> {
        settings.check()?;
        let (project, pacer) =
            (store.project_as_operator(channel.digest()), Pacer::new(store, None));
        let import = Self { project, channel, settings, if_in_use, pacer, tables: BTreeMap::new() };
        import.check(store.projects().state(channel.digest()).await?.as_ref()).map(|()| import)
    }

    /// Adds a table that follows a dataset, or says that the library has no such dataset.
    pub async fn follow(&mut self, name: &str, dataset: &str) -> Result<bool> {
        let store = &self.project.store;
        if store.datasets().get(dataset).await?.is_none() {
            return Ok(false);
        }
        let base = Base::following(name, dataset, store.now());
        let table = NewTable::new(name, store.new_generation(), base, Vec::new())?;
        self.keep(name, table, None).map(|()| true)
    }

    /// Adds a table that is just as this library has it, or says that it is not.
    pub(super) async fn pin(&mut self, table: &TableView) -> Result<bool> {
        let store = &self.project.store;
        let Some(content) = table.library_content() else { return Ok(false) };
        if store.snapshots().find(Place::Library(content)).await?.is_none() {
            return Ok(false);
        }
        let mut new =
            NewTable::new(table.name(), store.new_generation(), Base::Pinned(content), Vec::new())?;
        (new.head.rows, new.head.last_id) = (table.rows(), table.last_id());
        self.keep(table.name(), new, None).map(|()| true)
    }

    /// Where to put the records of a table, for [`Self::add`].
    pub fn stream(&self, columns: Vec<String>) -> StreamedTable {
        StreamedTable::new(&self.project, &self.pacer, columns)
    }

    pub async fn add(&mut self, name: &str, records: StreamedTable, last_id: u64) -> Result<()> {
        let (write, mut staged) = records.finish(None).await?;
        staged.last_id = staged.last_id.max(last_id);
        self.keep(name, staged.named(name)?, Some(write))
    }

    /// `keys` have their values as canonical JSON.
    pub async fn commit(self, keys: &BTreeMap<String, String>) -> Result<()> {
        let (Project { store, id, .. }, staged_keys) =
            (&self.project, self.stage_keys(keys).await?);
        store.db.charge(self.pacer.cost());
        let mut attempts = store.attempts();
        loop {
            let state = store.projects().state(*id).await?;
            // So a commit whose reply was lost is recognised too.
            if state.as_ref().is_some_and(|it| it.key_generation == staged_keys.0.generation) {
                return Ok(());
            }
            self.check(state.as_ref())?;
            let heads: Vec<Head> = store.db.list(range::heads(*id)).await?;
            // A query can miss a head whose transaction the Project item already shows.
            if heads.len() as u64 == state.as_ref().map_or(0, |state| state.table_count) {
                let (writes, is_last) = self.step(state.as_ref(), &heads, keys, &staged_keys)?;
                match store.db.transact(writes).await {
                    Ok(outcome) if outcome.is_applied() && is_last => return Ok(()),
                    Ok(outcome) if outcome.is_applied() => {
                        attempts = store.attempts();
                        continue;
                    }
                    Err(error) if error.kind == Kind::OutcomeUnknown => {
                        attempts.back_off().await.map_err(|_| error)?;
                        continue;
                    }
                    outcome => drop(outcome?),
                }
            }
            back_off_with_lease(&self.project, &mut attempts, &heads).await?;
        }
    }

    fn check(&self, state: Option<&ProjectState>) -> Result<()> {
        let Some(state) = state else { return Ok(()) };
        state.check_here()?;
        match state.has_data() && !state.is_incomplete && self.if_in_use == IfInUse::Refuse {
            true => Err(Kind::ProjectNotEmpty.because("This project holds data already.")),
            false => Ok(()),
        }
    }

    fn keep(&mut self, name: &str, mut table: NewTable, write: Option<StagedWrite>) -> Result<()> {
        limits::check_table_name(name)?;
        table.head.made_here = !self.settings.escaped_tables.contains(name);
        self.tables.insert(name.to_owned(), (table, write));
        Ok(())
    }

    async fn stage_keys(
        &self,
        keys: &BTreeMap<String, String>,
    ) -> Result<(KeySet, Option<StagedWrite>)> {
        let (store, count) = (&self.project.store, keys.len() as u64);
        if keys.is_empty() {
            return Ok((KeySet { generation: store.new_generation(), count }, None));
        }
        let (write, generations) = StagedWrite::reserve(&self.project, &[0]).await?;
        let item = |(key, json): (&String, &String)| {
            let made_here = !self.settings.escaped_keys.contains(key);
            KeyValue { made_here, ..KeyValue::new(store, key, json) }.to_item(generations[0])
        };
        self.pacer.stage_items(keys.iter().map(item).collect::<Result<_>>()?).await?;
        Ok((KeySet { generation: generations[0], count }, Some(write)))
    }

    /// The next transaction, and whether it is the last. Until then, the project is not served.
    fn step(
        &self,
        old: Option<&ProjectState>,
        heads: &[Head],
        keys: &BTreeMap<String, String>,
        (key_set, key_write): &(KeySet, Option<StagedWrite>),
    ) -> Result<(Vec<Write>, bool)> {
        let store = &self.project.store;
        let state = old.cloned().unwrap_or_else(|| ProjectState {
            rules: Some(Rules::all(Party::Owner)),
            ..ProjectState::new(store, self.channel, Backend::Datablock)
        });
        let (mut commit, is_last) = self.change_tables(heads);
        let mut next = ProjectState { is_incomplete: !is_last, ..state.clone() };
        if is_last {
            next = self.settings.applied_to(next);
            next.paddings = next.paddings_with(self.tables.keys().chain(keys.keys()));
            (next.key_generation, next.key_count) = (key_set.generation, key_set.count);
            // A project that held nothing gets no undo point.
            let replaces = commit.tables.iter().any(|table| table.before.is_some());
            commit.keys = Some(*key_set).filter(|_| replaces || state.key_count > 0);
            commit.writes.extend(key_write.iter().map(StagedWrite::release));
            if let Some(schema) = &self.settings.schema {
                let json = serde_json::to_string(schema).map_err(Error::internal)?;
                let item = SchemaItem::new(state.version + 1, json);
                next.pin = Some(item.pin);
                commit.writes.push(Write::put(index::item(key::schema(self.project.id), &item)?));
            }
        }
        let put = commit.next_state(next, store.now()).put_over(old)?;
        Ok((commit.into_writes_with(store, &state, put)?.0, is_last))
    }

    /// Also says whether no change is left over.
    fn change_tables(&self, heads: &[Head]) -> (ProjectCommit, bool) {
        let mut old: HashMap<_, _> = heads.iter().map(|head| (head.name_digest, head)).collect();
        let mut changes = Vec::new();
        for (name, new) in &self.tables {
            let before = old.remove(&NameDigest::of(name));
            if before.is_none_or(|head| head.generation != new.0.head.generation) {
                changes.push((new.0.head.name_digest, before, Some(new)));
            }
        }
        changes.extend(old.into_iter().map(|(name, head)| (name, Some(head), None)));
        let mut commit = ProjectCommit::new("import_project");
        for &(name_digest, before, new) in changes.iter().take(TABLES_A_STEP) {
            let after = new.map(|(table, _)| table.head.clone());
            commit.tables.push(HeadChange { name_digest, before: before.cloned(), after });
            commit.metadata.extend(new.and_then(|(table, _)| table.metadata.clone()));
            commit
                .writes
                .extend(new.and_then(|(_, write)| write.as_ref()).map(StagedWrite::release));
        }
        (commit, changes.len() <= TABLES_A_STEP)
    }
}
