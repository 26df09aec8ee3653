//! What all steps of a run share, and a pass over every key.

use std::{num::NonZeroU64, sync::Arc};

use anyhow::{Result, bail};
use keyschema_server::{Client, Deployment, Key, ParallelScan, Snapshot};

use crate::{
    Event, Observer, Phase,
    copier::{Copier, Route},
    naming::Naming,
};

/// Several threads, so that both servers and this process work at the same time.
pub const WORKERS: usize = 5;
/// Ends a run whose nodes or keys never stop changing.
pub const MAX_PASSES: usize = 10;

pub struct Job<'a> {
    pub naming: Naming<'a>,
    pub route: Route,
    pub may_replace: bool,
    pub rate: Option<NonZeroU64>,
    pub notify: Observer<'a>,
}

pub struct Pass<'p> {
    pub phase: Phase,
    pub deployment: &'p Arc<Deployment>,
    pub workers: usize,
}

impl Job<'_> {
    /// Passes each page of keys to `work`, and its result to `collect`. `work` is repeated after a transient fault.
    /// Returns whether the scan was complete.
    pub fn scan<T>(
        &self,
        Pass { phase, deployment, workers }: Pass<'_>,
        work: impl Fn(&mut Copier<'_>, Vec<Key>) -> Result<T> + Sync,
        collect: impl FnMut(T) + Send,
    ) -> Result<bool> {
        let _phase = tracing::debug_span!("pass", ?phase).entered();
        let on_progress = &|progress| (self.notify)(Event::Scan(phase, progress));
        let scan = ParallelScan { deployment, workers, rate: self.rate, sample: None, on_progress };
        scan.run(|| Copier::new(&self.route), |copier, page| work(copier, page.keys), collect)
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
        work: impl Fn(&mut Copier<'_>, Vec<Key>) -> Result<T> + Sync,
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
