//! What a request cost, as DynamoDB reported it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use aws_sdk_dynamodb::types::ConsumedCapacity;
use serde::Serialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Cost {
    /// The longest chain of calls that each waited for the one before.
    pub trips: u32,
    pub read_units: f64,
    pub write_units: f64,
}

#[derive(Default)]
pub(crate) struct Meter {
    cost: Mutex<Cost>,
    was_throttled: AtomicBool,
    last_failure: Mutex<Option<String>>,
}

impl Meter {
    pub(crate) fn cost(&self) -> Cost {
        *self.lock()
    }

    /// Counts a call as the trip after every call that had ended when it began.
    pub(crate) async fn trip<T>(&self, call: impl Future<Output = T>) -> T {
        let trip = self.cost().trips + 1;
        let result = call.await;
        let mut cost = self.lock();
        cost.trips = cost.trips.max(trip);
        result
    }

    pub(crate) fn read<'a>(&self, reported: impl IntoIterator<Item = &'a ConsumedCapacity>) {
        self.lock().read_units += units(reported);
    }

    pub(crate) fn wrote<'a>(&self, reported: impl IntoIterator<Item = &'a ConsumedCapacity>) {
        self.lock().write_units += units(reported);
    }

    pub(crate) fn charge(&self, more: Cost) {
        let mut cost = self.lock();
        cost.read_units += more.read_units;
        cost.write_units += more.write_units;
    }

    /// A failed write is billed, but reports nothing.
    pub(crate) fn failed_to_write(&self, estimate: usize) {
        self.lock().write_units += estimate as f64;
    }

    pub(crate) fn throttled(&self) {
        self.was_throttled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn was_throttled(&self) -> bool {
        self.was_throttled.load(Ordering::Relaxed)
    }

    pub(crate) fn failed(&self, cause: String) {
        *self.last_failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause);
    }

    pub(crate) fn last_failure(&self) -> Option<String> {
        self.last_failure.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn lock(&self) -> MutexGuard<'_, Cost> {
        self.cost.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn units<'a>(reported: impl IntoIterator<Item = &'a ConsumedCapacity>) -> f64 {
    reported.into_iter().filter_map(ConsumedCapacity::capacity_units).sum()
}
