//! Looks at every key before anything is written: for the plan, and for reasons not to start.

use anyhow::Result;
use keyschema_compiler::{analysis::mapping::Hazard, text::show};
use keyschema_runtime::{__private::SLOTS, slot};

use super::{
    copier::Copier,
    job::Job,
    naming::existing,
    outcome::Outcome,
    value::{self, Comparison, Move, source_keys_at},
};
use crate::Phase;
use keyschema_server::Key;
use keyschema_server::amounts::Amount;

const MAX_REFUSALS: usize = 100;

/// The keys of one family, or the undeclared ones.
#[derive(Clone, Default)]
pub struct FamilyTotals {
    pub amount: Amount,
    pub renamed: u64,
    /// The bytes of its largest key, or `u64::MAX` if a size is not known. `None` without keys.
    pub largest: Option<u64>,
    pub example: Option<Move>,
}

pub struct Survey {
    pub families: Vec<FamilyTotals>,
    pub undeclared: FamilyTotals,
    /// What each slot holds afterwards.
    pub slots: Vec<Amount>,
    pub outcome: Outcome,
    pub refusals: Vec<String>,
    pub unnamed_refusals: usize,
}

#[derive(Default)]
struct Batch {
    moves: Vec<Move>,
    /// For each move, the index of its family and its memory.
    facts: Vec<(Option<usize>, Option<u64>)>,
    outcome: Outcome,
    refusals: Vec<String>,
}

impl Survey {
    fn add(&mut self, batch: Batch) {
        for (one, (family, bytes)) in batch.moves.into_iter().zip(batch.facts) {
            let amount = Amount { keys: 1, bytes: bytes.unwrap_or(0) };
            self.slots[usize::from(slot(&one.target_key))] += amount;
            let share = family.map_or(&mut self.undeclared, |family| &mut self.families[family]);
            share.amount += amount;
            share.largest = share.largest.max(Some(bytes.unwrap_or(u64::MAX)));
            share.renamed += u64::from(one.source_key != one.target_key);
            // The least, so that each run shows the same, and a renamed one if there is any.
            if share.example.as_ref().is_none_or(|known| {
                (one.source_key == one.target_key, &one.source_key)
                    < (known.source_key == known.target_key, &known.source_key)
            }) {
                share.example = Some(one);
            }
        }
        self.outcome.add(batch.outcome);
        self.refusals.extend(batch.refusals);
        self.unnamed_refusals += self.refusals.len().saturating_sub(MAX_REFUSALS);
        self.refusals.truncate(MAX_REFUSALS);
    }
}

impl Job<'_> {
    /// With `looks_at_target`, it also finds the names that are taken.
    pub fn survey(&self, looks_at_target: bool) -> Result<Survey> {
        let start = || Survey {
            families: vec![FamilyTotals::default(); self.naming.mapping.families().len()],
            undeclared: FamilyTotals::default(),
            slots: vec![Amount::default(); SLOTS.into()],
            outcome: Outcome::default(),
            refusals: Vec::new(),
            unnamed_refusals: 0,
        };
        self.tally(
            (Phase::Planning, &self.route.source),
            start,
            |copier, keys| self.inspect(copier, keys, looks_at_target),
            Survey::add,
        )
    }

    fn inspect(&self, copier: &mut Copier<'_>, keys: Vec<Key>, looks_at_target: bool) -> Result<Batch> {
        let mut batch = Batch::default();
        let (moves, families): (Vec<_>, Vec<_>) =
            keys.into_iter().filter_map(|key| self.naming.move_of(key, &mut batch.outcome.problems)).unzip();
        let memory = copier.source.memory_usage(&source_keys_at(&moves, 0..moves.len()))?;
        let written = Vec::from_iter(
            moves.iter().filter(|one| one.source_key != one.target_key || !self.route.is_in_place()).cloned(),
        );

        let rivals =
            existing(&mut copier.source, written.iter().map(|one| self.naming.register(one)).collect())?;
        for (one, rivals) in written.iter().zip(rivals) {
            let clash = |rival| Hazard::OneName {
                keys: [one.source_key.clone(), rival],
                name: one.target_key.clone(),
                dropped: None,
            };
            let hazard = rivals
                .into_iter()
                .find(|rival| *rival != one.target_key || !self.route.is_in_place())
                .map(clash)
                .or_else(|| self.naming.mapping.chain(&one.source_key, &one.target_key));
            batch.refusals.extend(hazard.map(|hazard| hazard.to_string()));
        }
        if !self.route.is_in_place() || copier.source.deployment.has_stream_extras {
            for (index, what) in value::obstacles(&mut copier.source, &mut copier.target, &written)? {
                batch.refusals.push(format!(
                    "`{}` cannot be carried whole: it is {what}",
                    show(&written[index].source_key)
                ));
            }
        }
        if looks_at_target {
            for (one, comparison) in written.iter().zip(copier.compare(&written)?) {
                match comparison {
                    Comparison::Same => batch.outcome.equal += 1,
                    Comparison::Different(_) | Comparison::Unknown if !self.may_replace => {
                        batch.outcome.problems.add_taken(&one.target_key, &one.source_key)
                    }
                    _ => {}
                }
            }
        }
        (batch.moves, batch.facts) = (moves, families.into_iter().zip(memory).collect());
        Ok(batch)
    }
}
