//! Comparing a project with its source, by the reads that its app would make.

use std::collections::BTreeSet;

use datablock_model::{Error, Kind, Result};
use datablock_store::loading::{Contents, Fingerprint, SourceProject, SourceTable};
use datablock_store::{Select, Store, TableView};

use super::handle::Loader;
use super::load::Load;

/// One way in which a project is not as its source has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Difference {
    /// It was never loaded, or it was erased.
    NoProject,
    Table {
        name: String,
        problem: String,
    },
    Key {
        name: String,
        problem: String,
    },
}

impl Loader {
    pub async fn verify(&self, load: &Load) -> Result<Vec<Difference>> {
        match self.pacer.paced(0, |store| compare(store, &load.source)).await {
            Err(Error { kind: Kind::ProjectNotFound, .. }) => Ok(vec![Difference::NoProject]),
            differences => differences,
        }
    }
}

async fn compare(store: Store, load: &SourceProject) -> Result<Vec<Difference>> {
    let project = store.project_as_operator(load.channel.digest());
    let keys = project.keys();
    let (names, keys) = futures::try_join!(project.tables().names(), keys.all())?;
    let mut names = BTreeSet::from_iter(names);
    let mut differences = Vec::new();
    for source in &load.tables {
        let problem = match names.remove(&source.name) {
            true => compare_table(&project.table(&source.name).open().await?, source).await?,
            false => Some("The table is missing here.".into()),
        };
        let name = source.name.clone();
        differences.extend(problem.map(|problem| Difference::Table { name, problem }));
    }
    let problem = || "The source has no such table.".to_owned();
    differences
        .extend(names.into_iter().map(|name| Difference::Table { name, problem: problem() }));

    for name in keys.keys().chain(load.keys.keys()).collect::<BTreeSet<_>>() {
        let problem = match (keys.get(name), load.keys.get(name)) {
            (here, there) if here == there => continue,
            (None, _) => "The key is missing here.",
            (_, None) => "The source has no such key.",
            _ => "The key's value differs from the source's.",
        };
        differences.push(Difference::Key { name: name.clone(), problem: problem.into() });
    }
    Ok(differences)
}

async fn compare_table(table: &TableView, source: &SourceTable) -> Result<Option<String>> {
    let (follows, should_follow) =
        (table.follows_dataset(), matches!(source.contents, Contents::Following(_)));
    if follows || should_follow {
        let problem =
            "The table follows the library either here or in the source, but not in both.";
        return Ok((follows != should_follow).then(|| problem.into()));
    }
    let grid = table.read(Select::All).await?.grid;
    let (here, there) = (table.last_id() + 1, source.last_id + 1);
    Ok(if grid.rows() != source.rows {
        Some(format!(
            "The table has {} records here, and {} in the source.",
            grid.rows(),
            source.rows
        ))
    } else if Fingerprint::of(&grid) != source.fingerprint {
        Some("The table's records or columns differ from the source's.".into())
    } else {
        (here != there).then(|| format!("The next id is {here} here, and {there} in the source."))
    })
}
