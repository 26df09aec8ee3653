//! `--verify`: compares each source key with its target key, and then looks for extra keys at the target.

use std::fmt;

use anyhow::{Result, bail};
use keyschema_compiler::text::show;
use keyschema_server::Key;

use crate::{
    Phase,
    copier::Copier,
    job::Job,
    outcome::Outcome,
    problems::{Problem, Problems},
    value::{self, Comparison},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// The target may have other keys too.
    SourceKeys,
    /// Like `Whole`, but it fails with the first [`Difference`].
    UntilDifference,
}

/// A target key, and how it differs.
#[derive(Debug)]
pub struct Difference(&'static str, Key);

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is {} there", show(&self.1), self.0)
    }
}

impl std::error::Error for Difference {}

impl Job<'_> {
    pub fn verify(&self, extent: Extent) -> Result<Outcome> {
        let compare = |copier: &mut Copier<'_>, keys: &[Key]| {
            let mut outcome = Outcome::default();
            let mut moves = self.naming.moves(keys, &mut outcome.problems);
            moves.retain(|mv| !self.route.is_in_place() || mv.source_key != mv.target_key);
            for (mv, comparison) in moves.iter().zip(copier.compare(&moves)?) {
                self.naming.register(mv);
                match comparison {
                    // In place, two keys under the old and the new name are two writers' data.
                    Comparison::Same if self.route.is_in_place() => {
                        outcome.problems.add(Problem::Different, &mv.target_key, "with an equal value")
                    }
                    Comparison::Same => outcome.equal += 1,
                    _ if extent == Extent::UntilDifference => {
                        bail!(Difference(comparison.adjective(), mv.target_key.clone()))
                    }
                    _ => outcome.problems.add_difference(comparison, &mv.target_key, &mv.source_key),
                }
            }
            Ok(outcome)
        };
        let mut outcome =
            self.tally((Phase::Comparing, &self.route.source), Outcome::default, compare, Outcome::add)?;

        let extras = |copier: &mut Copier<'_>, target_keys: &[Key]| {
            let (orphans, mut problems) = (self.orphans(copier, target_keys)?, Problems::default());
            for target_key in value::live_keys(&mut copier.target, orphans)? {
                if extent == Extent::UntilDifference {
                    bail!(Difference(Comparison::Extra.adjective(), target_key));
                }
                problems.add(Problem::Extra, &target_key, "");
            }
            Ok(problems)
        };
        if extent != Extent::SourceKeys {
            let pass = (Phase::FindingExtras, &self.route.target);
            outcome.problems.merge(self.tally(pass, Problems::default, extras, Problems::merge)?);
        }
        Ok(outcome)
    }

    /// Those of `target_keys` to which no key of the source maps.
    pub fn orphans(&self, copier: &mut Copier<'_>, target_keys: &[Key]) -> Result<Vec<Key>> {
        let origins = self.naming.origins(&mut copier.source, target_keys)?;
        Ok(target_keys
            .iter()
            .zip(origins)
            .filter(|(_, keys)| keys.is_empty())
            .map(|(key, _)| key.clone())
            .collect())
    }
}
