//! The allowances of the rate limit: one each for a project's owner, its viewers, each user, each API
//! key, and the other visitors at each address.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use datablock_model::limits::{READS_A_MINUTE, WRITES_A_MINUTE};
use datablock_model::time::{Millis, SECOND};
use datablock_model::{ChannelDigest, Digest, Kind, Result};
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::state::ProjectState;

/// Each of these costs about as much as a small read, and counts as one more.
const BYTES_A_READ: f64 = 32.0 * 1024.0;
const UNITS_A_READ: f64 = 16.0;
const PROCESSOR_TIME_A_READ: Duration = Duration::from_millis(100);
/// The ratio of the default limits. A write weighs a tenth of a read that cost as much, so one that
/// polled while it waited in a queue still counts once.
const READS_A_WRITE: f64 = 10.0;

/// One home or school is given up to this long a prefix, and can use any address under it.
const IPV6_SITE_BITS: u32 = 48;

/// Requests a minute, for each allowance. Zero means no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RateLimits {
    pub reads: u64,
    pub writes: u64,
}

/// Where a project's visitor is. An address is not stored as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site(Digest);

/// What decides a request's allowance, besides who its caller proves to be.
#[derive(Debug, Clone, Copy)]
pub struct Metering {
    pub limits: RateLimits,
    pub site: Site,
    pub is_write: bool,
}

/// Whose allowance a request draws on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Spender {
    Owner,
    Viewer,
    User(Digest),
    ApiKey(Digest),
    Visitors(Digest),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Allowance {
    spender: Spender,
    is_for_writes: bool,
    pub(super) limit: u64,
}

/// What one request took.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub bytes_sent: usize,
    pub read_units: f64,
    pub processor_time: Duration,
    /// A batch counts as that many requests.
    pub writes: usize,
}

impl RateLimits {
    pub const NONE: Self = Self { reads: 0, writes: 0 };
}

impl Site {
    pub fn new(project: ChannelDigest, address: IpAddr) -> Self {
        let site = match address.to_canonical() {
            IpAddr::V6(address) => {
                Ipv6Addr::from_bits(address.to_bits() & !(u128::MAX >> IPV6_SITE_BITS)).into()
            }
            v4 => v4,
        };
        Self(Digest::of(format!("{project} {site}")))
    }
}

impl Metering {
    pub(super) fn allowance(
        self,
        caller: &Identity,
        state: &ProjectState,
        now: Millis,
    ) -> Option<Allowance> {
        // A key that is made up must not buy a fresh allowance.
        let key = caller.api_key.filter(|key| state.accepts_key(Some(*key), now));
        let spender = match (&caller.user, key) {
            _ if caller.is_owner => Spender::Owner,
            // A teacher who uses the app is a visitor, but may sit at the class's address.
            _ if caller.is_viewer => Spender::Viewer,
            (Some(user), _) => Spender::User(Digest::of(format!("{} {}", state.channel, user.id))),
            (None, Some(key)) => Spender::ApiKey(key),
            (None, None) => Spender::Visitors(self.site.0),
        };
        let limit = if self.is_write { self.limits.writes } else { self.limits.reads };
        (limit > 0).then_some(Allowance { spender, is_for_writes: self.is_write, limit })
    }
}

impl Default for RateLimits {
    /// The reads are 30 browsers at the client's own limit.
    fn default() -> Self {
        Self { reads: READS_A_MINUTE, writes: WRITES_A_MINUTE }
    }
}

impl Allowance {
    pub(super) fn check(self, state: &ProjectState, now: Millis) -> Result<()> {
        let names = [self.group(), self.name()];
        let until = names.iter().filter_map(|name| state.throttled.get(name)).max();
        let Some(until) = until.filter(|&&until| until > now) else { return Ok(()) };
        let seconds = (until - now).div_ceil(SECOND);
        let mut error = Kind::RateLimited.because(format!(
            "This project may take {} such requests a minute, and fewer large ones. Is a loop running? Try again in {seconds} s.",
            self.limit
        ));
        error.retry_after = Some(seconds);
        Err(error)
    }

    /// The name of the mark that refuses every spender of this kind.
    pub(super) fn group(self) -> String {
        let who = match self.spender {
            Spender::Owner => "owner",
            Spender::Viewer => "viewer",
            Spender::User(_) => "user",
            Spender::ApiKey(_) => "key",
            Spender::Visitors(_) => "visitor",
        };
        format!("{who}_{}", if self.is_for_writes { "writes" } else { "reads" })
    }

    /// The name of its own counter and mark.
    pub(super) fn name(self) -> String {
        match self.spender {
            Spender::Owner | Spender::Viewer => self.group(),
            Spender::User(who) | Spender::ApiKey(who) | Spender::Visitors(who) => {
                format!("{}_{:016x}", self.group(), who.number())
            }
        }
    }

    /// How many requests this one counts as.
    pub(super) fn weight(self, usage: Usage) -> u64 {
        let reads = usage.bytes_sent as f64 / BYTES_A_READ
            + usage.read_units / UNITS_A_READ
            + usage.processor_time.div_duration_f64(PROCESSOR_TIME_A_READ);
        usage.writes.max(1) as u64
            + (if self.is_for_writes { reads / READS_A_WRITE } else { reads }) as u64
    }
}
