//! `--follow`: keeps the target equal to the source until it is told to finish, and the source has fallen quiet.

mod follower;
mod ledger;
mod mirror;
mod servers;
#[cfg(test)]
mod simulation;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use anyhow::Result;

use self::follower::Follower;
use crate::{
    Event, Lag, Stage,
    admission::{Policy, Start},
    job::Job,
    outcome::Outcome,
    problems::Problem,
};

impl<'j> Job<'j> {
    pub fn follow(&'j self, start: Start, policy: Policy, should_finish: &AtomicBool) -> Result<Outcome> {
        let mut follower = Follower::start(self, start, policy)?;
        let (mut caught_up_at, mut carried_at, mut last_changed) =
            (Instant::now(), Instant::now(), Vec::new());
        let (mut needs_last_sweep, mut finishing_since, mut streams_visited_at) =
            (follower.can_miss_changes(), None, None);
        let is_quiet = loop {
            let is_finishing = should_finish.load(Ordering::Relaxed);
            let mut guard = self.guard();
            if is_finishing { guard.check() } else { guard.check_if_due() }?;
            // Where the server's count of writes says too much or nothing, only what had to be carried counts.
            let last_write =
                if guard.counts_only_source_writes() { guard.unwritten_since } else { carried_at };
            let (heard_at, patience) = (guard.heard_at, self.options.quiet_for + guard.patience());
            drop(guard);
            let (quiet, was_sweeping) =
                (heard_at.saturating_duration_since(last_write), follower.is_sweeping());
            let may_end =
                finishing_since.is_some_and(|since| heard_at > since) && quiet >= self.options.quiet_for;

            follower.run_round(may_end)?;
            let is_caught_up = !was_sweeping && !follower.is_sweeping() && follower.mirror.pending.is_empty();
            if is_caught_up {
                caught_up_at = caught_up_at.max(heard_at);
            }
            if was_sweeping || follower.is_sweeping() || !is_finishing {
                finishing_since = None;
            } else if std::mem::take(&mut needs_last_sweep) {
                follower.start_sweep(true)?;
            } else if may_end && is_caught_up && follower.mirror.changed.is_empty() {
                if streams_visited_at > Some(last_write) {
                    break true;
                }
                streams_visited_at = Some(Instant::now());
                follower.visit_streams()?;
            } else if finishing_since.get_or_insert_with(Instant::now).elapsed() > patience {
                break false;
            }
            if !follower.mirror.changed.is_empty() {
                (carried_at, last_changed) = (Instant::now(), std::mem::take(&mut follower.mirror.changed));
            }

            let stage = match () {
                () if was_sweeping || follower.is_sweeping() => Stage::CatchingUp,
                () if is_finishing => Stage::Finishing,
                () => Stage::Following,
            };
            let (scanned, written) = (follower.scanned, follower.mirror.written);
            (self.notify)(Event::Following(Lag {
                stage,
                behind: caught_up_at.elapsed(),
                quiet,
                scanned,
                written,
            }));
        };

        let mut problems = follower.servers.problems;
        problems.merge(follower.mirror.listed);
        if !is_quiet {
            last_changed.retain(|_| finishing_since < Some(carried_at));
            last_changed.extend(follower.mirror.pending);
            last_changed.iter().for_each(|key| problems.add(Problem::Changed, key, ""));
            if last_changed.is_empty() {
                problems.add(Problem::Changed, b"", "the source has not been quiet");
            }
        }
        Ok(Outcome { written: follower.mirror.written, equal: 0, problems })
    }
}
