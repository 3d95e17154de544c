//! The recent changes that a head lists, for caches and the change feed to catch up from.

use datablock_model::Result;
use datablock_model::time::{Millis, SECOND};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

const MAX_COMMITS: usize = 64;
/// Past this many, reading the table again costs less than fetching each record.
const MAX_CHANGES: u64 = 1_000;
/// A commit's records can show after its head. Readers learn from the log which ones to wait for,
/// so a commit stays this long after the next, however much room it takes.
const TIME_TO_SHOW: Millis = 2 * SECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change {
    pub revision: u64,
    pub kind: ChangeKind,
    pub id: u64,
    pub at: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Create,
    Update,
    Delete,
    /// Columns were added, and no record changed.
    Columns,
}

impl ChangeKind {
    const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Delete, Self::Columns];
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ByteBuf", into = "ByteBuf")]
pub(super) struct ChangeLog {
    /// When the revision before the first run was made.
    began: Millis,
    runs: Vec<Run>,
}

/// Changes of one kind to consecutive ids, in one commit.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Run {
    kind: ChangeKind,
    first_id: u64,
    count: u16,
    at: Millis,
}

/// A run as it is stored, in varints: its first id with its kind, its count, and the time since
/// the run before.
type PackedRun = (u64, u16, Millis);

impl ChangeLog {
    pub(super) fn beginning(at: Millis) -> Self {
        Self { began: at, runs: Vec::new() }
    }

    /// Oldest first. `last` is the revision that they led up to.
    pub(super) fn changes(&self, last: u64) -> Vec<Change> {
        let each = self.runs.iter().flat_map(|run| (0..run.count).map(move |n| (run, n)));
        let change = |(revision, (run, n)): (u64, (&Run, u16))| Change {
            revision,
            kind: run.kind,
            id: run.first_id + u64::from(n),
            at: run.at,
        };
        let listed = self.runs.iter().map(|run| u64::from(run.count)).sum();
        ((last + 1).saturating_sub(listed)..).zip(each).map(change).collect()
    }

    /// When the revision that is this many changes old was made, if the log reaches it.
    pub(super) fn time_before(&self, mut changes: u64) -> Option<Millis> {
        for run in self.runs.iter().rev() {
            match changes.checked_sub(run.count.into()) {
                Some(more) => changes = more,
                None => return Some(run.at),
            }
        }
        (changes == 0).then_some(self.began)
    }

    /// Changes with the same time count as one commit.
    pub(super) fn push(&mut self, kind: ChangeKind, id: u64, now: Millis) {
        let at = self.runs.last().map_or(self.began, |run| run.at).max(now);
        match self.runs.last_mut() {
            Some(run)
                if (run.kind, run.at, run.first_id + u64::from(run.count)) == (kind, at, id)
                    && run.count < u16::MAX =>
            {
                run.count += 1;
            }
            _ => self.runs.push(Run { kind, first_id: id, count: 1, at }),
        }
    }

    /// Forgets old commits, so that the log takes about `room` bytes at most.
    pub(super) fn trim(&mut self, room: usize) {
        let now = self.time_before(0).unwrap_or_default();
        let (mut kept, mut bytes, mut changes, mut next_at) = (0, 0, 0, now);
        let packed = self.packed();
        for commit in self.runs.chunk_by(|a, b| a.at == b.at).rev().take(MAX_COMMITS) {
            let end = packed.len() - kept;
            bytes += encode(&packed[end - commit.len()..end]).len() - 1;
            changes += commit.iter().map(|run| u64::from(run.count)).sum::<u64>();
            if (bytes > room || changes > MAX_CHANGES) && next_at + TIME_TO_SHOW < now {
                break;
            }
            (kept, next_at) = (kept + commit.len(), commit[0].at);
        }
        let forgotten = self.runs.drain(..packed.len() - kept).next_back();
        self.began = forgotten.map_or(self.began, |run| run.at);
    }

    fn packed(&self) -> Vec<PackedRun> {
        let earlier = [self.began].into_iter().chain(self.runs.iter().map(|run| run.at));
        let pack = |(run, earlier): (&Run, Millis)| {
            (run.first_id * 4 + run.kind as u64, run.count, run.at - earlier)
        };
        self.runs.iter().zip(earlier).map(pack).collect()
    }
}

/// It is stored as a list of single changes with no times, and then the runs. Heads of the first
/// release have only that list, and in later ones it is empty.
impl From<ChangeLog> for ByteBuf {
    fn from(log: ChangeLog) -> Self {
        encode(&(Vec::<u64>::new(), log.began, log.packed())).into()
    }
}

impl TryFrom<ByteBuf> for ChangeLog {
    type Error = postcard::Error;

    fn try_from(bytes: ByteBuf) -> Result<Self, Self::Error> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let (began, packed): (Millis, Vec<PackedRun>) =
            match postcard::take_from_bytes::<Vec<u64>>(&bytes)? {
                (singles, []) => (0, singles.into_iter().map(|single| (single, 1, 0)).collect()),
                (_, runs) => postcard::from_bytes(runs)?,
            };
        let mut at = began;
        let unpack = |(first, count, elapsed): PackedRun| {
            at = at.saturating_add(elapsed);
            Run { kind: ChangeKind::ALL[(first % 4) as usize], first_id: first / 4, count, at }
        };
        Ok(Self { began, runs: packed.into_iter().map(unpack).collect() })
    }
}

fn encode(numbers: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(numbers).expect("numbers can be written to memory")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(log: &ChangeLog) -> ChangeLog {
        ChangeLog::try_from(Into::<ByteBuf>::into(log.clone())).unwrap()
    }

    fn ids(log: &ChangeLog) -> Vec<u64> {
        log.changes(1_000).iter().map(|change| change.id).collect()
    }

    #[test]
    fn the_first_release_listed_single_changes() {
        let log = ChangeLog::try_from(ByteBuf::from([2, 7 * 4, 3 * 4 + 2])).unwrap();
        let listed = log.changes(9).into_iter().map(|it| (it.revision, it.kind, it.id));
        assert!(listed.eq([(8, ChangeKind::Create, 7), (9, ChangeKind::Delete, 3)]));
    }

    #[test]
    fn sixty_four_lone_writes_fit_and_each_keeps_its_time() {
        let mut log = ChangeLog::default();
        for n in 1..=100 {
            log.push(ChangeKind::Update, 19_000 + n, n * 10 * SECOND);
            log.trim(400);
            log = stored(&log);
        }
        assert_eq!(ids(&log), Vec::from_iter(19_037..=19_100));
        let times = [0, 64, 65].map(|changes| log.time_before(changes));
        assert_eq!(times, [Some(1_000 * SECOND), Some(360 * SECOND), None]);
    }

    #[test]
    fn a_large_commit_stays_whole_until_its_records_have_had_time_to_show() {
        let mut log = ChangeLog::default();
        (0..95).for_each(|n| log.push(ChangeKind::Update, 2 * n, SECOND));
        for (at, listed) in [(60, 96), (61, 97), (63, 3)] {
            log.push(ChangeKind::Delete, at, at * SECOND);
            log.trim(100);
            assert_eq!(ids(&stored(&log)).len(), listed);
        }
    }
}
