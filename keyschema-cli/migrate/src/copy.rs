//! `--to` with `--apply`: one copy of every key.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use keyschema_server::{Client, Key, Snapshot};

use crate::{
    Event, Phase,
    admission::{Admission, Policy, Start},
    copier::{Copied, Copier},
    job::{Job, Pass, WORKERS},
    outcome::Outcome,
    problems::Problem,
    surprise::Surprise,
    survey::FamilyTotals,
    tracker::{Changes, Tracker},
    value::{self, Comparison, Depth, source_keys_at},
    verify::Extent,
    write::{IfExists, Write},
};

const PAUSE: Duration = Duration::from_millis(50);

impl Job<'_> {
    /// Copies every key, and verifies the result if it could differ. `families` are the survey's totals.
    pub fn copy(&self, families: &[FamilyTotals], admission: &Admission) -> Result<Outcome> {
        let (policy, copier) = (admission.policy, &mut Copier::new(self));
        // Tracking does not say in which database a key is.
        let is_shared = policy.is_merge || !self.guard().target.other_databases().is_empty();
        let tracker = if is_shared { None } else { Tracker::if_allowed(&mut copier.target)? };
        if tracker.is_some() {
            self.echoes.listen();
        }
        self.refuse_late_keys(admission.start, policy)?;
        let watch = |copier: &mut Copier<'_>, moment: Option<Instant>| match &tracker {
            Some(tracker) => self.stop_at_foreign_write(copier, tracker.take_changes(moment)),
            None => Ok(()),
        };

        let mut outcome = Outcome { equal: admission.found.equal, ..Outcome::default() };
        if admission.start != Start::IfEqual {
            outcome = self.copy_all(|copier, keys| {
                watch(copier, None)?;
                self.copy_batch(copier, keys, families, policy)
            })?;
        }
        if policy.resumes {
            self.delete_extras(|copier| watch(copier, None))?;
        }
        let last_write = self.await_quiet()?;
        self.route.target.with_retries(|| watch(copier, Some(Instant::now())))?;

        let has_moved = |tracker: &Tracker| {
            !Snapshot::take(&mut Client::new(&self.route.target))
                .is_ok_and(|now| now.has_same_nodes(&tracker.snapshot))
        };
        let guard = self.guard();
        let reason_to_verify = match () {
            () if outcome.problems.has(Problem::Taken) => None,
            () if guard.source.writes().is_none() => Some("the source does not tell whether it was written"),
            () if guard.unwritten_since > guard.started_at => {
                Some("the source may have been written meanwhile, which only --follow keeps up with")
            }
            () if guard.has_evicted => Some("the target is full and has evicted keys"),
            () if self.route.needs_rebuilding() => Some("the keys were copied by type"),
            () if admission.start == Start::IfEqual => {
                Some("the target was not locked when it was found equal")
            }
            () if !self.echoes.are_all_heard() || tracker.as_ref().is_none_or(has_moved) => {
                Some("others may have written to the target")
            }
            () => None,
        };
        drop((guard, tracker));
        if let Some(because) = reason_to_verify {
            (self.notify)(Event::Verifying { because });
            outcome.problems =
                self.verify(if policy.is_merge { Extent::SourceKeys } else { Extent::Whole })?.problems;
        }

        let guard = &mut self.guard();
        guard.check()?;
        if guard.counts_only_source_writes() && guard.unwritten_since > last_write {
            outcome.problems.add(Problem::Changed, b"", "the source has not been quiet");
        }
        Ok(outcome)
    }

    fn copy_all(&self, copy: impl Fn(&mut Copier<'_>, &[Key]) -> Result<Outcome> + Sync) -> Result<Outcome> {
        let mut written = 0;
        let outcome = self.until_complete(|| {
            let (target, mut outcome) = (&mut Client::new(&self.route.target), Outcome::default());
            let target_nodes = Snapshot::take(target)?;
            let pass = Pass { phase: Phase::Copying, deployment: &self.route.source, workers: WORKERS };
            let is_complete = self.scan(pass, &copy, |batch| outcome.add(batch))?;
            written += outcome.written;
            // A target node that has restarted or failed over may have lost writes that it had acknowledged.
            self.route.target.with_retries(|| target.await_replicas())?;
            Ok((is_complete && Snapshot::take(target)?.has_same_nodes(&target_nodes)).then_some(outcome))
        })?;
        Ok(Outcome { written, ..outcome })
    }

    fn copy_batch(
        &self,
        copier: &mut Copier<'_>,
        keys: &[Key],
        families: &[FamilyTotals],
        policy: Policy,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let moves = self.naming.moves(keys, &mut outcome.problems);
        let sizes = moves.iter().map(|mv| families[mv.family?].largest).collect();
        let sized =
            value::batch_by_known_size(&mut copier.source, &source_keys_at(&moves, 0..moves.len()), sizes)?;
        let rule = if policy.may_overwrite() { IfExists::Replace } else { IfExists::Keep };
        let copies = copier.copy_batches(&moves, sized, &vec![rule; moves.len()])?;
        let mut taken = Vec::new();
        for (mv, copied) in moves.into_iter().zip(copies) {
            match copied {
                Copied::Written => outcome.written += 1,
                Copied::Taken => taken.push(mv),
                Copied::Gone => {}
                Copied::Changed => outcome.problems.add(Problem::Changed, &mv.source_key, ""),
                Copied::Unfit(reason) => outcome.problems.add(Problem::Unfit, &mv.source_key, reason),
            }
        }
        for (mv, comparison) in taken.iter().zip(copier.compare(&taken)?) {
            match comparison {
                Comparison::Same => outcome.equal += 1,
                Comparison::Different(_) | Comparison::Unknown if policy.is_merge => {
                    outcome.problems.add_taken(&mv.target_key, &mv.source_key)
                }
                _ => outcome.problems.add_difference(comparison, &mv.target_key, &mv.source_key),
            }
        }
        Ok(outcome)
    }

    /// Deletes an earlier run's copies of keys that the source has lost since.
    fn delete_extras(&self, watch: impl Fn(&mut Copier<'_>) -> Result<()> + Sync) -> Result<()> {
        let delete = |copier: &mut Copier<'_>, keys: &[Key]| {
            let extras = self.orphans(copier, keys)?;
            if !extras.is_empty() {
                watch(copier)?;
                self.guard().check()?;
                let writes = extras.iter().map(|key| Write::new(key, IfExists::Replace, Vec::new()));
                for reply in copier.write(&Vec::from_iter(writes))? {
                    copier.target.decode::<()>(reply)?;
                }
            }
            Ok(())
        };
        self.tally((Phase::FindingExtras, &self.route.target), || (), delete, |(), ()| ())
    }

    /// A key also changes when it expires or its slot moves, and then it still equals the source's.
    fn stop_at_foreign_write(&self, copier: &mut Copier<'_>, changes: Changes) -> Result<()> {
        ensure!(!changes.has_flush, Surprise::TargetFlushed);
        self.echoes.hear(changes.each());
        let keys = self.echoes.take_unexpected();
        if changes.has_gap {
            self.echoes.ignore();
        }
        let comparisons =
            copier.compare_with_origins(&keys, Depth::Whole).inspect_err(|_| self.echoes.ignore())?;
        for (key, comparison) in keys.into_iter().zip(comparisons) {
            if comparison != Comparison::Same {
                let guard = &mut self.guard();
                guard.check()?;
                let may_be_stale = guard.unwritten_since > guard.started_at || guard.has_evicted;
                if comparison != Comparison::Missing || !may_be_stale {
                    bail!(Surprise::ForeignWrite(key));
                }
                self.echoes.ignore();
            }
        }
        Ok(())
    }

    /// Waits until the time for quiet has passed since the source's last write so far, and returns when that was.
    fn await_quiet(&self) -> Result<Instant> {
        let (guard, start, quiet_for) = (&mut self.guard(), Instant::now(), self.options.quiet_for);
        guard.check()?;
        let last_write = guard.unwritten_since;
        while guard.heard_at < (last_write + quiet_for).max(start) {
            ensure!(
                start.elapsed() < quiet_for + guard.patience(),
                "the source is a replica that has not heard from its master, so it may lack writes"
            );
            std::thread::sleep(PAUSE);
            guard.check()?;
        }
        Ok(last_write)
    }
}
