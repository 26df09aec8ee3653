//! One round of following.
//!
//! It takes the names that have changed at the source, and copies their present values. It also compares the names that
//! have changed at the target, which verifies the last round's copies and finds other writers. Whatever may have hidden a
//! change starts a sweep over all keys, of which each round does a little.

use std::{
    collections::HashSet,
    mem::take,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    claim::Claim,
    counts::{Counts, OF_GROUPS},
    mirror::{Cause, Mirror},
    tracker::{News, Tracker},
};
use crate::{
    migrate::{job::Job, problems::Problems, value::Likeness},
    output,
    server::{Census, Client, Fault, Key, Pace, Scan},
};

pub struct Sweep {
    /// The source's keys first, and then the target's, to find those that the source has lost.
    source: Option<Scan>,
    target: Option<Scan>,
    /// `Doubt` if changes at the source went unheard, and else `Check`.
    cause: Cause,
    pace: Pace,
    pub seen: u64,
}

pub struct Follower<'j> {
    job: &'j Job<'j>,
    pub mirror: Mirror<'j>,
    pub claim: Claim,
    changes: Tracker,
    /// `None` if the target has no tracking.
    echoes: Option<Tracker>,
    target_nodes: Census,
    /// The last round's echoes that no write of ours had caused.
    others_echoes: HashSet<Key>,
    /// The source's, in the last round and in the one before.
    counts: [Counts; 2],
    pub sweep: Option<Sweep>,
    /// Some changes cannot be heard of, so all keys are compared once more at the end.
    last_sweep: Option<Cause>,
    /// When it was last seen that no node has come or gone.
    counted: Instant,
}

fn track(client: &mut Client) -> Result<Tracker> {
    let site = client.site.clone();
    site.patiently(|| Tracker::start(&site, Census::take(client)?))
}

impl<'j> Follower<'j> {
    pub fn start(job: &'j Job<'j>, claim: Claim) -> Result<Self> {
        let mut mirror = Mirror::new(job);
        let changes = track(&mut mirror.carrier.source)?;
        let counts = Counts::read(&mut mirror.carrier.source, &changes.census)?;
        let echoes = match track(&mut mirror.carrier.target) {
            Err(error) if matches!(error.downcast_ref(), Some(Fault::Refused(..))) => None,
            tracker => Some(tracker?),
        };
        let target_nodes = Census::take(&mut mirror.carrier.target)?;
        let resumed = claim.resume(&Counts::read(&mut mirror.carrier.target, &target_nodes)?);
        match &resumed {
            Some(foreign) => {
                output::eprint(
                    "going on from an earlier run, whose copies at the target are brought up to date\n",
                );
                mirror.foreign.extend(foreign.iter().map(|name| (name.clone(), Likeness::Unknown)))
            }
            None => job.undisturbed(|| {
                let (mut scan, pace) =
                    (Scan::new(Census::take(&mut mirror.carrier.target)?), Pace::new(job.rate));
                while let Some(names) = scan.next(&mut mirror.carrier.target, &pace)? {
                    mirror.reconcile(names, Cause::Found)?;
                }
                Ok(scan.was_whole(&mut mirror.carrier.target)?.then_some(()))
            })?,
        }
        let last_sweep = match echoes {
            None => Some(Cause::Check),
            Some(_) => (!counts.are_known()).then_some(Cause::Doubt),
        };
        let counts = [counts.clone(), counts];
        let mut follower = Self {
            job,
            mirror,
            claim,
            changes,
            echoes,
            target_nodes,
            others_echoes: HashSet::new(),
            counts,
            sweep: None,
            last_sweep,
            counted: Instant::now(),
        };
        follower.start_sweep(if resumed.is_some() { Cause::Doubt } else { Cause::Check })?;
        // A new run has just looked at the target.
        follower.sweep.iter_mut().for_each(|sweep| drop(sweep.target.take_if(|_| resumed.is_none())));
        Ok(follower)
    }

    fn start_sweep(&mut self, cause: Cause) -> Result<()> {
        let Mirror { carrier, outcome, foreign, .. } = &mut self.mirror;
        let source = Some(Scan::new(Census::take(&mut carrier.source)?));
        let target = Some(Scan::new(Census::take(&mut carrier.target)?));
        let cause = self
            .sweep
            .as_ref()
            .map(|unfinished| unfinished.cause)
            .filter(|&cause| cause == Cause::Doubt)
            .unwrap_or(cause);
        self.sweep = Some(Sweep { source, target, cause, pace: Pace::new(self.job.rate), seen: 0 });
        outcome.problems = Problems::default();
        // No scan names one that has gone from both sides.
        let foreign = Vec::from_iter(foreign.keys().cloned());
        self.mirror.reconcile(foreign, Cause::Doubt)
    }

    /// The news of one side up to `moment`. If its tracker has failed or misses a node, a new one takes its place.
    fn listen(
        tracker: &mut Tracker,
        client: &mut Client,
        moment: Instant,
        counts_nodes: bool,
    ) -> Result<News> {
        match tracker.news(moment) {
            Some(news) if !counts_nodes || Census::take(client)?.has_same_nodes(&tracker.census) => Ok(news),
            _ => {
                *tracker = track(client)?;
                Ok(News { has_gap: true, ..News::default() })
            }
        }
    }

    /// Handles all that happened before `moment`, unless a sweep is under way, which it tells.
    pub fn round(&mut self, moment: Instant, is_finishing: bool) -> Result<bool> {
        let counts_nodes =
            is_finishing || !self.mirror.suspects.is_empty() || self.counted.elapsed().as_secs() >= 1;
        if counts_nodes {
            self.counted = moment;
        }
        let carrier = &mut self.mirror.carrier;
        let changes = Self::listen(&mut self.changes, &mut carrier.source, moment, counts_nodes)?;
        // Connecting again takes time, and the sweep that follows must know what others have written meanwhile.
        let moment = if changes.has_gap { Instant::now() } else { moment };
        let echoes = self
            .echoes
            .as_mut()
            .map(|echoes| Self::listen(echoes, &mut carrier.target, moment, counts_nodes));
        let mut echoes = echoes.transpose()?.unwrap_or_default();
        let counts = Counts::read(&mut carrier.source, &self.changes.census)?;
        if echoes.has_gap {
            self.target_nodes = Census::take(&mut carrier.target)?;
        }
        self.claim.renew(&Counts::read(&mut carrier.target, &self.target_nodes)?, self.mirror.foreign.keys());

        let last_written = take(&mut self.mirror.written);
        if changes.has_gap || counts.show(&["swapdb"], &self.counts[0]) {
            // A copy of ours may differ now for a change that was never heard of.
            self.mirror.suspects.retain(|name, _| self.others_echoes.contains(name));
            echoes.keys.retain(|name| !last_written.contains(name));
            self.start_sweep(Cause::Doubt)?;
        } else if echoes.has_gap {
            self.start_sweep(Cause::Check)?;
        } else if let Some(cause) = self.last_sweep.take_if(|_| is_finishing && self.sweep.is_none()) {
            self.start_sweep(cause)?;
        }
        self.others_echoes = &echoes.keys - &last_written;
        let mut changed = HashSet::<Key>::from_iter(self.mirror.names_of(changes.keys)?);
        if echoes.has_gap {
            // A failover may have lost these. The replicas had all earlier ones.
            changed.extend(last_written);
        }
        self.judge_suspects(&counts, &mut changed)?;
        self.mirror
            .reconcile(echoes.keys.into_iter().filter(|name| !changed.contains(name)), Cause::Check)?;
        if !counts.are_known() || counts.show(OF_GROUPS, &self.counts[0]) {
            let is_ours = |name: &&Key| !changed.contains(*name) && !self.mirror.foreign.contains_key(*name);
            self.mirror.reconcile(
                Vec::from_iter(self.mirror.streams.iter().filter(is_ours).cloned()),
                Cause::Groups,
            )?;
        }
        self.counts = [counts, take(&mut self.counts[0])];
        // Tracking also names keys of other databases, the target's among them if it is on the same server.
        let may_be_unchanged = is_finishing || self.changes.census.shares_a_node_with(&self.target_nodes);
        self.mirror.reconcile(changed, if may_be_unchanged { Cause::Doubt } else { Cause::Written })?;

        let (was_sweeping, start) = (self.sweep.is_some(), Instant::now());
        while start.elapsed() < Duration::from_millis(100) && self.advance_sweep()? {}
        if !self.mirror.written.is_empty() {
            self.job.route.target.patiently(|| self.mirror.carrier.target.await_replicas())?;
        }
        Ok(was_sweeping)
    }

    /// A name that differed in the last round is someone else's, unless a change at the source explains it.
    fn judge_suspects(&mut self, counts: &Counts, changed: &mut HashSet<Key>) -> Result<()> {
        for (name, likeness) in take(&mut self.mirror.suspects) {
            let silent = if likeness == Likeness::OTHER_GROUPS { OF_GROUPS } else { &["xsetid"] };
            let is_explained = self.mirror.streams.contains(&name)
                && (!counts.are_known() || counts.show(silent, &self.counts[1]));
            if is_explained || changed.contains(&name) {
                changed.insert(name);
            } else {
                changed.extend(self.mirror.disown(name, likeness)?);
            }
        }
        Ok(())
    }

    /// Tells whether there is more to do.
    fn advance_sweep(&mut self) -> Result<bool> {
        let Some(sweep) = &mut self.sweep else { return Ok(false) };
        let (is_source, carrier) = (sweep.source.is_some(), &mut self.mirror.carrier);
        let (side, client) = if is_source {
            (&mut sweep.source, &mut carrier.source)
        } else {
            (&mut sweep.target, &mut carrier.target)
        };
        let Some(scan) = side else {
            self.sweep = None;
            return Ok(false);
        };
        match scan.next(client, &sweep.pace)? {
            Some(keys) => {
                sweep.seen += keys.len() as u64;
                let cause = sweep.cause;
                let names = if is_source { self.mirror.names_of(keys)? } else { keys };
                self.mirror.reconcile(names, cause)?;
            }
            None if scan.was_whole(client)? => *side = None,
            None => *scan = Scan::new(Census::take(client)?),
        }
        Ok(true)
    }
}
