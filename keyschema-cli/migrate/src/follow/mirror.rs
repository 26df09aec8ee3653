//! Makes names at the target equal to the source, and keeps off those that someone else has written.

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

const MAX_FOREIGN: usize = 100_000;

/// Why a name is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// It was at the target before this run. Nothing is written.
    Found,
    /// Its key was written, so there is no use in comparing.
    Written,
    /// Its key may have been written.
    MissedChanges,
    /// It is a stream whose groups may differ.
    Groups,
    /// It should be equal. If it holds something else, that is not this run's doing.
    Check,
}

pub struct Mirror<'j> {
    job: &'j Job<'j>,
    pub copier: Copier<'j>,
    pub outcome: Outcome,
    /// The names that this round has written or deleted.
    pub written: HashSet<Key>,
    /// The names that hold what someone else wrote, and how they differ.
    pub foreign: BTreeMap<Key, Comparison>,
    /// They differed in a check. That is someone else's doing unless the source's next news has them.
    pub suspects: BTreeMap<Key, Comparison>,
    /// The names of streams, whose groups change without a word.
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
            suspects: BTreeMap::new(),
            streams: HashSet::new(),
        }
    }

    /// The names of the source's `keys`. Those that have none are problems for as long as they exist.
    pub fn names_of(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Key>> {
        let (mut names, mut left) = (Vec::new(), Vec::new());
        for key in keys {
            self.outcome.problems.forget(&[Problem::Ambiguous, Problem::Inexpressible, Problem::Unfit], &key);
            match self.job.naming.move_of(key.clone(), &mut Problems::default()) {
                Some((one, _)) => {
                    self.job.naming.register(&one);
                    names.push(one.target_key);
                }
                None => left.push(key),
            }
        }
        let left =
            self.job.route.source.with_retries(|| existing(&mut self.copier.source, vec![left.clone()]))?;
        self.job.naming.moves(left.concat(), &mut self.outcome.problems);
        Ok(names)
    }

    pub fn reconcile(&mut self, names: impl IntoIterator<Item = Key>, reason: Reason) -> Result<()> {
        // A scratch key that is still there when a run goes on from a killed one is deleted like any extra key.
        let names = names.into_iter().filter(|name| {
            (reason != Reason::Check || !is_scratch(name)) && !self.suspects.contains_key(name)
        });
        for names in Vec::from_iter(names).chunks(1000) {
            self.job.route.source.with_retries(|| self.reconcile_batch(names, reason))?;
        }
        Ok(())
    }

    /// Takes a name for someone else's, or with `--replace` gives it back to be overwritten.
    pub fn disown(&mut self, name: Key, comparison: Comparison) -> Result<Option<Key>> {
        if (self.job.may_replace && comparison != Comparison::Extra) || is_scratch(&name) {
            self.foreign.remove(&name);
            return Ok(Some(name));
        }
        self.foreign.insert(name, comparison);
        ensure!(
            self.foreign.len() <= MAX_FOREIGN,
            "over {MAX_FOREIGN} keys at the target are not the source's, so the two cannot become equal; follow into an empty target, or give --replace for keys that differ"
        );
        Ok(None)
    }

    fn reconcile_batch(&mut self, names: &[Key], reason: Reason) -> Result<()> {
        let (mut moves, mut orphans) = (Vec::new(), Vec::new());
        for (name, mut keys) in
            names.iter().cloned().zip(self.job.naming.origins(&mut self.copier.source, names)?)
        {
            self.outcome.problems.forget(&[Problem::Clash], &name);
            match keys.pop() {
                None => orphans.push(name),
                Some(key) if keys.is_empty() => moves.push(Move { source_key: key, target_key: name }),
                Some(key) => self.outcome.problems.add(
                    Problem::Clash,
                    &name,
                    format!("wanted for {} and {}", show(&keys[0]), show(key)),
                ),
            }
        }
        for (one, kind) in
            moves.iter().zip(value::kinds(&mut self.copier.source, &source_keys_at(&moves, 0..moves.len()))?)
        {
            self.outcome.problems.forget(&[Problem::Unfit], &one.source_key);
            if kind == Some(Kind::Known(RedisType::Stream)) {
                self.streams.insert(one.target_key.clone());
            } else {
                self.streams.remove(&one.target_key);
            }
        }
        let (mut stale, compared): (Vec<_>, Vec<_>) = moves
            .into_iter()
            .partition(|one| reason == Reason::Written && !self.foreign.contains_key(&one.target_key));
        let depth = if reason == Reason::Groups { Depth::StreamGroups } else { Depth::Whole };
        let comparisons = value::compare(&mut self.copier.source, &mut self.copier.target, &compared, depth)?;
        for (one, comparison) in compared.into_iter().zip(comparisons) {
            // If its key has just been deleted, that is the next news.
            if comparison != Comparison::Extra && self.must_write(&one.target_key, comparison, reason)? {
                stale.push(one);
            }
        }

        let extra =
            HashSet::<Key>::from_iter(existing(&mut self.copier.target, vec![orphans.clone()])?.concat());
        let mut doomed = Vec::new();
        for name in orphans {
            self.streams.remove(&name);
            if self.must_write(
                &name,
                if extra.contains(&name) { Comparison::Extra } else { Comparison::Same },
                reason,
            )? {
                doomed.push(name);
            }
        }
        self.copier.target.query::<(), _, _>(doomed.iter().map(|name| (name, ("UNLINK", name))))?;
        self.written.extend(doomed);
        // A check writes only what is missing, and someone else may be writing that too.
        self.copy(stale, if reason == Reason::Check { IfExists::Keep } else { IfExists::Follow })
    }

    fn must_write(&mut self, name: &Key, comparison: Comparison, reason: Reason) -> Result<bool> {
        Ok(match comparison {
            Comparison::Same | Comparison::Missing => {
                self.foreign.remove(name);
                comparison == Comparison::Missing && reason != Reason::Found
            }
            _ if reason == Reason::Found || self.foreign.contains_key(name) => {
                self.disown(name.clone(), comparison)?.is_some() && reason != Reason::Found
            }
            Comparison::Unknown => reason != Reason::Check,
            _ if reason == Reason::Check => {
                self.suspects.insert(name.clone(), comparison);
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
        for (one, copied) in moves.into_iter().zip(copies) {
            if let Copied::Unfit(reason) = copied {
                self.outcome.problems.add(Problem::Unfit, &one.source_key, reason);
            } else {
                self.outcome.written += u64::from(copied == Copied::Written);
                self.written.insert(one.target_key);
            }
        }
        Ok(())
    }
}
