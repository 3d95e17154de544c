//! Writing as fast as the table allows, and no faster than the operator does.
//!
//! Two things hold a write back. The *window* is how many calls may be in flight: it shrinks with
//! every throttled call and grows back slowly, as TCP's does. The *cap* is in write units a second.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use datablock_dynamo::{Cost, Item, Outcome, WRITES_A_BATCH, Write};
use datablock_model::{Error, Kind, Result};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::commit::STAGING_TIMEOUT;
use crate::schema::index::put_units;
use crate::store::Store;

const WIDEST_WINDOW: usize = 64;
/// So that one large project leaves room for the others.
const BATCHES_A_CALLER: usize = 8;
/// A partition takes 1,000 units a second, and a smaller batch is a smoother load under a cap.
const UNITS_A_BATCH: usize = 1_000;
/// A round of retries lasts about five seconds, and a request would give up after one.
const ROUNDS: usize = 6;

/// Cheap to clone. Clones share the window, the cap and the cost.
#[derive(Clone)]
pub struct Pacer {
    store: Store,
    units_a_second: Option<NonZeroU32>,
    window: Arc<Semaphore>,
    pace: Arc<Mutex<Pace>>,
}

struct Pace {
    width: usize,
    /// Calls that were not throttled, since the width last changed.
    calm_calls: usize,
    /// When the units taken so far will have been earned at the cap.
    paid_until: Instant,
    cost: Cost,
}

impl Pacer {
    pub fn new(store: &Store, units_a_second: Option<NonZeroU32>) -> Self {
        let pace = Pace {
            width: WIDEST_WINDOW,
            calm_calls: 0,
            paid_until: Instant::now(),
            cost: Cost::default(),
        };
        Self {
            store: store.clone(),
            units_a_second,
            window: Arc::new(Semaphore::new(WIDEST_WINDOW)),
            pace: Arc::new(Mutex::new(pace)),
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The units that DynamoDB has reported so far.
    pub fn cost(&self) -> Cost {
        self.pace().cost
    }

    /// How many calls may now be in flight.
    pub fn width(&self) -> usize {
        self.pace().width
    }

    /// The same pacer, whose calls are given up after `timeout`.
    pub(super) fn within(&self, timeout: Duration) -> Self {
        Self { store: self.store.for_request(timeout), ..self.clone() }
    }

    /// Does some work when its turn comes, and again if the database was too busy for it. `units`
    /// is a guess at what it writes, which is put right afterwards. `work` must not call this.
    pub async fn paced<T, F: Future<Output = Result<T>>>(
        &self,
        units: usize,
        work: impl Fn(Store) -> F,
    ) -> Result<T> {
        for _ in 0..ROUNDS {
            if let Some(turn) = self.take(units as f64) {
                tokio::time::sleep_until(turn).await;
            }
            let place = self.window.acquire().await.map_err(Error::internal)?;
            let mut store = self.store.clone();
            store.db = store.db.metered();
            let result = work(store.clone()).await;
            self.take(store.cost().write_units - units as f64);
            self.finish(place, &store);
            if !matches!(result, Err(Error { kind: Kind::Busy, .. })) {
                return result;
            }
        }
        Err(Error::busy())
    }

    /// Puts items that never change, in concurrent batches.
    pub(super) async fn put_all(&self, items: Vec<Item>) -> Result<()> {
        let puts = batches(items).into_iter().map(|(units, batch)| async move {
            let put = |store: Store| {
                let batch = batch.clone();
                async move { store.db.put_all(batch).await }
            };
            self.paced(units, put).await
        });
        let puts: Vec<_> = puts.collect();
        stream::iter(puts).buffer_unordered(BATCHES_A_CALLER).try_collect().await
    }

    /// The same for those of a staged write, which must not arrive after its retention is swept.
    pub(crate) async fn stage_items(&self, items: Vec<Item>) -> Result<()> {
        tokio::time::timeout(STAGING_TIMEOUT, self.put_all(items))
            .await
            .map_err(|_| Error::busy())?
    }

    pub(super) async fn transact(&self, writes: Vec<Write>) -> Result<Outcome> {
        // Twice its size for each item, and about one index entry.
        let units = writes.iter().map(|write| 2 * write.estimated_units() + 1).sum();
        let transact = |store: Store| {
            let writes = writes.clone();
            async move { store.db.transact(writes).await }
        };
        self.paced(units, transact).await
    }

    /// Takes units from the cap, or gives some back, and says when they may be spent.
    fn take(&self, units: f64) -> Option<Instant> {
        let cap = f64::from(self.units_a_second?.get());
        let time = Duration::from_secs_f64(units.abs() / cap);
        let mut pace = self.pace();
        let turn = pace.paid_until.max(Instant::now());
        pace.paid_until =
            if units < 0.0 { turn.checked_sub(time).unwrap_or(turn) } else { turn + time };
        (units > 0.0).then_some(turn)
    }

    fn finish(&self, place: SemaphorePermit<'_>, store: &Store) {
        let mut pace = self.pace();
        pace.cost.read_units += store.cost().read_units;
        pace.cost.write_units += store.cost().write_units;
        pace.calm_calls = if store.db.was_throttled() { 0 } else { pace.calm_calls + 1 };
        if pace.calm_calls == 0 && pace.width > 1 {
            pace.width -= 1;
            place.forget();
        } else if pace.calm_calls >= pace.width && pace.width < WIDEST_WINDOW {
            (pace.width, pace.calm_calls) = (pace.width + 1, 0);
            self.window.add_permits(1);
        }
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Cuts items into batches, each with its units.
fn batches(items: Vec<Item>) -> Vec<(usize, Vec<Item>)> {
    let mut batches: Vec<(usize, Vec<Item>)> = Vec::new();
    for item in items {
        let more = put_units(&item);
        match batches.last_mut() {
            Some((units, batch))
                if batch.len() < WRITES_A_BATCH && *units + more <= UNITS_A_BATCH =>
            {
                *units += more;
                batch.push(item);
            }
            _ => batches.push((more, vec![item])),
        }
    }
    batches
}
