//! The clock. It is passed in, so that tests can skip days and replay a failing seed.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cpu_time::ThreadTime;
use datablock_model::time::Millis;

#[derive(Clone)]
pub struct Clock {
    now: Arc<dyn Fn() -> Millis + Send + Sync>,
    /// How much processor time the calling thread has used.
    thread_time: fn() -> Duration,
}

impl Clock {
    /// A clock by which work takes no processor time.
    pub fn new(now: impl Fn() -> Millis + Send + Sync + 'static) -> Self {
        Self { now: Arc::new(now), thread_time: Duration::default }
    }

    pub fn system() -> Self {
        let now = || {
            let since = SystemTime::now().duration_since(UNIX_EPOCH);
            since.unwrap_or_default().as_millis() as Millis
        };
        Self::new(now).with_thread_time(|| {
            ThreadTime::try_now().map_or(Duration::ZERO, |it| it.as_duration())
        })
    }

    pub fn with_thread_time(self, thread_time: fn() -> Duration) -> Self {
        Self { thread_time, ..self }
    }

    pub fn now(&self) -> Millis {
        (self.now)()
    }

    /// Runs a future, and gives its processor time. Each poll is measured by itself, since the
    /// thread runs other requests in between.
    pub async fn processor_time<T>(&self, work: impl Future<Output = T>) -> (T, Duration) {
        let (mut work, mut spent) = (pin!(work), Duration::ZERO);
        let output = poll_fn(|context| {
            let before = (self.thread_time)();
            let poll = work.as_mut().poll(context);
            spent += (self.thread_time)().saturating_sub(before);
            poll
        });
        (output.await, spent)
    }
}
