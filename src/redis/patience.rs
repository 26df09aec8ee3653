//! How long to wait before the next try, and when to stop trying.

use core::{hash::BuildHasher, time::Duration};
use std::{hash::RandomState, time::Instant};

/// Short enough that the end of a failover is noticed at once, and long enough to spare a node in trouble.
const MAX_PAUSE: Duration = Duration::from_millis(128);

/// The pause after so many `failures` in a row. It is a random 1/16 or more of a limit that doubles, so that
/// competing clients do not retry together.
pub(super) fn pause_after(failures: u32) -> Duration {
    let most = MAX_PAUSE.min(Duration::from_millis(1 << failures.min(16)));
    most / 256 * u32::from(RandomState::new().hash_one(()) as u8 | 16)
}

#[derive(Debug)]
pub(super) struct Patience {
    limit: Duration,
    start: Option<Instant>,
    failures: u32,
    redirects: u32,
}

impl Patience {
    /// It lasts for `limit` from the first failure.
    pub fn new(limit: Duration) -> Self {
        Self { limit, start: None, failures: 0, redirects: 0 }
    }

    pub fn since(start: Instant, limit: Duration) -> Self {
        Self { start: Some(start), ..Self::new(limit) }
    }

    /// The pause before another try, unless the time is up.
    pub fn after_failure(&mut self) -> Option<Duration> {
        self.failures += 1;
        let left = self.limit.checked_sub(self.start.get_or_insert_with(Instant::now).elapsed());
        left.filter(|left| !left.is_zero()).map(|left| left.min(pause_after(self.failures)))
    }

    /// A few redirects are followed at once. More mean that the nodes disagree, which takes time to end.
    pub fn after_redirect(&mut self) -> Option<Duration> {
        self.redirects += 1;
        if self.redirects <= 3 { Some(Duration::ZERO) } else { self.after_failure() }
    }
}
