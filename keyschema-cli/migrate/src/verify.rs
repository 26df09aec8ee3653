//! `--verify`.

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
        let extras = |copier: &mut Copier<'_>, names: Vec<Key>| {
            let origins = self.naming.origins(&mut copier.source, &names)?;
            let orphans = Vec::from_iter(
                names.into_iter().zip(origins).filter(|(_, keys)| keys.is_empty()).map(|(name, _)| name),
            );
            let mut problems = Problems::default();
            for name in value::lasting(&mut copier.target, orphans)? {
                problems.add(Problem::Extra, &name, "");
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
            for (one, comparison) in moves.iter().zip(copier.compare(&moves)?) {
                self.naming.register(one);
                outcome.equal += u64::from(comparison == Comparison::Same);
                outcome.problems.add_difference(comparison, &one.target_key, &one.source_key);
            }
            Ok(outcome)
        };
        self.tally((Phase::Comparing, &self.route.source), Outcome::default, compare, Outcome::add)
    }
}
