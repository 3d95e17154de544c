//! What one pass found and did.

use datablock_store::project::{Party, Rules, Who};
use serde::Serialize;

use crate::report::Note;

#[derive(Debug, Default, Serialize)]
pub struct Pass {
    pub dry_run: bool,
    pub documents: u64,
    pub tables: usize,
    pub created: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Records that were edited or deleted here, and so were left alone.
    pub changed_here: u64,
    /// Documents that a limit kept out, or kept out of date.
    pub left_out: u64,
    /// Documents with a link to Firebase Storage that was not rewritten.
    pub old_links: u64,
    pub billed_reads: u64,
    /// What Google and DynamoDB charge for it, at list prices.
    pub dollars: f64,
    /// The moment of the database that the project now has.
    pub as_of: String,
    /// When the run that this one went on from began.
    pub resumed_from: Option<String>,
    /// Who can read the project, in a sentence.
    pub readers: String,
    /// Whether this is news from the listener, and not a pass over everything.
    #[serde(skip)]
    pub is_update: bool,
    /// How many notes the report has.
    pub reported: u64,
    pub notes: Vec<Note>,
}

pub(super) fn readers(rules: &Rules) -> String {
    let describe = |party: &Party| match party {
        Party::Anyone => Some("anyone who knows its channel id".to_owned()),
        Party::ApiKey => Some("holders of its API keys".to_owned()),
        Party::User => Some("every signed-in user".to_owned()),
        Party::Group(name) => Some(format!("the group {name:?}")),
        Party::Column(name) => Some(format!("the user whom a record's {name:?} names")),
        Party::Owner | Party::Other(_) => None,
    };
    let grant = |who: &Who, what: String| {
        let parties = Vec::from_iter(who.parties().iter().filter_map(describe));
        (!parties.is_empty()).then(|| format!("{} can read {what}", parties.join(" and ")))
    };
    let own = Vec::from_iter(rules.tables.iter().filter_map(|(name, it)| Some((name, it.read()?))));
    let rest = if own.is_empty() { "every table" } else { "every table without a rule of its own" };
    let tables = own.iter().map(|(name, who)| grant(who, format!("{name:?}")));
    match Vec::from_iter(tables.chain([grant(&rules.default.read, rest.to_owned())]).flatten()) {
        grants if grants.is_empty() => {
            "The project is private: only its owner and viewers can read \
            it. Firestore's security rules were not moved, so open it with set_access."
                .to_owned()
        }
        grants => format!("Besides the project's owner and viewers, {}.", grants.join("; ")),
    }
}
