//! `--to` with `--apply`: one copy of every key.

use anyhow::Result;

use super::{
    carrier::{Carrier, Copied, Manner},
    job::{Job, Pass, WORKERS},
    outcome::Outcome,
    problems::Problem,
    survey::Share,
    value::{self, Likeness, keys_at},
};
use crate::{
    output,
    server::{Census, Client, Key},
};

/// What shows that keys have changed behind the copy's back. `None` if a server does not tell.
#[derive(PartialEq)]
struct Signs {
    source_writes: Option<Vec<String>>,
    target_evictions: Option<Vec<String>>,
}

impl Signs {
    fn read(job: &Job<'_>) -> Result<Self> {
        let counters = |site, section, names: &[&str]| {
            let client = &mut Client::new(site);
            let counters = site.patiently(|| Census::take(client)?.counters(client, section, names))?;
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
    /// `families` are those of the plan.
    pub fn copy(&self, families: &[Share]) -> Result<Outcome> {
        let (before, mut written) = (Signs::read(self)?, 0);
        let target = &mut Client::new(&self.route.target);
        let was_empty = self
            .route
            .target
            .masters()
            .iter()
            .all(|node| target.query_node(node, "DBSIZE").is_ok_and(|keys: u64| keys == 0));
        let mut outcome = self.undisturbed(|| {
            let (target, mut outcome) = (&mut Client::new(&self.route.target), Outcome::default());
            let nodes = Census::take(target)?;
            let pass = Pass { title: "copying", site: &self.route.source, workers: WORKERS };
            let is_whole = self.scan(
                pass,
                |carrier, keys| self.copy_batch(carrier, keys, families),
                |batch| outcome.add(batch),
            )?;
            written += outcome.written;
            // A node that has restarted or been replaced may have lost what it had taken.
            self.route.target.patiently(|| target.await_replicas())?;
            Ok((is_whole && Census::take(target)?.has_same_nodes(&nodes)).then_some(outcome))
        })?;
        outcome.written = written;

        let after = Signs::read(self)?;
        let doubt = match after {
            _ if outcome.problems.has(Problem::Taken) => None,
            Signs { source_writes: None, .. } | Signs { target_evictions: None, .. } => {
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
        if let Some(doubt) = doubt {
            output::eprint(&format!("{doubt}, so the copy is compared with the source\n"));
            // Keys that were at the target before are not the copy's fault.
            outcome.problems = if was_empty { self.verify()? } else { self.compare_all()? }.problems;
        }
        Ok(outcome)
    }

    fn copy_batch(&self, carrier: &mut Carrier<'_>, keys: Vec<Key>, families: &[Share]) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let placed = keys.into_iter().filter_map(|key| self.naming.place(key, &mut outcome.problems));
        let (moves, sizes): (Vec<_>, Vec<_>) =
            placed.map(|(one, family)| (one, family.and_then(|family| families[family].largest))).unzip();
        let lots = value::lots_within(&mut carrier.source, &keys_at(&moves, 0..moves.len()), sizes)?;
        let copies = carrier.copy_lots(
            &moves,
            lots,
            if self.may_replace { Manner::Replace } else { Manner::KeepTaken },
        )?;
        let mut taken = Vec::new();
        for (one, copied) in moves.into_iter().zip(copies) {
            match copied {
                Copied::Written => outcome.written += 1,
                Copied::Taken => taken.push(one),
                Copied::Gone => {}
                Copied::Changed => outcome.problems.add(Problem::Changed, &one.key, ""),
                Copied::Unfit(reason) => outcome.problems.add(Problem::Unfit, &one.key, reason),
            }
        }
        for (one, likeness) in taken.iter().zip(carrier.compare(&taken)?) {
            match likeness {
                Likeness::Same => outcome.equal += 1,
                Likeness::Different(_) | Likeness::Unknown => outcome.problems.add_taken(&one.name, &one.key),
                Likeness::Missing | Likeness::Extra => {
                    outcome.problems.add_unlike(likeness, &one.name, &one.key)
                }
            }
        }
        Ok(outcome)
    }
}
