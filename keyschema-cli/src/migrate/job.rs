//! What all steps of a run share, and a pass over every key.

use std::{
    num::NonZeroU64,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Result, bail};

use super::{
    carrier::{Carrier, Route},
    lock,
    naming::Naming,
};
use crate::{
    output,
    server::{Census, Client, Key, Pace, Scan, Site},
};

/// So that both servers and this process work at the same time.
pub const WORKERS: usize = 5;
pub const MAX_PASSES: usize = 10;

pub struct Job<'a> {
    pub naming: Naming<'a>,
    pub route: Route,
    pub may_replace: bool,
    pub rate: Option<NonZeroU64>,
}

pub struct Pass<'p> {
    /// What the progress bar says.
    pub title: &'p str,
    pub site: &'p Arc<Site>,
    pub workers: usize,
}

impl Job<'_> {
    /// Gives every key of a site to `work`, which is repeated after a fault that may pass, and its result to `take`. It
    /// tells whether the scan was whole.
    pub fn scan<T>(
        &self,
        Pass { title, site, workers }: Pass<'_>,
        work: impl Fn(&mut Carrier<'_>, Vec<Key>) -> Result<T> + Sync,
        take: impl FnMut(T) + Send,
    ) -> Result<bool> {
        let client = &mut Client::new(site);
        let census = Census::take(client)?;
        let sizes = census.addresses().map(|node| client.query_node::<u64>(node, "DBSIZE").ok());
        let progress = output::progress(sizes.sum(), &format!("{title} {{human_pos}} keys"))?;
        let (scan, take) = (Mutex::new((Scan::new(census), client)), Mutex::new(take));
        let (pace, has_failed) = (Pace::new(self.rate), AtomicBool::new(false));
        let next = || {
            let (scan, client) = &mut *lock(&scan);
            if has_failed.load(Ordering::Relaxed) { Ok(None) } else { scan.next(client, &pace) }
        };
        let worker = || {
            let mut carrier = Carrier::new(&self.route);
            while let Some(keys) = next()? {
                let result = site.patiently(|| work(&mut carrier, keys.clone()))?;
                lock(&take)(result);
                progress.inc(keys.len() as u64);
            }
            anyhow::Ok(())
        };
        std::thread::scope(|scope| {
            let start =
                |_| scope.spawn(|| worker().inspect_err(|_| has_failed.store(true, Ordering::Relaxed)));
            let threads = Vec::from_iter((0..workers).map(start));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let (scan, client) = &mut *lock(&scan);
        scan.was_whole(client)
    }

    /// Repeats `pass` until it gives a result, which it does not if nodes changed under it.
    pub fn undisturbed<T>(&self, mut pass: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        for _ in 0..MAX_PASSES {
            if let Some(result) = pass()? {
                return Ok(result);
            }
            output::eprint("nodes or slots changed meanwhile, so all keys are looked at again\n");
            for site in [&self.route.source, &self.route.target] {
                Census::at_rest(&mut Client::new(site))?;
            }
        }
        bail!(
            "nodes or slots keep changing, so keys could be missed; run it again when the servers are at rest"
        )
    }

    /// A scan whose results are added up from nothing, until it has been whole.
    pub fn tally<S: Send, T>(
        &self,
        (title, site): (&str, &Arc<Site>),
        start: impl Fn() -> S,
        work: impl Fn(&mut Carrier<'_>, Vec<Key>) -> Result<T> + Sync,
        add: impl Fn(&mut S, T) + Sync,
    ) -> Result<S> {
        self.undisturbed(|| {
            let mut sum = start();
            let is_whole =
                self.scan(Pass { title, site, workers: WORKERS }, &work, |result| add(&mut sum, result))?;
            Ok(is_whole.then_some(sum))
        })
    }
}
