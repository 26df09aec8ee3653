//! Makes names at the target equal to the source, and keeps off those that someone else has written.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use keyschema_compiler::{RedisType, text::show};

use crate::{
    migrate::{
        carrier::{Carrier, Copied, Manner},
        job::Job,
        naming::{existing, is_scratch},
        outcome::Outcome,
        problems::{Problem, Problems},
        value::{self, Depth, Kind, Likeness, Move, keys_at},
    },
    server::Key,
};

const MAX_FOREIGN: usize = 100_000;

/// Why a name is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// It was at the target before this run. Nothing is written.
    Found,
    /// Its key was written, so there is no use in comparing.
    Written,
    /// Its key may have been written.
    Doubt,
    /// It is a stream whose groups may differ.
    Groups,
    /// It should be equal. If it holds something else, that is not this run's doing.
    Check,
}

pub struct Mirror<'j> {
    job: &'j Job<'j>,
    pub carrier: Carrier<'j>,
    pub outcome: Outcome,
    /// The names that this round has written or deleted.
    pub written: HashSet<Key>,
    /// The names that hold what someone else wrote, and how they differ.
    pub foreign: BTreeMap<Key, Likeness>,
    /// They differed in a check. That is someone else's doing unless the source's next news has them.
    pub suspects: BTreeMap<Key, Likeness>,
    /// The names of streams, whose groups change without a word.
    pub streams: HashSet<Key>,
}

impl<'j> Mirror<'j> {
    pub fn new(job: &'j Job<'j>) -> Self {
        Self {
            job,
            carrier: Carrier::new(&job.route),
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
            match self.job.naming.place(key.clone(), &mut Problems::default()) {
                Some((one, _)) => {
                    self.job.naming.rivals(&one);
                    names.push(one.name);
                }
                None => left.push(key),
            }
        }
        let left =
            self.job.route.source.patiently(|| existing(&mut self.carrier.source, vec![left.clone()]))?;
        self.job.naming.moves(left.concat(), &mut self.outcome.problems);
        Ok(names)
    }

    pub fn reconcile(&mut self, names: impl IntoIterator<Item = Key>, cause: Cause) -> Result<()> {
        // A scratch key that is still there when a run goes on from a killed one is deleted like any extra key.
        let names = names
            .into_iter()
            .filter(|name| (cause != Cause::Check || !is_scratch(name)) && !self.suspects.contains_key(name));
        for names in Vec::from_iter(names).chunks(1000) {
            self.job.route.source.patiently(|| self.reconcile_batch(names, cause))?;
        }
        Ok(())
    }

    /// Takes a name for someone else's, or with `--replace` gives it back to be overwritten.
    pub fn disown(&mut self, name: Key, likeness: Likeness) -> Result<Option<Key>> {
        if (self.job.may_replace && likeness != Likeness::Extra) || is_scratch(&name) {
            self.foreign.remove(&name);
            return Ok(Some(name));
        }
        self.foreign.insert(name, likeness);
        ensure!(
            self.foreign.len() <= MAX_FOREIGN,
            "over {MAX_FOREIGN} keys at the target are not the source's, so the two cannot become equal; follow into an empty target, or give --replace for keys that differ"
        );
        Ok(None)
    }

    fn reconcile_batch(&mut self, names: &[Key], cause: Cause) -> Result<()> {
        let (mut moves, mut orphans) = (Vec::new(), Vec::new());
        for (name, mut keys) in
            names.iter().cloned().zip(self.job.naming.origins(&mut self.carrier.source, names)?)
        {
            self.outcome.problems.forget(&[Problem::Clash], &name);
            match keys.pop() {
                None => orphans.push(name),
                Some(key) if keys.is_empty() => moves.push(Move { key, name }),
                Some(key) => self.outcome.problems.add(
                    Problem::Clash,
                    &name,
                    format!("wanted for {} and {}", show(&keys[0]), show(key)),
                ),
            }
        }
        for (one, kind) in
            moves.iter().zip(value::kinds(&mut self.carrier.source, &keys_at(&moves, 0..moves.len()))?)
        {
            self.outcome.problems.forget(&[Problem::Unfit], &one.key);
            if kind == Some(Kind::Known(RedisType::Stream)) {
                self.streams.insert(one.name.clone());
            } else {
                self.streams.remove(&one.name);
            }
        }
        let (mut stale, compared): (Vec<_>, Vec<_>) = moves
            .into_iter()
            .partition(|one| cause == Cause::Written && !self.foreign.contains_key(&one.name));
        let depth = if cause == Cause::Groups { Depth::StreamGroups } else { Depth::Whole };
        let likenesses =
            value::compare(&mut self.carrier.source, &mut self.carrier.target, &compared, depth)?;
        for (one, likeness) in compared.into_iter().zip(likenesses) {
            // If its key has just been deleted, that is the next news.
            if likeness != Likeness::Extra && self.must_write(&one.name, likeness, cause)? {
                stale.push(one);
            }
        }

        let extra =
            HashSet::<Key>::from_iter(existing(&mut self.carrier.target, vec![orphans.clone()])?.concat());
        let mut doomed = Vec::new();
        for name in orphans {
            self.streams.remove(&name);
            if self.must_write(
                &name,
                if extra.contains(&name) { Likeness::Extra } else { Likeness::Same },
                cause,
            )? {
                doomed.push(name);
            }
        }
        self.carrier.target.query::<(), _, _>(doomed.iter().map(|name| (name, ("UNLINK", name))))?;
        self.written.extend(doomed);
        // A check writes only what is missing, and someone else may be writing that too.
        self.copy(stale, if cause == Cause::Check { Manner::KeepTaken } else { Manner::Follow })
    }

    fn must_write(&mut self, name: &Key, likeness: Likeness, cause: Cause) -> Result<bool> {
        Ok(match likeness {
            Likeness::Same | Likeness::Missing => {
                self.foreign.remove(name);
                likeness == Likeness::Missing && cause != Cause::Found
            }
            _ if cause == Cause::Found || self.foreign.contains_key(name) => {
                self.disown(name.clone(), likeness)?.is_some() && cause != Cause::Found
            }
            Likeness::Unknown => cause != Cause::Check,
            _ if cause == Cause::Check => {
                self.suspects.insert(name.clone(), likeness);
                false
            }
            _ => true,
        })
    }

    fn copy(&mut self, mut moves: Vec<Move>, manner: Manner) -> Result<()> {
        let mut unfit = value::obstacles(&mut self.carrier.source, &mut self.carrier.target, &moves)?;
        unfit.sort();
        for (place, what) in unfit.into_iter().rev() {
            self.outcome.problems.add(Problem::Unfit, &moves.swap_remove(place).key, format!("it is {what}"));
        }
        let copies = self.carrier.copy(&moves, manner)?;
        for (one, copied) in moves.into_iter().zip(copies) {
            if let Copied::Unfit(reason) = copied {
                self.outcome.problems.add(Problem::Unfit, &one.key, reason);
            } else {
                self.outcome.written += u64::from(copied == Copied::Written);
                self.written.insert(one.name);
            }
        }
        Ok(())
    }
}
