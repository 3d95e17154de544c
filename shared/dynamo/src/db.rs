//! A connection to one table, with the deadline and the running cost of one piece of work.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Builder};
use datablock_model::{Deadline, Error, Kind};
use tokio::time::Instant;

use crate::meter::{Cost, Meter};
use crate::random::Random;

/// How many batches of one call are in flight together.
pub(crate) const PARALLEL_BATCHES: usize = 8;

#[derive(Clone)]
pub struct Db {
    pub(crate) client: Client,
    pub(crate) table: Arc<str>,
    pub(crate) random: Random,
    pub(crate) meter: Arc<Meter>,
    pub(crate) deadline: Option<Instant>,
    /// Whether a write that meets contention is reported as not applied, instead of being resent.
    pub(crate) fails_fast: bool,
}

impl Db {
    /// The SDK's retries are turned off, because it would resend writes that must not be repeated.
    pub fn new(config: impl Into<Builder>, table: &str, random: Random) -> Self {
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(Duration::from_secs(3))
            .operation_attempt_timeout(Duration::from_secs(10));
        let config = config
            .into()
            .behavior_version(BehaviorVersion::v2026_12_14())
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeouts.build());
        let (client, table) = (Client::from_conf(config.build()), table.into());
        Self { client, table, random, meter: Arc::default(), deadline: None, fails_fast: false }
    }

    /// The same table, with a cost of its own that starts at zero.
    pub fn metered(&self) -> Self {
        Self { meter: Arc::default(), ..self.clone() }
    }

    /// Counts units that were used under another meter.
    pub fn charge(&self, cost: Cost) {
        self.meter.charge(cost);
    }

    /// The same table, given up on after `timeout`, or sooner if it already would be.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { deadline: self.deadline().within(timeout).0, ..self.clone() }
    }

    /// The same table, given up on later by this much.
    pub fn ending_late(&self, by: Duration) -> Self {
        Self { deadline: self.deadline.map(|deadline| deadline + by), ..self.clone() }
    }

    /// The same table, given up on sooner by this much.
    pub fn ending_early(&self, by: Duration) -> Self {
        Self { deadline: self.deadline.map(|deadline| deadline - by), ..self.clone() }
    }

    /// The same table, where a write that is throttled or meets a transaction is reported as not
    /// applied, instead of being sent again.
    pub fn failing_fast(&self) -> Self {
        Self { fails_fast: true, ..self.clone() }
    }

    pub fn deadline(&self) -> Deadline {
        Deadline(self.deadline)
    }

    /// An error's message for an operator. A caller is told only that the database was busy, so this
    /// adds the last failure that DynamoDB gave since [`Db::metered`].
    pub fn explain(&self, error: &Error) -> String {
        match (error.kind, self.meter.last_failure()) {
            (Kind::Busy | Kind::OutcomeUnknown, Some(cause)) => format!("{error} Last: {cause}"),
            _ => error.message.clone(),
        }
    }

    pub fn cost(&self) -> Cost {
        self.meter.cost()
    }

    /// Whether DynamoDB has asked for a pause since [`Db::metered`].
    pub fn was_throttled(&self) -> bool {
        self.meter.was_throttled()
    }

    pub fn random(&self) -> &Random {
        &self.random
    }
}
