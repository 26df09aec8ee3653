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
    mirror::{Mirror, Reason},
    tracker::{Changes, Tracker},
};
use crate::Event;
use crate::{job::Job, problems::Problems, value::Comparison};
use keyschema_server::{Client, Fault, Key, Page, RateLimit, Scan, Snapshot};

pub struct Sweep {
    /// The source's keys first, and then the target's, to find those that the source has lost.
    source: Option<Scan>,
    target: Option<Scan>,
    /// `MissedChanges` if changes at the source went unheard, and else `Check`.
    reason: Reason,
    rate_limit: RateLimit,
    pub seen: u64,
}

pub struct Follower<'j> {
    job: &'j Job<'j>,
    pub mirror: Mirror<'j>,
    pub claim: Claim,
    changes: Tracker,
    /// `None` if the target has no tracking.
    target_changes: Option<Tracker>,
    target_nodes: Snapshot,
    /// The last round's target_changes that no write of ours had caused.
    foreign_target_writes: HashSet<Key>,
    /// The source's, in the last round and in the one before.
    counts: [Counts; 2],
    pub sweep: Option<Sweep>,
    /// Some changes cannot be heard of, so all keys are compared once more at the end.
    last_sweep: Option<Reason>,
    /// When it was last seen that no node has come or gone.
    counted: Instant,
}

fn track(client: &mut Client) -> Result<Tracker> {
    let deployment = client.deployment.clone();
    deployment.with_retries(|| Tracker::start(&deployment, Snapshot::take(client)?))
}

impl<'j> Follower<'j> {
    pub fn start(job: &'j Job<'j>, claim: Claim) -> Result<Self> {
        let mut mirror = Mirror::new(job);
        let changes = track(&mut mirror.copier.source)?;
        let counts = Counts::read(&mut mirror.copier.source, &changes.snapshot)?;
        let target_changes = match track(&mut mirror.copier.target) {
            Err(error) if matches!(error.downcast_ref(), Some(Fault::Refused(..))) => None,
            tracker => Some(tracker?),
        };
        let target_nodes = Snapshot::take(&mut mirror.copier.target)?;
        let resumed = claim.resume(&Counts::read(&mut mirror.copier.target, &target_nodes)?);
        match &resumed {
            Some(foreign) => {
                (job.notify)(Event::Resuming);
                mirror.foreign.extend(foreign.iter().map(|name| (name.clone(), Comparison::Unknown)))
            }
            None => job.until_complete(|| {
                let (mut scan, rate_limit) =
                    (Scan::new(Snapshot::take(&mut mirror.copier.target)?), RateLimit::new(job.rate));
                while let Some(page) = scan.next(&mut mirror.copier.target, &rate_limit)? {
                    mirror.reconcile(page.keys, Reason::Found)?;
                }
                Ok(scan.was_complete(&mut mirror.copier.target)?.then_some(()))
            })?,
        }
        let last_sweep = match target_changes {
            None => Some(Reason::Check),
            Some(_) => (!counts.are_known()).then_some(Reason::MissedChanges),
        };
        let counts = [counts.clone(), counts];
        let mut follower = Self {
            job,
            mirror,
            claim,
            changes,
            target_changes,
            target_nodes,
            foreign_target_writes: HashSet::new(),
            counts,
            sweep: None,
            last_sweep,
            counted: Instant::now(),
        };
        follower.start_sweep(if resumed.is_some() { Reason::MissedChanges } else { Reason::Check })?;
        // A new run has just looked at the target.
        if let (Some(sweep), None) = (&mut follower.sweep, &resumed) {
            sweep.target = None;
        }
        Ok(follower)
    }

    fn start_sweep(&mut self, reason: Reason) -> Result<()> {
        let Mirror { copier, outcome, foreign, .. } = &mut self.mirror;
        let source = Some(Scan::new(Snapshot::take(&mut copier.source)?));
        let target = Some(Scan::new(Snapshot::take(&mut copier.target)?));
        let reason = self
            .sweep
            .as_ref()
            .map(|unfinished| unfinished.reason)
            .filter(|&reason| reason == Reason::MissedChanges)
            .unwrap_or(reason);
        self.sweep =
            Some(Sweep { source, target, reason, rate_limit: RateLimit::new(self.job.rate), seen: 0 });
        outcome.problems = Problems::default();
        // No scan names one that has gone from both sides.
        let foreign = Vec::from_iter(foreign.keys().cloned());
        self.mirror.reconcile(foreign, Reason::MissedChanges)
    }

    /// The news of one side up to `moment`. If its tracker has failed or misses a node, a new one takes its place.
    fn listen(
        tracker: &mut Tracker,
        client: &mut Client,
        moment: Instant,
        counts_nodes: bool,
    ) -> Result<Changes> {
        match tracker.news(moment) {
            Some(news) if !counts_nodes || Snapshot::take(client)?.has_same_nodes(&tracker.snapshot) => {
                Ok(news)
            }
            _ => {
                *tracker = track(client)?;
                Ok(Changes { has_gap: true, ..Changes::default() })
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
        let copier = &mut self.mirror.copier;
        let changes = Self::listen(&mut self.changes, &mut copier.source, moment, counts_nodes)?;
        // Connecting again takes time, and the sweep that follows must know what others have written meanwhile.
        let moment = if changes.has_gap { Instant::now() } else { moment };
        let target_changes = self
            .target_changes
            .as_mut()
            .map(|target_changes| Self::listen(target_changes, &mut copier.target, moment, counts_nodes));
        let mut target_changes = target_changes.transpose()?.unwrap_or_default();
        let counts = Counts::read(&mut copier.source, &self.changes.snapshot)?;
        if target_changes.has_gap {
            self.target_nodes = Snapshot::take(&mut copier.target)?;
        }
        if let Err(error) = self
            .claim
            .renew(&Counts::read(&mut copier.target, &self.target_nodes)?, self.mirror.foreign.keys())
        {
            (self.job.notify)(Event::CannotBeResumed(&error));
        }

        let last_written = take(&mut self.mirror.written);
        if changes.has_gap || counts.show(&["swapdb"], &self.counts[0]) {
            // A copy of ours may differ now for a change that was never heard of.
            self.mirror.suspects.retain(|name, _| self.foreign_target_writes.contains(name));
            target_changes.keys.retain(|name| !last_written.contains(name));
            self.start_sweep(Reason::MissedChanges)?;
        } else if target_changes.has_gap {
            self.start_sweep(Reason::Check)?;
        } else if let Some(reason) = self.last_sweep.take_if(|_| is_finishing && self.sweep.is_none()) {
            self.start_sweep(reason)?;
        }
        self.foreign_target_writes = &target_changes.keys - &last_written;
        let mut changed = HashSet::<Key>::from_iter(self.mirror.names_of(changes.keys)?);
        if target_changes.has_gap {
            // A failover may have lost these. The replicas had all earlier ones.
            changed.extend(last_written);
        }
        self.judge_suspects(&counts, &mut changed)?;
        self.mirror.reconcile(
            target_changes.keys.into_iter().filter(|name| !changed.contains(name)),
            Reason::Check,
        )?;
        if !counts.are_known() || counts.show(OF_GROUPS, &self.counts[0]) {
            let is_ours = |name: &&Key| !changed.contains(*name) && !self.mirror.foreign.contains_key(*name);
            self.mirror.reconcile(
                Vec::from_iter(self.mirror.streams.iter().filter(is_ours).cloned()),
                Reason::Groups,
            )?;
        }
        self.counts = [counts, take(&mut self.counts[0])];
        // Tracking also names keys of other databases, the target's among them if it is on the same server.
        let may_be_unchanged = is_finishing || self.changes.snapshot.shares_a_node_with(&self.target_nodes);
        self.mirror
            .reconcile(changed, if may_be_unchanged { Reason::MissedChanges } else { Reason::Written })?;

        let (was_sweeping, start) = (self.sweep.is_some(), Instant::now());
        while start.elapsed() < Duration::from_millis(100) && self.advance_sweep()? {}
        if !self.mirror.written.is_empty() {
            self.job.route.target.with_retries(|| self.mirror.copier.target.await_replicas())?;
        }
        Ok(was_sweeping)
    }

    /// A name that differed in the last round is someone else's, unless a change at the source explains it.
    fn judge_suspects(&mut self, counts: &Counts, changed: &mut HashSet<Key>) -> Result<()> {
        for (name, comparison) in take(&mut self.mirror.suspects) {
            let silent = if comparison == Comparison::OTHER_GROUPS { OF_GROUPS } else { &["xsetid"] };
            let is_explained = self.mirror.streams.contains(&name)
                && (!counts.are_known() || counts.show(silent, &self.counts[1]));
            if is_explained || changed.contains(&name) {
                changed.insert(name);
            } else {
                changed.extend(self.mirror.disown(name, comparison)?);
            }
        }
        Ok(())
    }

    /// Tells whether there is more to do.
    fn advance_sweep(&mut self) -> Result<bool> {
        let Some(sweep) = &mut self.sweep else { return Ok(false) };
        let (is_source, copier) = (sweep.source.is_some(), &mut self.mirror.copier);
        let (side, client) = if is_source {
            (&mut sweep.source, &mut copier.source)
        } else {
            (&mut sweep.target, &mut copier.target)
        };
        let Some(scan) = side else {
            self.sweep = None;
            return Ok(false);
        };
        match scan.next(client, &sweep.rate_limit)? {
            Some(Page { keys, .. }) => {
                sweep.seen += keys.len() as u64;
                let reason = sweep.reason;
                let names = if is_source { self.mirror.names_of(keys)? } else { keys };
                self.mirror.reconcile(names, reason)?;
            }
            None if scan.was_complete(client)? => *side = None,
            None => *scan = Scan::new(Snapshot::take(client)?),
        }
        Ok(true)
    }
}
