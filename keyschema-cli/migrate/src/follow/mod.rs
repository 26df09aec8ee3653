//! `--follow`: keeps the target equal to the source until it is told to finish.

mod claim;
mod counts;
mod follower;
mod mirror;
mod tracker;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use anyhow::Result;

pub use self::claim::Claim;
use self::{follower::Follower, mirror::Mirror};
use crate::{Event, Lag, job::Job, outcome::Outcome, problems::Problem, value::Comparison};

impl<'j> Job<'j> {
    pub fn follow(&'j self, claim: Claim, should_finish: &AtomicBool) -> Result<Outcome> {
        let mut follower = Follower::start(self, claim)?;
        let (mut caught_up_at, mut finishing_since) = (Instant::now(), None);
        loop {
            let (start, is_finishing) = (Instant::now(), should_finish.load(Ordering::Relaxed));
            let was_sweeping = follower.run_round(start, is_finishing)?;
            let Mirror { written, mismatches, outcome, .. } = &mut follower.mirror;
            if !was_sweeping {
                caught_up_at = start;
            }
            if was_sweeping || !is_finishing {
                finishing_since = None;
            } else if written.is_empty() && mismatches.is_empty() {
                follower.claim.release();
                break;
            } else if finishing_since.get_or_insert_with(Instant::now).elapsed()
                > self.route.source.seed.timeout
            {
                // The job is not over, so the claim stays for the next run.
                for key in written.iter().chain(mismatches.keys()) {
                    outcome.problems.add(Problem::Changed, key, "");
                }
                break;
            }

            (self.notify)(Event::Following(Lag {
                behind: caught_up_at.elapsed(),
                keys_swept: follower.sweep.as_ref().map(|sweep| sweep.seen),
                was_sweeping,
                written: follower.mirror.outcome.written,
                foreign: follower.mirror.foreign.len(),
            }));
        }
        let Mirror { mut outcome, foreign, .. } = follower.mirror;
        for (key, comparison) in foreign {
            match comparison {
                Comparison::Extra => outcome.problems.add(Problem::Extra, &key, ""),
                _ => outcome.problems.add_taken(&key, &key),
            }
        }
        Ok(outcome)
    }
}
