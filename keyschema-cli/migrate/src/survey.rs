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
    pub omitted_refusals: usize,
}

#[derive(Default)]
struct Batch {
    moves: Vec<Move>,
    /// For each move, the index of its family and its memory.
    family_and_bytes: Vec<(Option<usize>, Option<u64>)>,
    outcome: Outcome,
    refusals: Vec<String>,
}

impl Survey {
    fn add(&mut self, batch: Batch) {
        for (mv, (family, bytes)) in batch.moves.into_iter().zip(batch.family_and_bytes) {
            let amount = Amount { keys: 1, bytes: bytes.unwrap_or(0) };
            self.slots[usize::from(slot(&mv.target_key))] += amount;
            let totals = family.map_or(&mut self.undeclared, |family| &mut self.families[family]);
            totals.amount += amount;
            totals.largest = totals.largest.max(Some(bytes.unwrap_or(u64::MAX)));
            totals.renamed += u64::from(mv.source_key != mv.target_key);
            // Prefer a renamed key, and then the smallest, so that every run shows the same example.
            if totals.example.as_ref().is_none_or(|known| {
                (mv.source_key == mv.target_key, &mv.source_key)
                    < (known.source_key == known.target_key, &known.source_key)
            }) {
                totals.example = Some(mv);
            }
        }
        self.outcome.add(batch.outcome);
        self.refusals.extend(batch.refusals);
        self.omitted_refusals += self.refusals.len().saturating_sub(MAX_REFUSALS);
        self.refusals.truncate(MAX_REFUSALS);
    }
}

impl Job<'_> {
    /// With `checks_target`, it also finds the target keys that already exist.
    pub fn survey(&self, checks_target: bool) -> Result<Survey> {
        let init = || Survey {
            families: vec![FamilyTotals::default(); self.naming.mapping.families().len()],
            undeclared: FamilyTotals::default(),
            slots: vec![Amount::default(); SLOTS.into()],
            outcome: Outcome::default(),
            refusals: Vec::new(),
            omitted_refusals: 0,
        };
        self.tally(
            (Phase::Planning, &self.route.source),
            init,
            |copier, keys| self.inspect(copier, keys, checks_target),
            Survey::add,
        )
    }

    fn inspect(&self, copier: &mut Copier<'_>, keys: Vec<Key>, checks_target: bool) -> Result<Batch> {
        let mut batch = Batch::default();
        let (moves, families): (Vec<_>, Vec<_>) =
            keys.into_iter().filter_map(|key| self.naming.move_of(key, &mut batch.outcome.problems)).unzip();
        let memory = copier.source.memory_usage(&source_keys_at(&moves, 0..moves.len()))?;
        let to_write = Vec::from_iter(
            moves.iter().filter(|mv| mv.source_key != mv.target_key || !self.route.is_in_place()).cloned(),
        );

        let colliding_keys =
            existing(&mut copier.source, to_write.iter().map(|mv| self.naming.register(mv)).collect())?;
        for (mv, colliding_keys) in to_write.iter().zip(colliding_keys) {
            let clash = |other_key| Hazard::OneName {
                keys: [mv.source_key.clone(), other_key],
                name: mv.target_key.clone(),
                dropped: None,
            };
            let hazard = colliding_keys
                .into_iter()
                .find(|other_key| *other_key != mv.target_key || !self.route.is_in_place())
                .map(clash)
                .or_else(|| self.naming.mapping.chain(&mv.source_key, &mv.target_key));
            batch.refusals.extend(hazard.map(|hazard| hazard.to_string()));
        }
        if !self.route.is_in_place() || copier.source.deployment.has_xcfgset_or_xnack {
            for (index, what) in value::obstacles(&mut copier.source, &mut copier.target, &to_write)? {
                batch.refusals.push(format!(
                    "`{}` cannot be carried whole: it is {what}",
                    show(&to_write[index].source_key)
                ));
            }
        }
        if checks_target {
            for (mv, comparison) in to_write.iter().zip(copier.compare(&to_write)?) {
                match comparison {
                    Comparison::Same => batch.outcome.equal += 1,
                    Comparison::Different(_) | Comparison::Unknown if !self.may_replace => {
                        batch.outcome.problems.add_taken(&mv.target_key, &mv.source_key)
                    }
                    _ => {}
                }
            }
        }
        (batch.moves, batch.family_and_bytes) = (moves, families.into_iter().zip(memory).collect());
        Ok(batch)
    }
}
