//! Deciding many record writes to one table, for one commit.

use std::collections::BTreeSet;

use datablock_dynamo::Write;
use datablock_model::time::Millis;
use datablock_model::{NameDigest, Record, Result};
use serde::{Deserialize, Serialize};

use super::checks::can_reach;
use crate::commit::ProjectCommit;
use crate::project::{Project, Rights, Verb};
use crate::queue::{Plan, Resource};
use crate::schema::key;
use crate::table::{Edit, Select, TableLookup, TableView};

/// The record's id, unless there is no such record.
type Answer = Option<u64>;

#[derive(Serialize, Deserialize)]
pub(super) struct RecordWrite {
    operation: Operation,
    /// Its sender's, if they may update or delete only their own records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rights: Option<Box<Rights>>,
}

/// An id of `None` names no record.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Operation {
    Create(#[serde(with = "stored")] Record),
    Update(Option<u64>, #[serde(with = "stored")] Record),
    Delete(Option<u64>),
}

impl RecordWrite {
    /// Refuses what the rules forbid whatever is stored.
    pub(super) fn new(operation: &Operation, rights: Rights) -> Result<Self> {
        let is_limited = match operation {
            Operation::Create(record) => {
                rights.check_written(Verb::Create, record).map(|()| false)?
            }
            _ => rights.check(operation.verb())?.is_some(),
        };
        Ok(Self { operation: operation.clone(), rights: is_limited.then(|| rights.into()) })
    }

    pub(super) fn reaches(&self, edit: &Edit, id: u64) -> Result<bool> {
        let verb = self.operation.verb();
        self.rights.as_ref().map_or(Ok(edit.has(id)), |rights| can_reach(edit, rights, verb, id))
    }

    /// A refusal leaves the edit as it was.
    pub(super) fn apply(&self, edit: &mut Edit) -> Result<Answer> {
        match &self.operation {
            Operation::Create(record) => return edit.create(record).map(Some),
            Operation::Update(Some(id), record) if self.reaches(edit, *id)? => {
                self.rights.iter().try_for_each(|it| it.check_written(Verb::Update, record))?;
                edit.update(*id, record)?;
            }
            Operation::Delete(Some(id)) if self.reaches(edit, *id)? => edit.delete(*id)?,
            _ => return Ok(None),
        }
        Ok(self.operation.id())
    }

    fn fits(&self, edit: &Edit) -> bool {
        self.operation.id().is_none_or(|id| edit.can_replace(id))
    }

    fn is_create(&self) -> bool {
        matches!(self.operation, Operation::Create(_))
    }
}

/// Reads the cells that say whose the records are, for those writes that depend on it.
pub(super) async fn inspect(edit: &mut Edit<'_>, writes: &[RecordWrite]) -> Result<()> {
    let limited = || writes.iter().filter_map(|it| it.operation.id().zip(it.rights.as_ref()));
    let columns = BTreeSet::from_iter(limited().flat_map(|(_, rights)| rights.columns().cloned()));
    edit.inspect(limited().map(|(id, _)| id).collect(), Select::Only(&Vec::from_iter(columns)))
        .await
}

impl Operation {
    fn verb(&self) -> Verb {
        match self {
            Self::Create(_) => Verb::Create,
            Self::Update(..) => Verb::Update,
            Self::Delete(_) => Verb::Delete,
        }
    }

    pub(super) fn id(&self) -> Option<u64> {
        match self {
            Self::Create(_) => None,
            Self::Update(id, _) | Self::Delete(id) => *id,
        }
    }
}

pub(super) struct RecordQueue<'a> {
    pub project: &'a Project,
    pub name: &'a str,
}

impl Resource for RecordQueue<'_> {
    type Write = RecordWrite;
    type Answer = Answer;

    fn id(&self) -> NameDigest {
        NameDigest::of(self.name)
    }

    async fn plan(
        &self,
        writes: &[RecordWrite],
        queue_until: Option<Millis>,
    ) -> Result<Plan<Answer>> {
        let project = self.project;
        let (state, mut lookups, _) = TableLookup::to_edit(project, &[self.name], None).await?;
        let lookup = lookups.remove(0);
        if let Some(table) = TableView::find(&project.store, &lookup).await? {
            let mut edit = Edit::new(&table);
            edit.look_up(writes.iter().filter_map(|write| write.operation.id())).await?;
            inspect(&mut edit, writes).await?;
            edit.head.queue_until = queue_until.unwrap_or(table.head.queue_until);
            let decide = |write: &RecordWrite| write.fits(&edit).then(|| write.apply(&mut edit));
            let answers = writes.iter().map_while(decide).collect();
            return Ok(Plan { answers, writes: edit.into_writes()? });
        }
        let (answers, commit) = first_records(project, &lookup, writes, queue_until)?;
        let Some(commit) = commit else { return Ok(Plan { answers, writes: Vec::new() }) };
        let Err(refusal) = commit.check_room(&state) else {
            return Ok(Plan { answers, writes: commit.into_writes(&project.store, &state)?.0 });
        };
        let refuse = |write: &RecordWrite| {
            Err(if write.is_create() { refusal.clone() } else { lookup.not_found() })
        };
        Ok(Plan { answers: writes.iter().map(refuse).collect(), writes: commit.checks(&state) })
    }

    fn divert(&self, until: Millis) -> Vec<Write> {
        vec![divert_table(self.project, self.name, until)]
    }
}

/// An update that tells a table's new writes to queue until then.
pub(crate) fn divert_table(project: &Project, name: &str, until: Millis) -> Write {
    // The time may only rise. A put of the head is conditional on it, and a refusal must be final
    // even if an earlier try of that put is still on its way.
    Write::update(key::head(project.id, NameDigest::of(name)), "SET #queue_until = :until")
        .only_if_present()
        .only_if("attribute_not_exists(#queue_until) OR #queue_until <= :until")
        .with(":until", until)
}

/// Decides writes to a table that does not exist. If one creates a record, the commit makes it.
pub(super) fn first_records(
    project: &Project,
    lookup: &TableLookup,
    writes: &[RecordWrite],
    queue_until: Option<Millis>,
) -> Result<(Vec<Result<Answer>>, Option<ProjectCommit>)> {
    let table = TableView::blank(&project.store, lookup)?;
    let mut edit = Edit::new(&table);
    edit.head.queue_until = queue_until.unwrap_or_default();
    let decide = |write: &RecordWrite| {
        write.fits(&edit).then(|| {
            match write.is_create() {
                true => lookup.check_new()?,
                false if edit.is_empty() => return Err(lookup.not_found()),
                false => {}
            }
            write.apply(&mut edit)
        })
    };
    let answers = writes.iter().map_while(decide).collect();
    if edit.is_empty() {
        return Ok((answers, None));
    }
    Ok((answers, Some(ProjectCommit::new("create_record").create(lookup, edit)?)))
}

/// A record as the text that its item will hold.
mod stored {
    use serde::{Deserialize, Deserializer, Serializer};

    use datablock_model::Record;

    pub(super) fn serialize<S: Serializer>(
        record: &Record,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&record.to_stored())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Record, D::Error> {
        Record::from_stored(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
