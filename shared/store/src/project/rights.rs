//! What one caller may do with one table, or with the keys. This alone decides, for every route.

use datablock_model::time::Millis;
use datablock_model::{Digest, Error, Grid, Kind, Record, Result, json, quoted};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::identity::Identity;
use super::rules::{Exceptions, Party, Permissions, Verb, Who};
use super::state::ProjectState;

/// What a rule is about.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Subject<'a> {
    /// By the name that it is stored under.
    Table(&'a str),
    Keys,
    /// Any table that has no rules of its own.
    Default,
}

/// They travel with a queued write, since only the queue's leader sees what that replaces.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rights {
    grants: Permissions<Grant>,
    has_credentials: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Grant {
    All,
    Own(RowFilter),
    Nothing,
}

/// The records that have one user's id in one of some columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowFilter {
    pub columns: Vec<String>,
    /// The cells that stand for the user: their id as a string, and as a number if it is one.
    cells: Vec<String>,
}

impl Rights {
    pub(crate) fn of(
        caller: &Identity,
        state: &ProjectState,
        subject: Subject,
        now: Millis,
    ) -> Self {
        let (rules, has_key) = (state.rules(), state.accepts_key(caller.api_key, now));
        let exceptions = match subject {
            Subject::Table(name) => table_rules(state, &rules.tables, name),
            Subject::Keys => Some(&rules.keys),
            Subject::Default => None,
        };
        let grant = |verb| {
            let who = exceptions.and_then(|it| it.get(verb)).unwrap_or(rules.default.get(verb));
            match grant(who, caller, has_key) {
                _ if caller.is_viewer && verb == Verb::Read => Grant::All,
                Grant::Own(_) if matches!(subject, Subject::Keys) => Grant::Nothing,
                grant => grant,
            }
        };
        Self { grants: Permissions::from_fn(grant), has_credentials: caller.has_token || has_key }
    }

    /// Whether it holds for any record at all.
    pub(crate) fn allows(&self, verb: Verb) -> bool {
        *self.grants.get(verb) != Grant::Nothing
    }

    /// Refuses, or gives the filter if it holds only for some records.
    pub(crate) fn check(&self, verb: Verb) -> Result<Option<&RowFilter>> {
        match self.grants.get(verb) {
            Grant::All => Ok(None),
            Grant::Own(filter) => Ok(Some(filter)),
            Grant::Nothing => Err(self.refusal(verb, "this data")),
        }
    }

    pub(crate) fn allows_on(&self, verb: Verb, record: &Record) -> bool {
        self.check(verb).is_ok_and(|filter| filter.is_none_or(|filter| filter.admits(record)))
    }

    /// Refuses a record that would not be its writer's own.
    pub(crate) fn check_written(&self, verb: Verb, record: &Record) -> Result<()> {
        match self.check(verb)?.filter(|filter| !filter.admits(record)) {
            None => Ok(()),
            Some(filter) => Err(Kind::Forbidden.because(format!(
                "This table's rules need your user id in the record's {}.",
                Vec::from_iter(filter.columns.iter().map(|it| quoted(it))).join(" or ")
            ))),
        }
    }

    /// The columns that they depend on.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        let filters = Verb::ALL.into_iter().filter_map(|verb| self.check(verb).ok().flatten());
        filters.flat_map(|filter| &filter.columns)
    }

    pub(crate) fn refusal(&self, verb: Verb, what: &str) -> Error {
        let action = match verb {
            Verb::Read => "read",
            Verb::Create => "add to",
            Verb::Update => "change",
            Verb::Delete => "delete",
        };
        refusal(self.has_credentials, &format!("{action} {what}"))
    }
}

pub(crate) fn check_graphql(caller: &Identity, state: &ProjectState, now: Millis) -> Result<()> {
    let has_key = state.accepts_key(caller.api_key, now);
    match caller.is_viewer || grant(&state.rules().graphql(), caller, has_key) == Grant::All {
        true => Ok(()),
        false => Err(refusal(caller.has_token || has_key, "use GraphQL")),
    }
}

fn refusal(has_credentials: bool, action: &str) -> Error {
    match has_credentials {
        true => Kind::Forbidden.because(format!(
            "This project's rules do not let you {action}. Its owner can change them with set_access."
        )),
        false => Kind::Unauthorized.because(format!(
            "This project's rules do not let you {action} without a valid token or API key. \
             Its owner can change them with set_access."
        )),
    }
}

fn grant(who: &Who, caller: &Identity, has_key: bool) -> Grant {
    let holds = |party: &Party| match party {
        Party::Anyone => true,
        Party::ApiKey => has_key,
        Party::User => caller.user.is_some(),
        Party::Group(name) => caller.user.as_ref().is_some_and(|user| user.groups.contains(name)),
        Party::Column(_) | Party::Owner | Party::Other(_) => false,
    };
    if caller.is_owner || who.parties().iter().any(holds) {
        return Grant::All;
    }
    let column =
        |party: &Party| if let Party::Column(name) = party { Some(name.clone()) } else { None };
    match (Vec::from_iter(who.parties().iter().filter_map(column)), &caller.user) {
        (columns, Some(user)) if !columns.is_empty() => {
            Grant::Own(RowFilter::new(columns, &user.id))
        }
        _ => Grant::Nothing,
    }
}

/// A migrated table may have its rules under the name that its app knows it by.
fn table_rules<'a>(
    state: &ProjectState,
    tables: &'a [(String, Exceptions)],
    stored: &str,
) -> Option<&'a Exceptions> {
    let is_spelling = |name: &str| state.is_spelling_of(name, stored);
    let exact = tables.iter().find(|(name, _)| name == stored);
    exact.or_else(|| tables.iter().find(|(name, _)| is_spelling(name))).map(|(_, rules)| rules)
}

impl RowFilter {
    fn new(columns: Vec<String>, user: &str) -> Self {
        let number = user.parse::<u64>().ok().map(|it| it.to_string()).filter(|it| it == user);
        Self { columns, cells: [json::string(user)].into_iter().chain(number).collect() }
    }

    pub(crate) fn admits(&self, record: &Record) -> bool {
        self.columns.iter().filter_map(|name| record.cell(name)).any(|cell| self.is_user(cell))
    }

    /// The ids of those records in a grid.
    pub(crate) fn ids_in<'a>(&'a self, grid: &'a Grid) -> impl Iterator<Item = u64> + 'a {
        let columns = self.columns.iter().filter_map(|name| grid.columns.get(name));
        let cells = columns.flat_map(|column| grid.ids.iter().zip(column.cells()));
        cells.filter(|(_, cell)| cell.is_some_and(|cell| self.is_user(cell))).map(|(id, _)| *id)
    }

    /// What is cached for one filter must not be given under another.
    pub(crate) fn digest(&self) -> Digest {
        Digest::of_parts(self.cells.iter().take(1).chain(&self.columns))
    }

    /// A document may list several users in one cell.
    fn is_user(&self, cell: &str) -> bool {
        let is_id = |cell: &str| self.cells.iter().any(|id| id == cell);
        let items = || serde_json::from_str::<Vec<&RawValue>>(cell).unwrap_or_default();
        is_id(cell) || (cell.starts_with('[') && items().iter().any(|item| is_id(item.get())))
    }
}
