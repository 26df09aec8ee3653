//! The rate limit.

use std::{
    num::NonZeroU64,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

/// Keeps all nodes together under the rate limit.
pub struct RateLimit {
    rate: Option<NonZeroU64>,
    start: Instant,
    granted: AtomicU64,
}

impl RateLimit {
    pub fn new(rate: Option<NonZeroU64>) -> Self {
        Self { rate, start: Instant::now(), granted: AtomicU64::new(0) }
    }

    /// Small enough not to hold up a server's other clients, nor to come in bursts.
    pub fn batch_size(&self) -> u64 {
        self.rate.map_or(1000, |rate| (rate.get() / 10).clamp(1, 1000))
    }

    pub fn wait_for(&self, keys: usize) {
        if let Some(rate) = self.rate {
            let granted = self.granted.fetch_add(keys as u64, Ordering::Relaxed) + keys as u64;
            std::thread::sleep(
                Duration::from_secs_f64(granted as f64 / rate.get() as f64)
                    .saturating_sub(self.start.elapsed()),
            );
        }
    }
}
