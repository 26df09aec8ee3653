//! `--verify`: compares each source key with its target key, and then looks for extra keys at the target.

use anyhow::Result;

use super::{
    copier::Copier,
    job::Job,
    outcome::Outcome,
    problems::{Problem, Problems},
    value::{self, Comparison},
};
use crate::Phase;
use keyschema_server::Key;

impl Job<'_> {
    pub fn verify(&self) -> Result<Outcome> {
        let mut outcome = self.compare_all()?;
        let extras = |copier: &mut Copier<'_>, target_keys: Vec<Key>| {
            let origins = self.naming.origins(&mut copier.source, &target_keys)?;
            let orphans = Vec::from_iter(
                target_keys
                    .into_iter()
                    .zip(origins)
                    .filter(|(_, keys)| keys.is_empty())
                    .map(|(target_key, _)| target_key),
            );
            let mut problems = Problems::default();
            for target_key in value::live_keys(&mut copier.target, orphans)? {
                problems.add(Problem::Extra, &target_key, "");
            }
            Ok(problems)
        };
        outcome.problems.merge(self.tally(
            (Phase::FindingExtras, &self.route.target),
            Problems::default,
            extras,
            Problems::merge,
        )?);
        Ok(outcome)
    }

    /// Looks for each of the source's keys at the target.
    pub fn compare_all(&self) -> Result<Outcome> {
        let compare = |copier: &mut Copier<'_>, keys| {
            let mut outcome = Outcome::default();
            let moves = self.naming.moves(keys, &mut outcome.problems);
            for (mv, comparison) in moves.iter().zip(copier.compare(&moves)?) {
                self.naming.register(mv);
                outcome.equal += u64::from(comparison == Comparison::Same);
                outcome.problems.add_difference(comparison, &mv.target_key, &mv.source_key);
            }
            Ok(outcome)
        };
        self.tally((Phase::Comparing, &self.route.source), Outcome::default, compare, Outcome::add)
    }
}
