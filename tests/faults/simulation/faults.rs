//! What can go wrong with one call on AWS, and never does on an emulator.

use super::call::Call;
use datablock_model::time::Millis;
use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    /// A write meets someone else's transaction. Those that really overlap always conflict.
    Conflict,
    Throttle,
    LostRequest,
    /// The call is applied, and its reply is lost.
    LostReply,
    /// The caller is told of a failure, and the write arrives afterwards.
    LateRequest,
    /// The call takes a long time to arrive, or to be answered.
    SlowNetwork,
    /// A transaction's items show one by one, far apart.
    SlowCommit,
    /// The same, for longer than a leader's lease. It strikes only where a test stages it.
    StalledCommit,
    PartialBatch,
    /// A batch reads its items far apart.
    SlowBatch,
    /// A page is short or empty, and is not the last.
    ShortPage,
    /// An index answers as it did before.
    StaleIndex,
    /// The instance dies, and its call is never sent.
    DeathBefore,
    /// The instance dies, and its call is applied.
    DeathAfter,
}

impl Fault {
    pub(crate) const ALL: [Self; 13] = [
        Self::Conflict,
        Self::Throttle,
        Self::LostRequest,
        Self::LostReply,
        Self::LateRequest,
        Self::SlowNetwork,
        Self::SlowCommit,
        Self::PartialBatch,
        Self::SlowBatch,
        Self::ShortPage,
        Self::StaleIndex,
        Self::DeathBefore,
        Self::DeathAfter,
    ];

    /// How likely it is to strike this call, relative to the others. Those that leave an outcome
    /// open are rarer, or a history would prove little.
    fn weight(self, call: &Call) -> f64 {
        let only_if = |applies: bool| f64::from(u8::from(applies));
        match self {
            Self::Conflict => only_if(call.is_transaction() || call.is_single_write()),
            Self::Throttle | Self::SlowNetwork => 1.0,
            Self::LostRequest => 0.5,
            Self::LostReply => 0.5 + only_if(call.is_write()),
            Self::LateRequest => only_if(call.is_write()),
            Self::SlowCommit => 4.0 * only_if(call.is_transaction()),
            Self::StalledCommit => 0.0,
            Self::PartialBatch => 2.0 * only_if(call.operation.starts_with("Batch")),
            Self::SlowBatch => 2.0 * only_if(call.is("BatchGetItem")),
            Self::ShortPage => 4.0 * only_if(call.is("Query")),
            Self::StaleIndex => 4.0 * only_if(call.is_index_query()),
            Self::DeathBefore | Self::DeathAfter => 0.1 + 0.2 * only_if(call.is_write()),
        }
    }
}

/// Which faults strike, and how often.
#[derive(Debug, Clone, Default)]
pub(crate) struct Weather {
    pub faults: Vec<Fault>,
    pub rate: f64,
}

impl Weather {
    pub(crate) fn new(faults: &[Fault], rate: f64) -> Self {
        Self { faults: faults.to_vec(), rate }
    }

    /// Leaves some faults out, since one kind can hide the bugs that another would show.
    pub(crate) fn random(rng: &mut fastrand::Rng) -> Self {
        let faults = Fault::ALL.into_iter().filter(|_| rng.f64() < 0.7).collect();
        Self { faults, rate: 0.02 + 0.08 * rng.f64() }
    }

    pub(crate) fn strike(&self, call: &Call, rng: &mut fastrand::Rng) -> Option<Fault> {
        self.faults.iter().copied().find(|fault| rng.f64() < self.rate * fault.weight(call))
    }
}

pub(crate) async fn pause(ms: Millis) {
    if ms > 0 {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }
}
