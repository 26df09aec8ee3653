//! Makes target keys equal to the source, except foreign ones: those that another client has written.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use keyschema_compiler::{RedisType, text::show};

use crate::{
    copier::{Copied, Copier, IfExists},
    job::Job,
    naming::{existing, is_scratch},
    outcome::Outcome,
    problems::{Problem, Problems},
    value::{self, Comparison, Depth, Kind, Move, source_keys_at},
};
use keyschema_server::Key;

/// Foreign keys are kept in memory and in the claim file, so their number is bounded.
const MAX_FOREIGN: usize = 100_000;
/// Keys per pipeline, and so per retry.
const BATCH_SIZE: usize = 1000;

/// Why a target key is reconciled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// It was at the target before this run. Nothing is written.
    Found,
    /// Its source key was written, so it is copied without comparing.
    Written,
    /// Its source key may have been written, so it is copied if it differs.
    MissedChanges,
    /// It is a stream whose groups may differ.
    Groups,
    /// It should be equal already. A different value may be another client's, and is not overwritten.
    Check,
}

pub struct Mirror<'j> {
    job: &'j Job<'j>,
    pub copier: Copier<'j>,
    pub outcome: Outcome,
    /// The target keys that this round has written or deleted.
    pub written: HashSet<Key>,
    /// The target keys that another client has written, and how they differ.
    pub foreign: BTreeMap<Key, Comparison>,
    /// The target keys that differed in a check. They become foreign unless the next round finds a source change.
    pub mismatches: BTreeMap<Key, Comparison>,
    /// The target keys that are streams, since tracking does not report changes to consumer groups.
    pub streams: HashSet<Key>,
}

impl<'j> Mirror<'j> {
    pub fn new(job: &'j Job<'j>) -> Self {
        Self {
            job,
            copier: Copier::new(&job.route),
            outcome: Outcome::default(),
            written: HashSet::new(),
            foreign: BTreeMap::new(),
            mismatches: BTreeMap::new(),
            streams: HashSet::new(),
        }
    }

    /// The target keys for source `keys`. A key that cannot be mapped is listed as a problem for as long as it
    /// exists.
    pub fn target_keys_of(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Key>> {
        let (mut target_keys, mut unmapped) = (Vec::new(), Vec::new());
        for key in keys {
            self.outcome.problems.remove(&[Problem::Ambiguous, Problem::Inexpressible, Problem::Unfit], &key);
            match self.job.naming.move_of(key.clone(), &mut Problems::default()) {
                Some((mv, _)) => {
                    self.job.naming.register(&mv);
                    target_keys.push(mv.target_key);
                }
                None => unmapped.push(key),
            }
        }
        let unmapped = self
            .job
            .route
            .source
            .with_retries(|| existing(&mut self.copier.source, vec![unmapped.clone()]))?;
        self.job.naming.moves(unmapped.concat(), &mut self.outcome.problems);
        Ok(target_keys)
    }

    /// Copies or deletes each target key as needed to match the source.
    pub fn reconcile(&mut self, target_keys: impl IntoIterator<Item = Key>, reason: Reason) -> Result<()> {
        // Outside a check, a scratch key left by a killed run is deleted like any extra key.
        let target_keys = target_keys.into_iter().filter(|target_key| {
            (reason != Reason::Check || !is_scratch(target_key)) && !self.mismatches.contains_key(target_key)
        });
        for target_keys in Vec::from_iter(target_keys).chunks(BATCH_SIZE) {
            self.job.route.source.with_retries(|| self.reconcile_batch(target_keys, reason))?;
        }
        Ok(())
    }

    /// Records a target key as foreign. Returns it instead if it may be overwritten: with `--replace`, or if it is
    /// a scratch key.
    pub fn mark_foreign(&mut self, target_key: Key, comparison: Comparison) -> Result<Option<Key>> {
        if (self.job.may_replace && comparison != Comparison::Extra) || is_scratch(&target_key) {
            self.foreign.remove(&target_key);
            return Ok(Some(target_key));
        }
        self.foreign.insert(target_key, comparison);
        ensure!(
            self.foreign.len() <= MAX_FOREIGN,
            "over {MAX_FOREIGN} keys at the target are not the source's, so the two cannot become equal; follow into an empty target, or give --replace for keys that differ"
        );
        Ok(None)
    }

    fn reconcile_batch(&mut self, target_keys: &[Key], reason: Reason) -> Result<()> {
        let (mut moves, mut orphans) = (Vec::new(), Vec::new());
        for (target_key, mut keys) in
            target_keys.iter().cloned().zip(self.job.naming.origins(&mut self.copier.source, target_keys)?)
        {
            self.outcome.problems.remove(&[Problem::Clash], &target_key);
            match keys.pop() {
                None => orphans.push(target_key),
                Some(key) if keys.is_empty() => moves.push(Move { source_key: key, target_key }),
                Some(key) => self.outcome.problems.add(
                    Problem::Clash,
                    &target_key,
                    format!("wanted for {} and {}", show(&keys[0]), show(key)),
                ),
            }
        }
        for (mv, kind) in
            moves.iter().zip(value::kinds(&mut self.copier.source, &source_keys_at(&moves, 0..moves.len()))?)
        {
            self.outcome.problems.remove(&[Problem::Unfit], &mv.source_key);
            if kind == Some(Kind::Known(RedisType::Stream)) {
                self.streams.insert(mv.target_key.clone());
            } else {
                self.streams.remove(&mv.target_key);
            }
        }
        let (mut stale, compared): (Vec<_>, Vec<_>) = moves
            .into_iter()
            .partition(|mv| reason == Reason::Written && !self.foreign.contains_key(&mv.target_key));
        let depth = if reason == Reason::Groups { Depth::StreamGroups } else { Depth::Whole };
        let comparisons = value::compare(&mut self.copier.source, &mut self.copier.target, &compared, depth)?;
        for (mv, comparison) in compared.into_iter().zip(comparisons) {
            // `Extra` means that the source key has just been deleted, which the next round handles.
            if comparison != Comparison::Extra && self.must_write(&mv.target_key, comparison, reason)? {
                stale.push(mv);
            }
        }

        let extra =
            HashSet::<Key>::from_iter(existing(&mut self.copier.target, vec![orphans.clone()])?.concat());
        let mut to_delete = Vec::new();
        for target_key in orphans {
            self.streams.remove(&target_key);
            if self.must_write(
                &target_key,
                if extra.contains(&target_key) { Comparison::Extra } else { Comparison::Same },
                reason,
            )? {
                to_delete.push(target_key);
            }
        }
        self.copier
            .target
            .query::<(), _, _>(to_delete.iter().map(|target_key| (target_key, ("UNLINK", target_key))))?;
        self.written.extend(to_delete);
        // A check writes only what is missing, and someone else may be writing that too.
        self.copy(stale, if reason == Reason::Check { IfExists::Keep } else { IfExists::Follow })
    }

    /// Whether to copy or delete the key. Also updates `foreign` and `mismatches`.
    fn must_write(&mut self, target_key: &Key, comparison: Comparison, reason: Reason) -> Result<bool> {
        Ok(match comparison {
            Comparison::Same | Comparison::Missing => {
                self.foreign.remove(target_key);
                comparison == Comparison::Missing && reason != Reason::Found
            }
            _ if reason == Reason::Found || self.foreign.contains_key(target_key) => {
                self.mark_foreign(target_key.clone(), comparison)?.is_some() && reason != Reason::Found
            }
            Comparison::Unknown => reason != Reason::Check,
            _ if reason == Reason::Check => {
                self.mismatches.insert(target_key.clone(), comparison);
                false
            }
            _ => true,
        })
    }

    fn copy(&mut self, mut moves: Vec<Move>, if_exists: IfExists) -> Result<()> {
        let mut unfit = value::obstacles(&mut self.copier.source, &mut self.copier.target, &moves)?;
        unfit.sort();
        for (index, what) in unfit.into_iter().rev() {
            self.outcome.problems.add(
                Problem::Unfit,
                &moves.swap_remove(index).source_key,
                format!("it is {what}"),
            );
        }
        let copies = self.copier.copy(&moves, if_exists)?;
        for (mv, copied) in moves.into_iter().zip(copies) {
            if let Copied::Unfit(reason) = copied {
                self.outcome.problems.add(Problem::Unfit, &mv.source_key, reason);
            } else {
                self.outcome.written += u64::from(copied == Copied::Written);
                self.written.insert(mv.target_key);
            }
        }
        Ok(())
    }
}
