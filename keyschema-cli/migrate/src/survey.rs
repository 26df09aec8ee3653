//! Looks at every key before anything is written: for the plan, and for reasons not to start.

use std::collections::BTreeSet;

use anyhow::Result;
use keyschema_compiler::{analysis::mapping::Hazard, text::show};
use keyschema_runtime::{__private::SLOTS, slot};

use super::{
    copier::Copier,
    job::Job,
    naming::existing,
    outcome::Outcome,
    value::{self, Move, source_keys_at},
};
use crate::Phase;
use keyschema_server::amounts::Amount;
use keyschema_server::{Address, Deployment, Key};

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
    refusals: Vec<String>,
    omitted_refusals: usize,
}

#[derive(Default)]
struct Batch {
    moves: Vec<Move>,
    /// The memory of each move's key.
    bytes: Vec<Option<u64>>,
    outcome: Outcome,
    refusals: Vec<String>,
}

impl Survey {
    /// The keys that cannot be moved safely.
    pub fn refusals(&self) -> impl Iterator<Item = String> {
        let more = (self.omitted_refusals > 0).then(|| format!("and {} more", self.omitted_refusals));
        BTreeSet::from_iter(self.refusals.iter().cloned()).into_iter().chain(more)
    }

    /// What each master of `target` gets.
    pub fn load(&self, target: &Deployment) -> Vec<(Address, Amount)> {
        let Some(topology) = target.topology() else {
            return vec![(target.seed.address.clone(), self.slots.iter().copied().sum())];
        };
        let mut nodes = Vec::from_iter(topology.masters.iter().map(|node| (node.clone(), Amount::default())));
        for (&owner, &amount) in topology.owners.iter().zip(&self.slots) {
            nodes[owner].1 += amount;
        }
        nodes
    }

    fn add(&mut self, batch: Batch) {
        for (mv, bytes) in batch.moves.into_iter().zip(batch.bytes) {
            let amount = Amount { keys: 1, bytes: bytes.unwrap_or(0) };
            self.slots[usize::from(slot(&mv.target_key))] += amount;
            let totals = mv.family.map_or(&mut self.undeclared, |family| &mut self.families[family]);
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
    pub fn survey(&self) -> Result<Survey> {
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
            |copier, keys| self.inspect(copier, keys),
            Survey::add,
        )
    }

    fn inspect(&self, copier: &mut Copier<'_>, keys: &[Key]) -> Result<Batch> {
        let mut batch = Batch::default();
        let moves = self.naming.moves(keys, &mut batch.outcome.problems);
        self.renames.inspect(&self.naming, &mut copier.source, &moves)?;
        batch.bytes = copier.source.memory_usage(&source_keys_at(&moves, 0..moves.len()))?;
        let is_written = |mv: &&Move| mv.source_key != mv.target_key || !self.route.is_in_place();
        let to_write = Vec::from_iter(moves.iter().filter(is_written));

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
                .or_else(|| self.naming.chain(mv));
            batch.refusals.extend(hazard.map(|hazard| hazard.to_string()));
        }
        if !self.route.is_in_place() || copier.source.deployment.has_xcfgset_or_xnack {
            // A server restores what its twin dumps, but big values and renamed ones do not go that way.
            let is_restored = |(mv, bytes): &(&Move, &Option<u64>)| {
                self.route.are_twins()
                    && !mv.holds_keys
                    && bytes.is_some_and(|bytes| bytes <= value::PIECE_BYTES)
            };
            let doubtful = moves.iter().zip(&batch.bytes).filter(|pair| !is_restored(pair));
            let to_write = Vec::from_iter(doubtful.map(|(mv, _)| mv).filter(is_written));
            for (index, what) in value::obstacles(&mut copier.source, &mut copier.target, &to_write)? {
                batch.refusals.push(format!(
                    "`{}` cannot be carried whole: it is {what}",
                    show(&to_write[index].source_key)
                ));
            }
        }
        batch.moves = moves;
        Ok(batch)
    }
}
