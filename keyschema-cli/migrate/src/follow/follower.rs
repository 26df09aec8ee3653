//! One round of following.
//!
//! A round copies the current values of the keys that have changed at the source. It also compares the keys that
//! have changed at the target, which verifies the last round's copies and finds other writers. If a change may have
//! been missed, it starts a sweep: a scan of all keys, of which each round does a little.

use std::{
    collections::HashSet,
    mem::take,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    claim::Claim,
    counts::{Counts, GROUP_COMMANDS},
    mirror::{Mirror, Reason},
    tracker::{Changes, Tracker},
};
use crate::Event;
use crate::{job::Job, problems::Problems, value::Comparison};
use keyschema_server::{Client, Fault, Key, Page, RateLimit, Scan, Snapshot};

/// A snapshot costs round trips to every node, so an ordinary round does not take one.
const NODE_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A round sweeps only this long, so that new changes do not wait for the whole sweep.
const SWEEP_TIME_PER_ROUND: Duration = Duration::from_millis(100);

/// A full scan of both sides, spread over many rounds.
pub struct Sweep {
    /// The source's keys first, and then the target's, to find those that the source has lost.
    source: Option<Scan>,
    target: Option<Scan>,
    /// `MissedChanges` if changes at the source may have been missed, and otherwise `Check`.
    reason: Reason,
    rate_limit: RateLimit,
    pub seen: u64,
}

pub struct Follower<'j> {
    job: &'j Job<'j>,
    pub mirror: Mirror<'j>,
    pub claim: Claim,
    source_tracker: Tracker,
    /// `None` if the target has no tracking.
    target_tracker: Option<Tracker>,
    target_nodes: Snapshot,
    /// The target keys that changed in the last round although this run had not written them.
    foreign_target_writes: HashSet<Key>,
    /// The source's command counts in the last round.
    last_counts: Counts,
    /// The same, one round earlier.
    older_counts: Counts,
    pub sweep: Option<Sweep>,
    /// Set if a server lacks tracking or command counts, so that all keys are compared once more at the end.
    final_sweep: Option<Reason>,
    /// When the trackers' nodes were last compared with the current ones.
    nodes_checked_at: Instant,
}

fn start_tracker(client: &mut Client) -> Result<Tracker> {
    let deployment = client.deployment.clone();
    deployment.with_retries(|| Tracker::start(&deployment, Snapshot::take(client)?))
}

impl<'j> Follower<'j> {
    pub fn start(job: &'j Job<'j>, claim: Claim) -> Result<Self> {
        let mut mirror = Mirror::new(job);
        let source_tracker = start_tracker(&mut mirror.copier.source)?;
        let counts = Counts::read(&mut mirror.copier.source, &source_tracker.snapshot)?;
        let target_tracker = match start_tracker(&mut mirror.copier.target) {
            Err(error) if matches!(error.downcast_ref(), Some(Fault::Refused(..))) => None,
            tracker => Some(tracker?),
        };
        let target_nodes = Snapshot::take(&mut mirror.copier.target)?;
        let resumed = claim.resume(&Counts::read(&mut mirror.copier.target, &target_nodes)?);
        match &resumed {
            Some(foreign) => {
                (job.notify)(Event::Resuming);
                mirror.foreign.extend(foreign.iter().map(|key| (key.clone(), Comparison::Unknown)))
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
        let final_sweep = match target_tracker {
            None => Some(Reason::Check),
            Some(_) => (!counts.are_known()).then_some(Reason::MissedChanges),
        };

        let mut follower = Self {
            job,
            mirror,
            claim,
            source_tracker,
            target_tracker,
            target_nodes,
            foreign_target_writes: HashSet::new(),
            last_counts: counts.clone(),
            older_counts: counts,
            sweep: None,
            final_sweep,
            nodes_checked_at: Instant::now(),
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
        // Check these now, since no scan returns a key that has been deleted on both sides.
        let foreign = Vec::from_iter(foreign.keys().cloned());
        self.mirror.reconcile(foreign, Reason::MissedChanges)
    }

    /// One side's changes up to `moment`. If the tracker has failed or the nodes have changed, it is replaced and
    /// the result has a gap.
    fn take_changes(
        tracker: &mut Tracker,
        client: &mut Client,
        moment: Instant,
        checks_nodes: bool,
    ) -> Result<Changes> {
        match tracker.take_changes(moment) {
            Some(changes) if !checks_nodes || Snapshot::take(client)?.has_same_nodes(&tracker.snapshot) => {
                Ok(changes)
            }
            _ => {
                *tracker = start_tracker(client)?;
                Ok(Changes { has_gap: true, ..Changes::default() })
            }
        }
    }

    /// Handles all changes made before `moment`. Returns whether a sweep was under way, in which case the target
    /// may still lack some.
    pub fn run_round(&mut self, moment: Instant, is_finishing: bool) -> Result<bool> {
        let checks_nodes = is_finishing
            || !self.mirror.mismatches.is_empty()
            || self.nodes_checked_at.elapsed() >= NODE_CHECK_INTERVAL;
        if checks_nodes {
            self.nodes_checked_at = moment;
        }
        let copier = &mut self.mirror.copier;
        let changes = Self::take_changes(&mut self.source_tracker, &mut copier.source, moment, checks_nodes)?;
        // Connecting again takes time, and the sweep that follows must know what others have written meanwhile.
        let moment = if changes.has_gap { Instant::now() } else { moment };
        let target_changes = self
            .target_tracker
            .as_mut()
            .map(|tracker| Self::take_changes(tracker, &mut copier.target, moment, checks_nodes));
        let mut target_changes = target_changes.transpose()?.unwrap_or_default();
        let counts = Counts::read(&mut copier.source, &self.source_tracker.snapshot)?;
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
        if changes.has_gap || counts.has_run(&["swapdb"], &self.last_counts) {
            // A key that this run copied may differ because of a missed source change, so do not take it for
            // foreign.
            self.mirror.mismatches.retain(|key, _| self.foreign_target_writes.contains(key));
            target_changes.keys.retain(|key| !last_written.contains(key));
            self.start_sweep(Reason::MissedChanges)?;
        } else if target_changes.has_gap {
            self.start_sweep(Reason::Check)?;
        } else if let Some(reason) = self.final_sweep.take_if(|_| is_finishing && self.sweep.is_none()) {
            self.start_sweep(reason)?;
        }
        self.foreign_target_writes = &target_changes.keys - &last_written;
        let mut changed = HashSet::<Key>::from_iter(self.mirror.target_keys_of(changes.keys)?);
        if target_changes.has_gap {
            // A failover may have lost the last round's writes. Earlier ones had reached the replicas.
            changed.extend(last_written);
        }
        self.resolve_mismatches(&counts, &mut changed)?;
        self.mirror
            .reconcile(target_changes.keys.into_iter().filter(|key| !changed.contains(key)), Reason::Check)?;
        if !counts.are_known() || counts.has_run(GROUP_COMMANDS, &self.last_counts) {
            let is_ours = |key: &&Key| !changed.contains(*key) && !self.mirror.foreign.contains_key(*key);
            self.mirror.reconcile(
                Vec::from_iter(self.mirror.streams.iter().filter(is_ours).cloned()),
                Reason::Groups,
            )?;
        }
        self.older_counts = std::mem::replace(&mut self.last_counts, counts);
        // Tracking also names keys of other databases, the target's among them if it is on the same server.
        let may_be_unchanged =
            is_finishing || self.source_tracker.snapshot.shares_a_node_with(&self.target_nodes);
        self.mirror
            .reconcile(changed, if may_be_unchanged { Reason::MissedChanges } else { Reason::Written })?;

        let (was_sweeping, start) = (self.sweep.is_some(), Instant::now());
        while start.elapsed() < SWEEP_TIME_PER_ROUND && self.advance_sweep()? {}
        if !self.mirror.written.is_empty() {
            self.job.route.target.with_retries(|| self.mirror.copier.target.await_replicas())?;
        }
        Ok(was_sweeping)
    }

    /// A target key that differed in the last round is foreign, unless a change at the source explains the
    /// difference.
    fn resolve_mismatches(&mut self, counts: &Counts, changed: &mut HashSet<Key>) -> Result<()> {
        for (key, comparison) in take(&mut self.mirror.mismatches) {
            let untracked_commands =
                if comparison == Comparison::OTHER_GROUPS { GROUP_COMMANDS } else { &["xsetid"] };
            let is_explained = self.mirror.streams.contains(&key)
                && (!counts.are_known() || counts.has_run(untracked_commands, &self.older_counts));
            if is_explained || changed.contains(&key) {
                changed.insert(key);
            } else {
                changed.extend(self.mirror.mark_foreign(key, comparison)?);
            }
        }
        Ok(())
    }

    /// Handles one page of the sweep. Returns whether there is more to do.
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
                let target_keys = if is_source { self.mirror.target_keys_of(keys)? } else { keys };
                self.mirror.reconcile(target_keys, reason)?;
            }
            None if scan.was_complete(client)? => *side = None,
            None => *scan = Scan::new(Snapshot::take(client)?),
        }
        Ok(true)
    }
}
