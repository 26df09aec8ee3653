//! `--to` with `--apply`: one copy of every key.

use anyhow::Result;

use super::{
    copier::{Copied, Copier, IfExists},
    job::{Job, Pass, WORKERS},
    outcome::Outcome,
    problems::Problem,
    survey::FamilyTotals,
    value::{self, Comparison, source_keys_at},
};
use crate::{Event, Phase};
use keyschema_server::{Client, Key, Snapshot};

/// INFO counters that show whether keys changed during the copy. `None` if a server does not report them.
#[derive(PartialEq)]
struct WriteCounters {
    source_writes: Option<Vec<String>>,
    target_evictions: Option<Vec<String>>,
}

impl WriteCounters {
    fn read(job: &Job<'_>) -> Result<Self> {
        let counters = |deployment, section, names: &[&str]| {
            let client = &mut Client::new(deployment);
            let counters =
                deployment.with_retries(|| Snapshot::take(client)?.counters(client, section, names))?;
            anyhow::Ok(counters.filter(|counters| !counters.is_empty()))
        };
        Ok(Self {
            source_writes: counters(
                &job.route.source,
                "persistence",
                &["rdb_changes_since_last_save", "rdb_last_save_time"],
            )?,
            target_evictions: counters(&job.route.target, "stats", &["evicted_keys"])?,
        })
    }
}

impl Job<'_> {
    /// Copies every key, and verifies the result if it could differ. `families` are the survey's totals.
    pub fn copy(&self, families: &[FamilyTotals]) -> Result<Outcome> {
        let (before, mut written) = (WriteCounters::read(self)?, 0);
        let target = &mut Client::new(&self.route.target);
        let was_empty = self
            .route
            .target
            .masters()
            .iter()
            .all(|node| target.query_node(node, "DBSIZE").is_ok_and(|keys: u64| keys == 0));
        let mut outcome = self.until_complete(|| {
            let (target, mut outcome) = (&mut Client::new(&self.route.target), Outcome::default());
            let target_nodes = Snapshot::take(target)?;
            let pass = Pass { phase: Phase::Copying, deployment: &self.route.source, workers: WORKERS };
            let is_complete = self.scan(
                pass,
                |copier, keys| self.copy_batch(copier, keys, families),
                |batch| outcome.add(batch),
            )?;
            written += outcome.written;
            // A target node that has restarted or failed over may have lost writes that it had acknowledged.
            self.route.target.with_retries(|| target.await_replicas())?;
            Ok((is_complete && Snapshot::take(target)?.has_same_nodes(&target_nodes)).then_some(outcome))
        })?;
        outcome.written = written;

        let after = WriteCounters::read(self)?;
        let reason_to_verify = match after {
            _ if outcome.problems.has(Problem::Taken) => None,
            WriteCounters { source_writes: None, .. } | WriteCounters { target_evictions: None, .. } => {
                Some("a server does not tell whether keys changed meanwhile")
            }
            _ if after.target_evictions != before.target_evictions => {
                Some("the target is full and has evicted keys")
            }
            _ if after != before => {
                Some("the source may have been written meanwhile, which only --follow keeps up with")
            }
            _ => self.route.needs_rebuilding().then_some("the keys were copied by type"),
        };
        if let Some(reason_to_verify) = reason_to_verify {
            (self.notify)(Event::Verifying { because: reason_to_verify });
            // Keys that were at the target before are not the copy's fault.
            outcome.problems = if was_empty { self.verify()? } else { self.compare_all()? }.problems;
        }
        Ok(outcome)
    }

    fn copy_batch(
        &self,
        copier: &mut Copier<'_>,
        keys: Vec<Key>,
        families: &[FamilyTotals],
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let mapped = keys.into_iter().filter_map(|key| self.naming.move_of(key, &mut outcome.problems));
        let (moves, sizes): (Vec<_>, Vec<_>) =
            mapped.map(|(mv, family)| (mv, family.and_then(|family| families[family].largest))).unzip();
        let sized =
            value::batch_by_known_size(&mut copier.source, &source_keys_at(&moves, 0..moves.len()), sizes)?;
        let copies = copier.copy_batches(
            &moves,
            sized,
            if self.may_replace { IfExists::Replace } else { IfExists::Keep },
        )?;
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
                Comparison::Different(_) | Comparison::Unknown => {
                    outcome.problems.add_taken(&mv.target_key, &mv.source_key)
                }
                Comparison::Missing | Comparison::Extra => {
                    outcome.problems.add_difference(comparison, &mv.target_key, &mv.source_key)
                }
            }
        }
        Ok(outcome)
    }
}
