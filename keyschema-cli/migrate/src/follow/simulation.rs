//! Drives the admission and the mirror through random writes at both ends, gaps, failovers, kills and restarts.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
};

use anyhow::{Result, ensure};
use keyschema_server::Key;

use super::mirror::{Carried, Ends, Mirror, Occasion};
use crate::{
    admission::{Locked, Policy, Start, start},
    value::{Comparison, Depth},
    write::{Print, StreamState},
};

const KEYS: u8 = 5;

/// Keys with their values, each of which is written only once. Another client's values at the target are odd.
type Store = BTreeMap<Key, u64>;

/// What tracking has to report.
#[derive(Default)]
struct Reports {
    keys: BTreeSet<Key>,
    has_gap: bool,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    resume: bool,
    merge: bool,
    replace: bool,
}

#[derive(Default)]
struct World {
    seed: u64,
    rng: fastrand::Rng,
    /// Of a thousand steps, in how many something happens at the source, to the run, and by another client at the target.
    odds: [u32; 3],
    values: u64,
    source: Store,
    target: Store,
    /// The target without this run's writes since the replicas last had everything.
    replica: Store,
    has_failed_over: bool,
    reports: [Reports; 2],
    /// Whether the lock is there, and whether it is a merge's.
    lock: Option<bool>,
    flags: Flags,
    /// The run has not started at keys that it must take for another's.
    was_empty_or_resumed: bool,
}

fn print(value: Option<&u64>) -> Print {
    Print { digest: value.copied().unwrap_or(0), ..Print::default() }
}

fn set(store: &mut Store, key: &Key, value: Option<u64>) {
    match value {
        Some(value) => store.insert(key.clone(), value),
        None => store.remove(key),
    };
}

impl World {
    /// Whatever happens between two commands. An error is a kill.
    fn step(&mut self) -> Result<()> {
        let [at_source, to_run, at_target] = self.odds.map(|odds| self.rng.u32(..1000) < odds);
        for (end, is_written) in [at_source, at_target].into_iter().enumerate() {
            if is_written {
                self.values += 2;
                let (key, value) =
                    (vec![self.rng.u8(..KEYS)], (self.rng.u8(..3) > 0).then_some(self.values + end as u64));
                let stores =
                    if end == 0 { vec![&mut self.source] } else { vec![&mut self.target, &mut self.replica] };
                stores.into_iter().for_each(|store| set(store, &key, value));
                self.report(end, &key);
            }
        }
        if to_run {
            match self.rng.usize(..4) {
                end @ (0 | 1) => self.reports[end].has_gap = true,
                2 => {
                    (self.target, self.has_failed_over, self.reports[1].has_gap) =
                        (self.replica.clone(), true, true)
                }
                _ => anyhow::bail!("killed"),
            }
        }
        Ok(())
    }

    fn report(&mut self, end: usize, key: &Key) {
        if !self.reports[end].has_gap {
            self.reports[end].keys.insert(key.clone());
        }
    }

    fn is_equal(&self, is_merge: bool) -> bool {
        self.source == self.target
            || (is_merge && self.source.iter().all(|(key, value)| self.target.get(key) == Some(value)))
    }

    /// One run of `--follow`, in the order of `Follower`. Returns whether its status is 0.
    fn run(&mut self) -> Result<bool> {
        let Flags { resume, merge, replace } = self.flags;
        let is_merge = merge || replace || self.lock == Some(true);
        let locked = if self.lock.is_some() { Locked::ByThisMove } else { Locked::No };
        let start = start(locked, self.target.is_empty(), resume, is_merge).unwrap();
        ensure!(start != Start::IfEqual || self.source == self.target, "refused");
        self.was_empty_or_resumed = start != Start::IfEqual;
        (self.lock, self.reports) = (Some(is_merge), Default::default());
        (self.replica, self.has_failed_over) = (self.target.clone(), false);

        let mut mirror = Mirror::new(Policy::new(start, is_merge, replace))?;
        let all_keys = || Vec::from_iter((0..KEYS).map(|key| vec![key]));
        let (mut sweep, mut compares, mut needs_last_sweep) = (all_keys(), start != Start::Fresh, is_merge);
        let signal = self.rng.u32(..30);
        for round in 0..100 {
            if round == signal {
                self.odds[0] = 0;
            }
            let was_sweeping = !sweep.is_empty();
            let [at_source, at_target] = take(&mut self.reports);
            if self.has_failed_over {
                mirror.repair(self)?;
            }
            // A failover during the repair is found in the next round.
            if !self.reports[1].has_gap {
                (self.replica, self.has_failed_over) = (self.target.clone(), false);
                mirror.confirm();
            }
            if at_source.has_gap
                || at_target.has_gap
                || (round >= signal && sweep.is_empty() && take(&mut needs_last_sweep))
            {
                (sweep, compares, mirror.listed) = (all_keys(), true, Default::default());
            }
            if is_merge {
                // A merge vouches only for what its last sweep has seen.
                self.odds[2] *= u32::from(round < signal);
            } else {
                mirror.check(self, &Vec::from_iter(at_target.keys), Depth::Whole)?;
            }
            mirror.carry(self, &Vec::from_iter(at_source.keys))?;
            mirror.retry(self)?;

            let is_idle = !was_sweeping
                && sweep.is_empty()
                && mirror.pending.is_empty()
                && take(&mut mirror.changed).is_empty();
            // What happens during the last round comes after the moment of which the status speaks.
            let was_still = self.reports.iter().all(|reports| reports.keys.is_empty() && !reports.has_gap);
            if round > signal && is_idle && was_still {
                let is_success = mirror.listed.is_empty();
                assert!(
                    !is_success || self.is_equal(is_merge),
                    "status 0, and they differ, with seed {}",
                    self.seed
                );
                self.lock = None;
                return Ok(is_success);
            }
            // A scan gives only the keys that are stored.
            let mut page = sweep.split_off(sweep.len().saturating_sub(2));
            page.retain(|key| self.source.contains_key(key) || (compares && self.target.contains_key(key)));
            if compares {
                mirror.examine(self, &page, Occasion::Sweep, Depth::Whole)
            } else {
                mirror.carry(self, &page)
            }?;
            mirror.policy.resumes &= !sweep.is_empty();
        }
        Ok(false)
    }
}

impl Ends for World {
    fn prints(&mut self, keys: &[Key]) -> Result<Vec<Print>> {
        keys.iter().map(|key| self.step().map(|()| print(self.target.get(key)))).collect()
    }

    fn stream_states(&mut self, keys: &[Key]) -> Result<Vec<StreamState>> {
        Ok(vec![StreamState::default(); keys.len()])
    }

    fn compare(&mut self, keys: &[Key], _: Depth) -> Result<Vec<Comparison>> {
        let compare = |key| {
            let in_source = self.source.get(key).copied();
            self.step()?;
            Ok(match (in_source, self.target.get(key).copied()) {
                (a, b) if a == b => Comparison::Same,
                (_, None) => Comparison::Missing,
                (None, _) => Comparison::Extra,
                _ => Comparison::Different("contents"),
            })
        };
        keys.iter().map(compare).collect()
    }

    fn carry(&mut self, keys: &[(Key, Print)], may_delete: bool) -> Result<Vec<Carried>> {
        let carry = |(key, expected): &(Key, Print)| {
            let value = self.source.get(key).copied();
            self.step()?;
            let before = self.target.get(key).copied();
            if self.rng.u8(..20) == 0 {
                return Ok(Carried::Later);
            } else if *expected != print(before.as_ref()) || (value.is_none() && !may_delete) {
                return Ok(Carried::Refused);
            }
            let Flags { resume, merge, replace } = self.flags;
            assert!(
                before.is_none_or(|value| value % 2 == 0) || resume || replace,
                "another's write is lost, with seed {}",
                self.seed
            );
            assert!(value.is_some() || !(merge || replace), "a merge deletes");
            set(&mut self.target, key, value);
            self.report(1, key);
            self.step().map(|()| Carried::Done(print(value.as_ref())))
        };
        keys.iter().map(carry).collect()
    }

    fn has_failed_over(&mut self) -> Result<bool> {
        Ok(self.has_failed_over)
    }

    fn now(&self) -> i64 {
        0
    }
}

#[test]
fn no_foreign_write_is_lost_and_status_0_means_equal() {
    let (mut successes, mut stops) = (0, 0);
    for seed in 0..5000 {
        let mut world =
            World { seed, rng: fastrand::Rng::with_seed(seed), odds: [900, 0, 0], ..World::default() };
        (0..4).for_each(|_| world.step().unwrap());
        let (at_target, may_merge) = (world.rng.choice([0, 0, 20, 200]).unwrap(), world.rng.bool());
        for _ in 0..6 {
            world.odds = [500, 0, at_target];
            (0..3).for_each(|_| world.step().unwrap());
            world.odds = [300, world.rng.choice([0, 20, 100]).unwrap(), at_target];
            let [resume, merge, replace] = [2, 3, 6].map(|one_in| world.rng.u8(..one_in) == 0);
            world.flags = Flags { resume, merge: merge && may_merge, replace: replace && may_merge };
            match world.run() {
                Ok(is_success) => successes += u32::from(is_success),
                Err(error) if error.is::<crate::surprise::Surprise>() => {
                    stops += 1;
                    assert!(
                        at_target > 0 || !world.was_empty_or_resumed,
                        "it stops without a cause, with seed {seed}"
                    );
                }
                Err(_) => {}
            }
        }
    }
    assert!(successes > 1500 && stops > 1500, "{successes} successes, {stops} stops");
}
