//! Scans every key of a deployment, a page at a time, and reports whether any can have been missed.

use std::{
    collections::VecDeque,
    num::NonZeroU64,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Result;

use crate::{Address, Client, Deployment, Key, RateLimit, Snapshot, lock};

/// The keys of one reply to SCAN.
pub struct Page {
    /// The master that has them.
    pub node: Address,
    /// Without duplicates, though a later page may repeat a key.
    pub keys: Vec<Key>,
}

/// How far a scan has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// The scan begins, with the expected number of keys if it is known.
    Started(Option<u64>),
    /// This many more keys have been handled.
    Advanced(u64),
    /// It is over, whether it has succeeded or not.
    Ended,
}

struct Cursor {
    node: Address,
    position: u64,
    /// How many more keys to take from this node. Only sampling limits it.
    quota: u64,
}

/// A SCAN cursor on each master of a snapshot, advanced round-robin.
pub struct Scan {
    snapshot: Snapshot,
    cursors: VecDeque<Cursor>,
    has_lost_a_node: bool,
}

impl Scan {
    /// A scan that has not sent anything yet.
    pub fn new(snapshot: Snapshot) -> Self {
        let cursors = snapshot
            .addresses()
            .map(|node| Cursor { node: node.clone(), position: 0, quota: u64::MAX })
            .collect();
        Self { snapshot, cursors, has_lost_a_node: false }
    }

    /// The next page, or `None` after the last.
    pub fn next(&mut self, client: &mut Client, rate_limit: &RateLimit) -> Result<Option<Page>> {
        let Some(Cursor { node, position, quota }) = self.cursors.pop_front() else { return Ok(None) };
        let (deployment, count) = (client.deployment.clone(), rate_limit.batch_size().min(quota));
        let reply = deployment.with_retries(|| {
            match client.query_node(&node, ("SCAN", position, "COUNT", count)) {
                Err(_) if !deployment.masters().contains(&node) => Ok(None),
                reply => reply.map(Some),
            }
        })?;
        self.has_lost_a_node |= reply.is_none();
        let (position, mut keys): (u64, Vec<Key>) = reply.unwrap_or_default();
        keys.truncate(quota.try_into().unwrap_or(usize::MAX));
        keys.sort_unstable();
        keys.dedup();
        let quota = quota - keys.len() as u64;
        if position != 0 && quota > 0 {
            self.cursors.push_back(Cursor { node: node.clone(), position, quota });
        }
        rate_limit.wait_for(keys.len());
        Ok(Some(Page { node, keys }))
    }

    /// Call after the last page. True if no node or slot has changed, so that every key that existed throughout the
    /// scan was returned.
    pub fn was_complete(&self, client: &mut Client) -> Result<bool> {
        Ok(!self.has_lost_a_node && Snapshot::take(client)? == self.snapshot)
    }
}

/// A scan whose pages several threads work on.
pub struct ParallelScan<'a> {
    /// What is scanned.
    pub deployment: &'a Arc<Deployment>,
    /// The number of threads.
    pub workers: usize,
    /// Keys a second, over all nodes.
    pub rate: Option<NonZeroU64>,
    /// Stop after about this many keys, taken from each node in proportion to its size.
    pub sample: Option<u64>,
    /// Called from any thread.
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl ParallelScan<'_> {
    /// Passes each page to `work`, and its result to `collect`. Each thread has a state from `init`, such as its
    /// connections. `work` is repeated after a transient fault. Returns whether the scan was complete.
    pub fn run<State, T>(
        &self,
        init: impl Fn() -> State + Sync,
        work: impl Fn(&mut State, &Page) -> Result<T> + Sync,
        collect: impl FnMut(T) + Send,
    ) -> Result<bool> {
        let client = &mut Client::new(self.deployment);
        let mut scan = Scan::new(Snapshot::take(client)?);
        let sizes = Vec::from_iter(
            scan.snapshot.addresses().map(|node| client.query_node::<u64>(node, "DBSIZE").ok()),
        );
        let stored: Option<u64> = sizes.iter().copied().sum();
        if let Some((sample, stored @ 1..)) = self.sample.zip(stored) {
            for (cursor, size) in scan.cursors.iter_mut().zip(sizes.into_iter().flatten()) {
                cursor.quota = (u128::from(sample) * u128::from(size)).div_ceil(stored.into()) as u64;
            }
            scan.cursors.retain(|cursor| cursor.quota > 0);
        }
        tracing::debug!(seed = %self.deployment.seed.address, masters = scan.cursors.len(), keys = stored, "scanning");
        (self.on_progress)(Progress::Started(self.sample.or(stored)));

        let (scan, collect) = (Mutex::new((scan, client)), Mutex::new(collect));
        let (rate_limit, has_failed) = (RateLimit::new(self.rate), AtomicBool::new(false));
        let next_page = || {
            let (scan, client) = &mut *lock(&scan);
            if has_failed.load(Ordering::Relaxed) { Ok(None) } else { scan.next(client, &rate_limit) }
        };
        let worker = || {
            let mut state = init();
            while let Some(page) = next_page()? {
                let result = self.deployment.with_retries(|| work(&mut state, &page))?;
                lock(&collect)(result);
                (self.on_progress)(Progress::Advanced(page.keys.len() as u64));
            }
            anyhow::Ok(())
        };
        let outcome = std::thread::scope(|scope| {
            let spawn =
                |_| scope.spawn(|| worker().inspect_err(|_| has_failed.store(true, Ordering::Relaxed)));
            let threads = Vec::from_iter((0..self.workers).map(spawn));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        (self.on_progress)(Progress::Ended);
        let (scan, client) = &mut *lock(&scan);
        outcome
            .and_then(|()| scan.was_complete(client))
            .inspect(|is_complete| tracing::debug!(is_complete, "scanned"))
    }
}
