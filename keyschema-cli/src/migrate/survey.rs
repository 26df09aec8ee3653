//! Looks at every key before anything is written: for the plan, and for reasons not to start.

use anyhow::Result;
use keyschema_compiler::{analysis::mapping::Hazard, text::show};
use keyschema_runtime::{__private::SLOTS, slot};

use super::{
    carrier::Carrier,
    job::Job,
    naming::existing,
    outcome::Outcome,
    value::{self, Likeness, Move, keys_at},
};
use crate::{amounts::Amount, server::Key};

const MAX_REFUSALS: usize = 100;

/// The keys of one family, or the undeclared ones.
#[derive(Clone, Default)]
pub struct Share {
    pub amount: Amount,
    pub renamed: u64,
    /// The bytes of its largest key, or `u64::MAX` if a size is not known. `None` without keys.
    pub largest: Option<u64>,
    pub example: Option<Move>,
}

pub struct Survey {
    pub families: Vec<Share>,
    pub undeclared: Share,
    /// What each slot holds afterwards.
    pub slots: Vec<Amount>,
    pub outcome: Outcome,
    pub refusals: Vec<String>,
    pub unnamed_refusals: usize,
}

#[derive(Default)]
struct Batch {
    moves: Vec<Move>,
    /// For each move, the place of its family and its memory.
    facts: Vec<(Option<usize>, Option<u64>)>,
    outcome: Outcome,
    refusals: Vec<String>,
}

impl Survey {
    fn add(&mut self, batch: Batch) {
        for (one, (family, bytes)) in batch.moves.into_iter().zip(batch.facts) {
            let amount = Amount { keys: 1, bytes: bytes.unwrap_or(0) };
            self.slots[usize::from(slot(&one.name))] += amount;
            let share = family.map_or(&mut self.undeclared, |family| &mut self.families[family]);
            share.amount += amount;
            share.largest = share.largest.max(Some(bytes.unwrap_or(u64::MAX)));
            share.renamed += u64::from(one.key != one.name);
            // The least, so that each run shows the same, and a renamed one if there is any.
            if share
                .example
                .as_ref()
                .is_none_or(|known| (one.key == one.name, &one.key) < (known.key == known.name, &known.key))
            {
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
            families: vec![Share::default(); self.naming.mapping.families().len()],
            undeclared: Share::default(),
            slots: vec![Amount::default(); SLOTS.into()],
            outcome: Outcome::default(),
            refusals: Vec::new(),
            unnamed_refusals: 0,
        };
        self.tally(
            ("planning", &self.route.source),
            start,
            |carrier, keys| self.inspect(carrier, keys, looks_at_target),
            Survey::add,
        )
    }

    fn inspect(&self, carrier: &mut Carrier<'_>, keys: Vec<Key>, looks_at_target: bool) -> Result<Batch> {
        let mut batch = Batch::default();
        let (moves, families): (Vec<_>, Vec<_>) =
            keys.into_iter().filter_map(|key| self.naming.place(key, &mut batch.outcome.problems)).unzip();
        let memory = value::memory(&mut carrier.source, &keys_at(&moves, 0..moves.len()))?;
        let written = Vec::from_iter(
            moves.iter().filter(|one| one.key != one.name || !self.route.is_in_place()).cloned(),
        );

        let rivals =
            existing(&mut carrier.source, written.iter().map(|one| self.naming.rivals(one)).collect())?;
        for (one, rivals) in written.iter().zip(rivals) {
            let clash = |rival| Hazard::OneName {
                keys: [one.key.clone(), rival],
                name: one.name.clone(),
                dropped: None,
            };
            let hazard = rivals
                .into_iter()
                .find(|rival| *rival != one.name || !self.route.is_in_place())
                .map(clash)
                .or_else(|| self.naming.mapping.chain(&one.key, &one.name));
            batch.refusals.extend(hazard.map(|hazard| hazard.to_string()));
        }
        if !self.route.is_in_place() || carrier.source.site.has_stream_extras {
            for (place, what) in value::obstacles(&mut carrier.source, &mut carrier.target, &written)? {
                batch
                    .refusals
                    .push(format!("`{}` cannot be carried whole: it is {what}", show(&written[place].key)));
            }
        }
        if looks_at_target {
            for (one, likeness) in written.iter().zip(carrier.compare(&written)?) {
                match likeness {
                    Likeness::Same => batch.outcome.equal += 1,
                    Likeness::Different(_) | Likeness::Unknown if !self.may_replace => {
                        batch.outcome.problems.add_taken(&one.name, &one.key)
                    }
                    _ => {}
                }
            }
        }
        (batch.moves, batch.facts) = (moves, families.into_iter().zip(memory).collect());
        Ok(batch)
    }
}
