//! `--follow`: keeps the target equal to the source until a signal comes.

mod claim;
mod counts;
mod follower;
mod mirror;
mod tracker;

use std::{
    io::IsTerminal,
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use anyhow::Result;
use keyschema_compiler::text::count;

pub use self::claim::Claim;
use self::{follower::Follower, mirror::Mirror};
use super::{job::Job, outcome::Outcome, problems::Problem, value::Likeness};
use crate::{WRONG_CALL, output};

static IS_FINISHING: AtomicBool = AtomicBool::new(false);

/// From now on a first signal finishes the job, and a second abandons it.
pub fn catch_signals() -> Result<()> {
    Ok(ctrlc::set_handler(|| {
        if IS_FINISHING.swap(true, Ordering::Relaxed) {
            output::eprint("abandoned: the target may lack changes; the same command goes on from here\n");
            std::process::exit(WRONG_CALL.into());
        }
        output::eprint("finishing; a second signal abandons the job\n");
    })?)
}

impl<'j> Job<'j> {
    pub fn follow(&'j self, claim: Claim) -> Result<Outcome> {
        let mut follower = Follower::start(self, claim)?;
        let progress = output::progress(None, "{msg}")?;
        let (mut current_at, mut told, mut finishing_since) = (Instant::now(), None, None);
        loop {
            let (start, is_finishing) = (Instant::now(), IS_FINISHING.load(Ordering::Relaxed));
            let was_sweeping = follower.round(start, is_finishing)?;
            let Mirror { written, suspects, outcome, .. } = &mut follower.mirror;
            if !was_sweeping {
                current_at = start;
            }
            if was_sweeping || !is_finishing {
                finishing_since = None;
            } else if written.is_empty() && suspects.is_empty() {
                follower.claim.release();
                break;
            } else if finishing_since.get_or_insert_with(Instant::now).elapsed()
                > self.route.source.seed.timeout
            {
                // The job is not over, so the claim stays for the next run.
                written
                    .iter()
                    .chain(suspects.keys())
                    .for_each(|name| outcome.problems.add(Problem::Changed, name, ""));
                break;
            }

            let state = match &follower.sweep {
                Some(sweep) => format!("catching up, {} seen", count(sweep.seen, "key")),
                None => "following".to_owned(),
            };
            let lag = current_at.elapsed().as_secs_f64();
            let line = format!(
                "{state}: lag {lag:.2} s, {} written, {} not the source's",
                count(follower.mirror.outcome.written, "key"),
                follower.mirror.foreign.len()
            );
            if std::io::stderr().is_terminal() {
                progress.set_message(line);
            } else if told
                .is_none_or(|(at, then): (Instant, _)| then != was_sweeping || at.elapsed().as_secs() >= 2)
            {
                output::eprint(&format!("{line}\n"));
                told = Some((Instant::now(), was_sweeping));
            }
        }
        let Mirror { mut outcome, foreign, .. } = follower.mirror;
        for (name, likeness) in foreign {
            match likeness {
                Likeness::Extra => outcome.problems.add(Problem::Extra, &name, ""),
                _ => outcome.problems.add_taken(&name, &name),
            }
        }
        Ok(outcome)
    }
}
