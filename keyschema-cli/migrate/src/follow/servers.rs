//! The real source and target, as the mirror sees them.

use std::collections::HashMap;

use anyhow::{Result, bail};
use keyschema_compiler::text::show;
use keyschema_server::{Key, Snapshot};
use redis::Value;

use super::mirror::{Carried, Ends};
use crate::{
    copier::{Copied, Copier},
    job::in_halves,
    naming::existing,
    problems::{Problem, Problems},
    surprise::Surprise,
    value::{self, Comparison, Depth, source_keys_at},
    write::{IfExists, Print, StreamState, Write},
};

pub struct Servers<'j> {
    pub copier: Copier<'j>,
    /// The target's nodes when its replicas last had everything.
    pub target_nodes: Snapshot,
    /// The keys that cannot be carried.
    pub problems: Problems,
}

impl Servers<'_> {
    /// The target keys for source `keys`. A key that cannot be mapped is listed for as long as it exists.
    pub fn target_keys_of(&mut self, keys: &[Key]) -> Result<Vec<Key>> {
        let (job, mut moves, mut unmapped) = (self.copier.job, Vec::new(), Vec::new());
        for key in keys {
            self.problems.remove(&[Problem::Ambiguous, Problem::Inexpressible, Problem::Unfit], key);
            match job.naming.move_of(key, &mut Problems::default()) {
                Some(mv) => moves.push(mv),
                None => unmapped.push(key.clone()),
            }
        }
        let source = &mut self.copier.source;
        let unmapped = job.route.source.with_retries(|| {
            in_halves(&moves, &mut |moves| job.renames.inspect(&job.naming, source, moves))?;
            existing(source, vec![unmapped.clone()])
        })?;
        job.naming.moves(&unmapped.concat(), &mut self.problems);
        if let Some(reason) = job.renames.refusals().pop() {
            bail!(Surprise::Refused(reason));
        }
        moves.iter().for_each(|mv| _ = job.naming.register(mv));
        Ok(moves.into_iter().map(|mv| mv.target_key).collect())
    }

    /// Notes each result other than a write, which leaves a receipt.
    fn carry_some(
        &mut self,
        keys: &[(Key, Print)],
        may_delete: bool,
        results: &mut HashMap<Key, Carried>,
    ) -> Result<()> {
        let (copier, mut moves, mut rules, mut deletions) =
            (&mut self.copier, Vec::new(), Vec::new(), Vec::new());
        results.extend(copier.receipts.drain(..).map(|(key, print)| (key, Carried::Done(print))));
        let open = keys.iter().filter(|(key, _)| !results.contains_key(key));
        let (keys, prints): (Vec<_>, Vec<_>) = open.map(|(key, print)| (key.clone(), print)).unzip();
        for ((key, print), origins) in keys.iter().zip(prints).zip(copier.moves_to(&keys)?) {
            self.problems.remove(&[Problem::Clash], key);
            match &origins[..] {
                [] if may_delete => {
                    deletions.push(Write::new(key, IfExists::ReplaceIfStill(print), Vec::new()))
                }
                [] => _ = results.insert(key.clone(), Carried::Refused),
                [mv] => {
                    moves.push(mv.clone());
                    rules.push(IfExists::ReplaceIfStill(print));
                }
                [first, second, ..] => {
                    let detail =
                        format!("wanted for {} and {}", show(&first.source_key), show(&second.source_key));
                    self.problems.add(Problem::Clash, key, detail);
                    results.insert(key.clone(), Carried::Never);
                }
            }
        }

        let mut unfit = value::obstacles(&mut copier.source, &mut copier.target, &Vec::from_iter(&moves))?;
        unfit.sort();
        for (index, what) in unfit.into_iter().rev() {
            let (mv, _) = (moves.swap_remove(index), rules.swap_remove(index));
            self.problems.add(Problem::Unfit, &mv.source_key, format!("it is {what}"));
            results.insert(mv.target_key, Carried::Never);
        }
        let sized = value::batch_by_size(&mut copier.source, &source_keys_at(&moves, 0..moves.len()))?;
        for (copied, mv) in copier.copy_batches(&moves, sized, &rules)?.into_iter().zip(moves) {
            match copied {
                Copied::Written | Copied::Gone | Copied::Changed => {}
                Copied::Taken => _ = results.insert(mv.target_key, Carried::Refused),
                Copied::Unfit(reason) => {
                    self.problems.add(Problem::Unfit, &mv.source_key, reason);
                    results.insert(mv.target_key, Carried::Never);
                }
            }
        }

        if !deletions.is_empty() && !copier.job.guard().is_losing_keys()? {
            for (deletion, reply) in deletions.iter().zip(copier.write(&deletions)?) {
                if copier.target.decode::<Value>(reply)? == Value::Nil {
                    results.insert(deletion.key.to_vec(), Carried::Refused);
                }
            }
        }
        Ok(())
    }
}

impl Ends for Servers<'_> {
    fn prints(&mut self, keys: &[Key]) -> Result<Vec<Print>> {
        self.copier.job.route.target.with_retries(|| Print::read(&mut self.copier.target, keys))
    }

    fn stream_states(&mut self, keys: &[Key]) -> Result<Vec<StreamState>> {
        self.copier.job.route.target.with_retries(|| Print::read_streams(&mut self.copier.target, keys))
    }

    fn compare(&mut self, keys: &[Key], depth: Depth) -> Result<Vec<Comparison>> {
        let source = &self.copier.job.route.source;
        Ok(source
            .with_retries(|| in_halves(keys, &mut |keys| self.copier.compare_with_origins(keys, depth)))?
            .concat())
    }

    fn carry(&mut self, keys: &[(Key, Print)], may_delete: bool) -> Result<Vec<Carried>> {
        let (source, mut results) = (&self.copier.job.route.source, HashMap::new());
        source
            .with_retries(|| in_halves(keys, &mut |keys| self.carry_some(keys, may_delete, &mut results)))?;
        results.extend(self.copier.receipts.drain(..).map(|(key, print)| (key, Carried::Done(print))));
        Ok(keys.iter().map(|(key, _)| results.get(key).cloned().unwrap_or(Carried::Later)).collect())
    }

    fn has_failed_over(&mut self) -> Result<bool> {
        Ok(!Snapshot::take(&mut self.copier.target)?.has_same_nodes(&self.target_nodes))
    }

    fn now(&self) -> i64 {
        self.copier.target.deployment.now()
    }
}
