//! Stands in for the table's stream, which only ever hints that a watched project may have changed.
//!
//! This server knows which projects have sockets, and which of its requests write. It also looks now and
//! then, for what a command or another server has written. So it needs no stream, and works on any table.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use datablock_functions::push::{Sockets, deliver};
use datablock_model::ChannelDigest;
use datablock_store::Store;
use datablock_store::push::Hint;
use tokio::sync::Notify;

/// A change that a migration brings must reach its subscribers within two seconds.
const PERIOD: Duration = Duration::from_millis(750);

#[derive(Clone)]
pub(super) struct Stream {
    store: Store,
    sockets: Arc<dyn Sockets>,
    watched: Arc<Mutex<HashMap<ChannelDigest, Weak<Watch>>>>,
}

/// A project has deliveries for as long as anyone holds this.
pub(super) struct Watch(Arc<Signal>);

#[derive(Default)]
struct Signal {
    wake: Notify,
    was_written: AtomicBool,
}

impl Stream {
    pub(super) fn new(store: Store, sockets: Arc<dyn Sockets>) -> Self {
        Self { store, sockets, watched: Arc::default() }
    }

    pub(super) fn watch(&self, project: ChannelDigest) -> Arc<Watch> {
        let mut watched = self.watched();
        watched.retain(|_, watch| watch.strong_count() > 0);
        watched.get(&project).and_then(Weak::upgrade).unwrap_or_else(|| {
            let watch = Arc::new(Watch(Arc::default()));
            watched.insert(project, Arc::downgrade(&watch));
            tokio::spawn(self.clone().run(project, watch.0.clone(), Arc::downgrade(&watch)));
            watch
        })
    }

    /// Says that a request may have written to a project.
    pub(super) fn wrote(&self, project: ChannelDigest) {
        if let Some(watch) = self.watched().get(&project).and_then(Weak::upgrade) {
            watch.0.was_written.store(true, Ordering::Relaxed);
            watch.look();
        }
    }

    /// The last delivery, after the last socket has closed, takes the marks away.
    async fn run(self, project: ChannelDigest, signal: Arc<Signal>, watch: Weak<Watch>) {
        let mut is_watched = true;
        while is_watched {
            _ = tokio::time::timeout(PERIOD, signal.wake.notified()).await;
            is_watched = watch.strong_count() > 0;
            let was_written = signal.was_written.swap(false, Ordering::Relaxed);
            let hint = if was_written { Hint::anything() } else { Hint::default() };
            // It has logged any failure, and the next look tries again.
            _ = deliver(&self.store, &*self.sockets, project, hint).await;
        }
    }

    fn watched(&self) -> MutexGuard<'_, HashMap<ChannelDigest, Weak<Watch>>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch {
    pub(super) fn look(&self) {
        self.0.wake.notify_one();
    }
}
