//! A queue's three kinds of item. All of them expire.

use std::collections::BTreeMap;

use datablock_dynamo::{Key, Random, Write};
use datablock_model::time::{HOUR, Millis, SECOND};
use datablock_model::{Error, Kind, Result, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Far longer than any request, so that none sees its items vanish.
const LIFE: Millis = HOUR;
const TIME_DIGITS: usize = 13;

/// A write's place in its queue: the time, and 64 random bits.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Ticket(String);

impl Ticket {
    pub(super) fn new(at: Millis, random: &Random) -> Self {
        Self(format!("{at:0TIME_DIGITS$}{:016x}", random.id().number()))
    }

    /// A bound that sorts before every ticket of this time.
    pub(super) fn before(at: Millis) -> Self {
        Self(format!("{at:0TIME_DIGITS$}"))
    }

    /// A bound that sorts between this ticket and the next.
    pub(super) fn just_after(&self) -> Self {
        Self(format!("{}+", self.0))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn at(&self) -> Millis {
        self.0.get(..TIME_DIGITS).and_then(|digits| digits.parse().ok()).unwrap_or_default()
    }
}

/// The Queue item. Every waiter polls it, so it stays small.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    /// No write up to this ticket can be applied from now on.
    pub(crate) decided: Ticket,
    /// The last commit's last ticket, which names its Receipt.
    pub(crate) committed: Ticket,
    /// The commits up to this ticket are wholly visible. A transaction's items show one by one, so
    /// a writer that trusted its Receipt sooner could answer before its record can be read.
    pub(crate) visible: Ticket,
    /// Until when one instance leads.
    pub(crate) lease: Millis,
}

/// The Pending item. It never changes, so its put may be repeated or arrive late.
#[derive(Serialize, Deserialize)]
pub(super) struct Pending<W> {
    pub ticket: Ticket,
    pub write: W,
    pub expires: u64,
}

/// The Receipt item, which each commit puts under its last ticket. Its lists are JSON text, which
/// takes fewer units than DynamoDB's own maps.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    answers: String,
    /// The sort keys of the items that the commit changed, by partition.
    changed: String,
    expires: u64,
}

type Answers<A> = BTreeMap<Ticket, Result<A, (Kind, String)>>;

impl Receipt {
    pub(super) fn new<A: Serialize>(
        answers: impl Iterator<Item = (Ticket, Result<A>)>,
        writes: &[Write],
        now: Millis,
    ) -> Result<Self> {
        let storable = |error: Error| (error.kind, error.message);
        let answers: Answers<A> =
            answers.map(|(ticket, it)| (ticket, it.map_err(storable))).collect();
        let mut changed = BTreeMap::<&str, Vec<&str>>::new();
        for key in writes.iter().filter_map(Write::changes) {
            changed.entry(&key.partition).or_default().push(&key.sort);
        }
        Ok(Self {
            answers: serde_json::to_string(&answers).map_err(Error::internal)?,
            changed: serde_json::to_string(&changed).map_err(Error::internal)?,
            expires: expiry(now),
        })
    }

    /// What a write was answered, if it was in this commit.
    pub(super) fn answer<A: DeserializeOwned>(&self, ticket: &Ticket) -> Result<Option<Result<A>>> {
        let answer = json::parse_stored::<Answers<A>>(&self.answers)?.remove(ticket);
        Ok(answer.map(|answer| answer.map_err(|(kind, message)| kind.because(message))))
    }

    pub(super) fn changed(&self) -> Result<Vec<Key>> {
        let changed: BTreeMap<String, Vec<String>> = json::parse_stored(&self.changed)?;
        let keys = changed.into_iter().flat_map(|(partition, sorts)| {
            sorts.into_iter().map(move |sort| Key { partition: partition.clone(), sort })
        });
        Ok(keys.collect())
    }
}

pub(super) fn expiry(now: Millis) -> u64 {
    (now + LIFE) / SECOND
}
