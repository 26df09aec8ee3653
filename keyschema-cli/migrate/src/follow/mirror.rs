//! Decides what becomes of each target key. It reaches the servers only through [`Ends`], so a simulation can drive it.
//!
//! The ledger has a print of what this run has left under each key, and every write is on the condition that the key still
//! has that print. So what another client has written is found before it could be overwritten.

use std::{
    collections::{BTreeSet, HashMap},
    mem::take,
};

use anyhow::{Context, Result, bail};
use keyschema_server::Key;

use super::ledger::Ledger;
use crate::{
    admission::Policy,
    problems::{Problem, Problems},
    surprise::Surprise,
    value::{Comparison, Depth},
    write::{Print, StreamState},
};

/// Keys per pipeline, and so per retry.
const BATCH_SIZE: usize = 1000;
const LEDGER_FAULT: &str = "cannot use a temporary file";

/// The source and the target, by the target's names of keys.
pub trait Ends {
    fn prints(&mut self, keys: &[Key]) -> Result<Vec<Print>>;
    fn stream_states(&mut self, keys: &[Key]) -> Result<Vec<StreamState>>;
    fn compare(&mut self, keys: &[Key], depth: Depth) -> Result<Vec<Comparison>>;
    /// Copies or deletes each key, if it still has its print.
    fn carry(&mut self, keys: &[(Key, Print)], may_delete: bool) -> Result<Vec<Carried>>;
    /// Whether a master of the target has been replaced since [`Mirror::confirm`].
    fn has_failed_over(&mut self) -> Result<bool>;
    /// The target's time.
    fn now(&self) -> i64;
}

#[derive(Clone)]
pub enum Carried {
    /// With the key's new print.
    Done(Print),
    /// The key has another print, or may not be deleted.
    Refused,
    /// It should be tried again.
    Later,
    /// It cannot be carried, which the report says.
    Never,
}

/// Why a key is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// Its source key may have changed.
    Source,
    /// Tracking has reported it at the target.
    Target,
    /// Changes at either end may have been missed.
    Sweep,
}

/// Who has last written a target key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Author {
    ThisMove,
    /// It may only seem to be another's, as when a failover changes the order in a DUMP.
    Unsure,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    /// Take it as this run's copy.
    Adopt,
    Carry,
    Leave,
    /// Leave it, and name it in the report.
    List,
    Stop,
}

fn decide(author: Author, comparison: Comparison, policy: Policy) -> Step {
    match (author, comparison) {
        (Author::ThisMove, Comparison::Same) => Step::Adopt,
        (Author::ThisMove, Comparison::Extra) if policy.is_merge => Step::List,
        (Author::ThisMove, _) => Step::Carry,
        (Author::Unsure, Comparison::Same) if !policy.is_merge => Step::Adopt,
        _ if !policy.is_merge => Step::Stop,
        (_, Comparison::Same | Comparison::Extra) => Step::Leave,
        _ if policy.may_replace => Step::Carry,
        _ => Step::List,
    }
}

pub struct Mirror {
    pub policy: Policy,
    ledger: Ledger,
    /// The earlier prints of keys whose last writes the replicas may not have.
    unconfirmed: HashMap<Key, Vec<Print>>,
    /// The keys to try again.
    pub pending: BTreeSet<Key>,
    /// Tracking does not report changes to consumer groups, so streams need visits.
    pub streams: BTreeSet<Key>,
    /// In a merge, the keys that differ and stay so.
    pub listed: Problems,
    /// The keys that were written or deleted, other than for an expiry, since the caller has last taken them.
    pub changed: Vec<Key>,
    pub written: u64,
}

impl Mirror {
    pub fn new(policy: Policy) -> Result<Self> {
        Ok(Self {
            policy,
            ledger: Ledger::new().context(LEDGER_FAULT)?,
            unconfirmed: HashMap::new(),
            pending: BTreeSet::new(),
            streams: BTreeSet::new(),
            listed: Problems::default(),
            changed: Vec::new(),
            written: 0,
        })
    }

    /// The replicas have all writes so far.
    pub fn confirm(&mut self) {
        self.unconfirmed.clear();
    }

    /// Makes again the writes that a failover has lost.
    pub fn repair(&mut self, ends: &mut impl Ends) -> Result<()> {
        self.examine(ends, &Vec::from_iter(self.unconfirmed.keys().cloned()), Occasion::Sweep, Depth::Whole)
    }

    /// Tries the pending keys again.
    pub fn retry(&mut self, ends: &mut impl Ends) -> Result<()> {
        let keys = Vec::from_iter(take(&mut self.pending));
        self.examine(ends, &keys, Occasion::Source, Depth::Whole)
    }

    /// Carries keys that have changed at the source, without comparing them first, unless a field's expiry may be all.
    pub fn carry(&mut self, ends: &mut impl Ends, keys: &[Key]) -> Result<()> {
        for keys in keys.chunks(BATCH_SIZE) {
            let known =
                keys.iter().map(|key| Ok((key.clone(), self.known(key)?))).collect::<Result<Vec<_>>>()?;
            let (faded, changed): (Vec<_>, _) =
                known.into_iter().partition(|(_, print)| print.has_faded(ends.now()));
            let mut doubtful = self.carry_if_still(ends, changed)?;
            doubtful.extend(faded.into_iter().map(|(key, _)| key));
            self.examine(ends, &doubtful, Occasion::Source, Depth::Whole)?;
        }
        Ok(())
    }

    /// Looks whether `keys` are as this run has left them.
    pub fn check(&mut self, ends: &mut impl Ends, keys: &[Key], depth: Depth) -> Result<()> {
        for keys in keys.chunks(BATCH_SIZE) {
            let mut doubtful = Vec::new();
            for (key, print) in keys.iter().zip(self.prints(ends, keys, depth)?) {
                let known = self.known(key)?;
                if !known.explains(&print, ends.now()) {
                    doubtful.push(key.clone());
                } else if known.exists() && !print.exists() {
                    self.record(key, &print)?;
                }
            }
            self.examine(ends, &doubtful, Occasion::Target, Depth::Whole)?;
        }
        Ok(())
    }

    /// At `Depth::StreamGroups`, a stream that is otherwise unchanged is taken to have its known entries.
    fn prints(&mut self, ends: &mut impl Ends, keys: &[Key], depth: Depth) -> Result<Vec<Print>> {
        if depth == Depth::Whole {
            return ends.prints(keys);
        }
        let states = keys.iter().zip(ends.stream_states(keys)?);
        let print = |(key, state): (&Key, StreamState)| match self.known(key)? {
            known if state.exists() && known.stream.explains(state) => Ok(known),
            _ => Ok(ends.prints(std::slice::from_ref(key))?.remove(0)),
        };
        states.map(print).collect()
    }

    /// Compares `keys`, and does what that calls for.
    pub fn examine(
        &mut self,
        ends: &mut impl Ends,
        keys: &[Key],
        occasion: Occasion,
        depth: Depth,
    ) -> Result<()> {
        for keys in keys.chunks(BATCH_SIZE) {
            let (prints, mut stale) = (self.prints(ends, keys, depth)?, Vec::new());
            for ((key, print), comparison) in keys.iter().zip(prints).zip(ends.compare(keys, depth)?) {
                self.unlist(key);
                match decide(self.author(ends, key, &print, occasion)?, comparison, self.policy) {
                    Step::Adopt => self.record(key, &print)?,
                    Step::Carry => {
                        self.record(key, &print)?;
                        stale.push((key.clone(), print));
                    }
                    Step::Leave if !print.exists() => self.record(key, &print)?,
                    Step::Leave => {}
                    Step::List if matches!(comparison, Comparison::Missing | Comparison::Extra) => {
                        self.listed.add_difference(comparison, key, key)
                    }
                    Step::List => self.listed.add_taken(key, key),
                    Step::Stop => bail!(Surprise::ForeignWrite(key.clone())),
                }
            }
            let refused = self.carry_if_still(ends, stale)?;
            self.pending.extend(refused);
        }
        Ok(())
    }

    fn author(
        &mut self,
        ends: &mut impl Ends,
        key: &Key,
        print: &Print,
        occasion: Occasion,
    ) -> Result<Author> {
        let (known, now) = (self.known(key)?, ends.now());
        let is_rolled_back =
            self.unconfirmed.get(key).into_iter().flatten().any(|earlier| earlier.explains(print, now));
        Ok(match occasion {
            _ if known.explains(print, now) || (is_rolled_back && ends.has_failed_over()?) => {
                Author::ThisMove
            }
            Occasion::Target => Author::Other,
            _ if self.policy.resumes && !known.exists() => Author::ThisMove,
            Occasion::Source if known.exists() => Author::Other,
            _ => Author::Unsure,
        })
    }

    /// Returns the keys that were refused.
    fn carry_if_still(&mut self, ends: &mut impl Ends, keys: Vec<(Key, Print)>) -> Result<Vec<Key>> {
        let (results, mut refused) = (ends.carry(&keys, !self.policy.is_merge)?, Vec::new());
        for ((key, before), carried) in keys.into_iter().zip(results) {
            match carried {
                Carried::Done(print) => {
                    self.unlist(&key);
                    self.record(&key, &print)?;
                    self.written += u64::from(print.exists());
                    if !before.explains(&print, ends.now()) {
                        self.changed.push(key.clone());
                    }
                    self.unconfirmed.entry(key).or_default().push(before);
                }
                Carried::Refused => refused.push(key),
                Carried::Later => _ = self.pending.insert(key),
                Carried::Never => {}
            }
        }
        Ok(refused)
    }

    fn known(&mut self, key: &[u8]) -> Result<Print> {
        self.ledger.get(key).context(LEDGER_FAULT)
    }

    fn record(&mut self, key: &Key, print: &Print) -> Result<()> {
        if print.stream.exists() {
            self.streams.insert(key.clone());
        } else {
            self.streams.remove(key);
        }
        self.ledger.set(key, print).context(LEDGER_FAULT)
    }

    fn unlist(&mut self, key: &[u8]) {
        self.listed.remove(&[Problem::Taken, Problem::Missing, Problem::Extra], key);
    }
}
