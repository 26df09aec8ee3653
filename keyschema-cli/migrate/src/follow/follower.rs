//! One round of following.
//!
//! A round checks the keys that have changed at the target, and carries those that have changed at the source. If a
//! change may have been missed, it starts a sweep: a scan of all keys, of which each round does a little.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use keyschema_server::{Client, Key, RateLimit, Scan, Snapshot};

use super::{
    mirror::{Mirror, Occasion},
    servers::Servers,
};
use crate::{
    admission::{Policy, Start},
    copier::Copier,
    job::Job,
    lock::LOCK_KEY,
    naming::is_own,
    problems::Problems,
    surprise::Surprise,
    tracker::{Changes, Tracker},
    value::Depth,
};

/// Nodes and streams cost round trips, so only one round in this time looks at them.
const CHORE_INTERVAL: Duration = Duration::from_secs(1);
const STREAMS_PER_CHORE: usize = 20;
/// A round sweeps for a tenth of the time that its changes have taken, so that a big busy key does not starve the sweep.
/// The upper bound keeps the rounds from growing: a longer sweep leaves more changes for the next one.
const MIN_SWEEP_TIME: Duration = Duration::from_millis(100);
const MAX_SWEEP_TIME: Duration = Duration::from_secs(1);

/// These change a stream's groups or settings, which tracking does not always report.
const GROUP_COMMANDS: &[&str] = &[
    "xgroup",
    "xreadgroup",
    "xack",
    "xackdel",
    "xdelex",
    "xnack",
    "xclaim",
    "xautoclaim",
    "xcfgset",
    "xsetid",
];

/// A full scan, spread over many rounds.
struct Sweep {
    source: Option<Scan>,
    /// It comes second, to find the keys that the source has lost. The first sweep into an empty target has none.
    target: Option<Scan>,
    rate_limit: RateLimit,
}

/// A visit to every stream, spread over many chores.
#[derive(Default)]
struct Lap {
    streams: Vec<Key>,
    /// Groups may have changed at the source since the start of the lap before.
    compares: bool,
    /// The source's counts of group commands and of writes at its start.
    group_calls: Option<Vec<u64>>,
    writes: Option<Vec<(u64, u64)>>,
}

pub struct Follower<'j> {
    job: &'j Job<'j>,
    pub mirror: Mirror,
    pub servers: Servers<'j>,
    source_tracker: Tracker,
    /// `None` in a merge, where others write all the time, and if the target refuses tracking.
    target_tracker: Option<Tracker>,
    sweep: Option<Sweep>,
    /// How many keys the last sweep has seen.
    pub scanned: u64,
    lap: Lap,
    chores_done_at: Instant,
}

impl<'j> Follower<'j> {
    pub fn start(job: &'j Job<'j>, start: Start, policy: Policy) -> Result<Self> {
        let may_stall_target = !policy.is_merge && job.guard().target.other_databases().is_empty();
        let mut copier = Copier { may_stall_target, ..Copier::new(job) };
        let source_tracker = Tracker::start(&mut copier.source)?;
        let target_tracker = if policy.is_merge { None } else { Tracker::if_allowed(&mut copier.target)? };
        job.refuse_late_keys(start, policy)?;
        let target_nodes = Snapshot::take(&mut copier.target)?;
        let mut follower = Self {
            job,
            mirror: Mirror::new(policy)?,
            servers: Servers { copier, target_nodes, problems: Problems::default() },
            source_tracker,
            target_tracker,
            sweep: None,
            scanned: 0,
            lap: Lap::default(),
            chores_done_at: Instant::now(),
        };
        follower.start_lap();
        follower.start_sweep(start != Start::Fresh)?;
        Ok(follower)
    }

    pub fn is_sweeping(&self) -> bool {
        self.sweep.is_some()
    }

    /// Whether a change can go unnoticed: at a target that is not tracked, or by SWAPDB where commands are not counted.
    pub fn can_miss_changes(&self) -> bool {
        self.target_tracker.is_none() || self.job.guard().source.each(|node| node.calls_of(&[])).is_none()
    }

    pub fn start_sweep(&mut self, compares: bool) -> Result<()> {
        let Copier { source, target, .. } = &mut self.servers.copier;
        let source = Some(Scan::new(Snapshot::take(source)?));
        let target = compares.then(|| Snapshot::take(target).map(Scan::new)).transpose()?;
        self.sweep = Some(Sweep { source, target, rate_limit: RateLimit::new(self.job.options.rate) });
        (self.servers.problems, self.mirror.listed, self.scanned) = Default::default();
        Ok(())
    }

    /// One end's changes up to `moment`. If the tracker has failed or the nodes have changed, it is replaced and
    /// the result has a gap.
    fn take_changes(
        tracker: &mut Tracker,
        client: &mut Client,
        moment: Instant,
        checks_nodes: bool,
    ) -> Result<Changes> {
        let mut changes = tracker.take_changes(Some(moment));
        if changes.has_gap || (checks_nodes && !Snapshot::take(client)?.has_same_nodes(&tracker.snapshot)) {
            *tracker = Tracker::start(client)?;
            changes.has_gap = true;
        }
        Ok(changes)
    }

    /// Handles all changes so far. `is_last` makes it look at the nodes, whether that is due or not.
    pub fn run_round(&mut self, is_last: bool) -> Result<()> {
        let (job, moment) = (self.job, Instant::now());
        let has_chores = self.chores_done_at.elapsed() >= CHORE_INTERVAL;
        let (checks_nodes, copier) = (has_chores || is_last, &mut self.servers.copier);
        let at_source =
            Self::take_changes(&mut self.source_tracker, &mut copier.source, moment, checks_nodes)?;
        ensure!(!at_source.has_flush, Surprise::SourceFlushed);
        let at_target = self
            .target_tracker
            .as_mut()
            .map(|tracker| Self::take_changes(tracker, &mut copier.target, moment, checks_nodes));
        let at_target = at_target.transpose()?.unwrap_or_default();
        ensure!(!at_target.has_flush, Surprise::TargetFlushed);
        job.lock.confirm()?;

        let has_failed_over = (checks_nodes || at_target.has_gap) && self.confirm_writes()?;
        if at_source.has_gap || at_target.has_gap || has_failed_over {
            job.guard().check()?;
            self.start_sweep(true)?;
        }
        let written = Vec::from_iter(at_target.keys.into_keys().filter(|key| !is_own(key)));
        self.mirror.check(&mut self.servers, &written, Depth::Whole)?;

        let changed = Vec::from_iter(at_source.keys.into_keys());
        let changed = Vec::from_iter(BTreeSet::from_iter(self.servers.target_keys_of(&changed)?));
        // Tracking also names keys of other databases, the target's among them if it is on the same server.
        if job.guard().counts_only_source_writes() {
            self.mirror.carry(&mut self.servers, &changed)?;
        } else {
            self.mirror.examine(&mut self.servers, &changed, Occasion::Source, Depth::Whole)?;
        }
        self.mirror.retry(&mut self.servers)?;

        if has_chores {
            self.advance_lap()?;
            self.chores_done_at = Instant::now();
        }
        let deadline = Instant::now() + (moment.elapsed() / 10).clamp(MIN_SWEEP_TIME, MAX_SWEEP_TIME);
        while Instant::now() < deadline && self.advance_sweep()? {}
        Ok(())
    }

    /// Waits for the target's replicas. Returns whether there was a failover, after making again what that has lost.
    fn confirm_writes(&mut self) -> Result<bool> {
        self.job.route.target.with_retries(|| self.servers.copier.target.await_replicas())?;
        let nodes = Snapshot::take(&mut self.servers.copier.target)?;
        let has_failed_over = !nodes.has_same_nodes(&self.servers.target_nodes);
        if has_failed_over {
            self.mirror.repair(&mut self.servers)?;
            self.servers.target_nodes = nodes;
        } else {
            self.mirror.confirm();
        }
        Ok(has_failed_over)
    }

    fn start_lap(&mut self) {
        let source = &self.job.guard().source;
        let (group_calls, writes) = (source.each(|node| node.calls_of(GROUP_COMMANDS)), source.writes());
        // A read that finds no entries is counted as a call, and not as a write.
        let compares = (group_calls.is_none() || group_calls != self.lap.group_calls)
            && (writes.is_none() || writes != self.lap.writes);
        self.lap =
            Lap { streams: self.mirror.streams.iter().cloned().collect(), compares, group_calls, writes };
    }

    fn advance_lap(&mut self) -> Result<()> {
        if self.lap.streams.is_empty() {
            self.start_lap();
        }
        let streams = self.lap.streams.split_off(self.lap.streams.len().saturating_sub(STREAMS_PER_CHORE));
        if self.lap.compares {
            self.mirror.examine(&mut self.servers, &streams, Occasion::Source, Depth::StreamGroups)
        } else {
            self.mirror.check(&mut self.servers, &streams, Depth::StreamGroups)
        }
    }

    /// Compares the groups of all streams.
    pub fn visit_streams(&mut self) -> Result<()> {
        let streams = Vec::from_iter(self.mirror.streams.iter().cloned());
        self.mirror.examine(&mut self.servers, &streams, Occasion::Source, Depth::StreamGroups)
    }

    /// Handles one page of the sweep. Returns whether there is more to do.
    fn advance_sweep(&mut self) -> Result<bool> {
        let Some(sweep) = &mut self.sweep else { return Ok(false) };
        let (is_source, compares, copier) =
            (sweep.source.is_some(), sweep.target.is_some(), &mut self.servers.copier);
        let (side, client) = if is_source {
            (&mut sweep.source, &mut copier.source)
        } else {
            (&mut sweep.target, &mut copier.target)
        };
        let Some(scan) = side else {
            // All that an earlier run has left is in the ledger now.
            (self.sweep, self.mirror.policy.resumes) = (None, false);
            return Ok(false);
        };
        match scan.next(client, &sweep.rate_limit)? {
            Some(mut page) => {
                page.keys.retain(|key| key != LOCK_KEY.as_bytes());
                self.scanned += page.keys.len() as u64;
                let keys = if is_source { self.servers.target_keys_of(&page.keys)? } else { page.keys };
                if compares {
                    self.mirror.examine(&mut self.servers, &keys, Occasion::Sweep, Depth::Whole)?;
                } else {
                    self.mirror.carry(&mut self.servers, &keys)?;
                }
            }
            None if scan.was_complete(client)? => *side = None,
            None => *scan = Scan::new(Snapshot::take(client)?),
        }
        Ok(true)
    }
}
