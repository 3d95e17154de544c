//! The random source. It is passed in, so that a failing seed replays.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datablock_model::{Digest, Error, Result};

/// A keyed hash of a counter. Its ids must never repeat across instances, which a generator with
/// 64 bits of state could not promise.
#[derive(Clone)]
pub struct Random {
    seed: [u8; 32],
    draws: Arc<AtomicU64>,
}

impl Random {
    pub fn system() -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(Error::internal)?;
        Ok(Self { seed, draws: Arc::default() })
    }

    pub fn seeded(seed: u64) -> Self {
        let seed = blake3::hash(&seed.to_le_bytes()).into();
        Self { seed, draws: Arc::default() }
    }

    pub fn id(&self) -> Digest {
        let draw = self.draws.fetch_add(1, Ordering::Relaxed);
        blake3::keyed_hash(&self.seed, &draw.to_le_bytes()).into()
    }

    /// A number from 0 up to, but not including, 1.
    pub fn fraction(&self) -> f64 {
        (self.id().number() >> 11) as f64 / (1u64 << 53) as f64
    }
}
