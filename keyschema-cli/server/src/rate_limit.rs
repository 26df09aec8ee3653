//! Limits how many keys a scan handles per second.

use std::{
    num::NonZeroU64,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

/// Small enough not to hold up a server's other clients.
const MAX_BATCH_SIZE: u64 = 1000;
/// Spreads a low rate over the second, so that the load does not come in bursts.
const BATCHES_PER_SECOND: u64 = 10;

/// One limit for all nodes and threads together.
pub struct RateLimit {
    rate: Option<NonZeroU64>,
    start: Instant,
    granted: AtomicU64,
}

impl RateLimit {
    /// A limit of `rate` keys a second, or no limit.
    pub fn new(rate: Option<NonZeroU64>) -> Self {
        Self { rate, start: Instant::now(), granted: AtomicU64::new(0) }
    }

    /// The COUNT for SCAN.
    pub(crate) fn batch_size(&self) -> u64 {
        self.rate.map_or(MAX_BATCH_SIZE, |rate| (rate.get() / BATCHES_PER_SECOND).clamp(1, MAX_BATCH_SIZE))
    }

    /// Counts `keys` as handled, and sleeps until the average rate is within the limit.
    pub(crate) fn wait_for(&self, keys: usize) {
        if let Some(rate) = self.rate {
            let granted = self.granted.fetch_add(keys as u64, Ordering::Relaxed) + keys as u64;
            std::thread::sleep(
                Duration::from_secs_f64(granted as f64 / rate.get() as f64)
                    .saturating_sub(self.start.elapsed()),
            );
        }
    }
}
