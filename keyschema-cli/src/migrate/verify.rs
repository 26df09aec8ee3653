//! `--verify`.

use anyhow::Result;

use super::{
    carrier::Carrier,
    job::Job,
    outcome::Outcome,
    problems::{Problem, Problems},
    value::{self, Likeness},
};
use crate::server::Key;

impl Job<'_> {
    pub fn verify(&self) -> Result<Outcome> {
        let mut outcome = self.compare_all()?;
        let extras = |carrier: &mut Carrier<'_>, names: Vec<Key>| {
            let origins = self.naming.origins(&mut carrier.source, &names)?;
            let orphans = Vec::from_iter(
                names.into_iter().zip(origins).filter(|(_, keys)| keys.is_empty()).map(|(name, _)| name),
            );
            let mut problems = Problems::default();
            for name in value::lasting(&mut carrier.target, orphans)? {
                problems.add(Problem::Extra, &name, "");
            }
            Ok(problems)
        };
        outcome.problems.merge(self.tally(
            ("looking for extra keys among", &self.route.target),
            Problems::default,
            extras,
            Problems::merge,
        )?);
        Ok(outcome)
    }

    /// Looks for each of the source's keys at the target.
    pub fn compare_all(&self) -> Result<Outcome> {
        let compare = |carrier: &mut Carrier<'_>, keys| {
            let mut outcome = Outcome::default();
            let moves = self.naming.moves(keys, &mut outcome.problems);
            for (one, likeness) in moves.iter().zip(carrier.compare(&moves)?) {
                self.naming.rivals(one);
                outcome.equal += u64::from(likeness == Likeness::Same);
                outcome.problems.add_unlike(likeness, &one.name, &one.key);
            }
            Ok(outcome)
        };
        self.tally(("comparing", &self.route.source), Outcome::default, compare, Outcome::add)
    }
}
