//! What all steps of a run share, and a pass over every key.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, bail};
use keyschema_server::{Client, Deployment, Fault, Key, ParallelScan, Snapshot, lock};

use crate::{
    Check, Event, Observer, Options, Phase,
    copier::{Copier, Route},
    echoes::Echoes,
    guard::Guard,
    lock::{LOCK_KEY, Lock},
    naming::Naming,
    renames::Renames,
};

/// Several threads, so that both servers and this process work at the same time.
pub const WORKERS: usize = 5;
/// Ends a run whose nodes or keys never stop changing.
pub const MAX_PASSES: usize = 10;
/// How often one key is read again at once, if it changes its type during each reading.
const MAX_READINGS: usize = 100;

pub struct Job<'a> {
    pub naming: Naming<'a>,
    pub renames: Renames<'a>,
    pub route: Route,
    pub options: Options,
    pub lock: Lock,
    pub guard: Mutex<Guard>,
    pub echoes: Echoes,
    pub notify: Observer<'a>,
}

pub struct Pass<'p> {
    pub phase: Phase,
    pub deployment: &'p Arc<Deployment>,
    pub workers: usize,
}

/// Runs `work` on `items`. If a key changes its type between two commands, `work` is repeated on each half, since among
/// many busy keys there is always one that does.
pub fn in_halves<I, T>(items: &[I], work: &mut impl FnMut(&[I]) -> Result<T>) -> Result<Vec<T>> {
    let mut readings = 1;
    loop {
        match work(items) {
            Err(error)
                if error.downcast_ref().is_some_and(Fault::is_changed_key) && readings < MAX_READINGS =>
            {
                if items.len() > 1 {
                    let (first, second) = items.split_at(items.len() / 2);
                    let mut results = in_halves(first, work)?;
                    results.extend(in_halves(second, work)?);
                    return Ok(results);
                }
                readings += 1;
            }
            result => return Ok(vec![result?]),
        }
    }
}

impl Job<'_> {
    pub fn waives(&self, check: Check) -> bool {
        self.options.waived.contains(&check)
    }

    pub fn guard(&self) -> MutexGuard<'_, Guard> {
        lock(&self.guard)
    }

    /// Fails if there has been a surprise, or this run has lost the lock.
    pub fn allow_write(&self) -> Result<()> {
        if !self.route.is_in_place() {
            self.guard().check_if_due()?;
        }
        self.lock.confirm()
    }

    /// Passes each page of keys to `work`, and its result to `collect`. `work` is repeated after a transient fault.
    /// Returns whether the scan was complete.
    pub fn scan<T>(
        &self,
        Pass { phase, deployment, workers }: Pass<'_>,
        work: impl Fn(&mut Copier<'_>, &[Key]) -> Result<T> + Sync,
        mut collect: impl FnMut(T) + Send,
    ) -> Result<bool> {
        let _phase = tracing::debug_span!("pass", ?phase).entered();
        let on_progress = &|progress| (self.notify)(Event::Scan(phase, progress));
        let scan = ParallelScan { deployment, workers, rate: self.options.rate, sample: None, on_progress };
        scan.run(
            || Copier::new(self),
            |copier, page| {
                let beside_lock = page.keys.split(|key| key == LOCK_KEY.as_bytes());
                beside_lock.map(|keys| in_halves(keys, &mut |keys| work(copier, keys))).collect()
            },
            |results: Vec<_>| results.into_iter().flatten().for_each(&mut collect),
        )
    }

    /// Repeats `pass` until it returns `Some`. A pass returns `None` if nodes or slots changed while it ran.
    pub fn until_complete<T>(&self, mut pass: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        for _ in 0..MAX_PASSES {
            if let Some(result) = pass()? {
                return Ok(result);
            }
            (self.notify)(Event::Rescanning);
            for deployment in [&self.route.source, &self.route.target] {
                Snapshot::at_rest(&mut Client::new(deployment))?;
            }
        }
        bail!(
            "nodes or slots keep changing, so keys could be missed; run it again when the servers are at rest"
        )
    }

    /// Folds the results of a scan into `init()`. An incomplete scan is discarded and repeated.
    pub fn tally<S: Send, T>(
        &self,
        (phase, deployment): (Phase, &Arc<Deployment>),
        init: impl Fn() -> S,
        work: impl Fn(&mut Copier<'_>, &[Key]) -> Result<T> + Sync,
        add: impl Fn(&mut S, T) + Sync,
    ) -> Result<S> {
        self.until_complete(|| {
            let mut sum = init();
            let is_complete = self
                .scan(Pass { phase, deployment, workers: WORKERS }, &work, |result| add(&mut sum, result))?;
            Ok(is_complete.then_some(sum))
        })
    }
}
