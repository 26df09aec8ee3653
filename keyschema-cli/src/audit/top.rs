//! The biggest of very many things, in bounded memory.

use std::hash::Hash;

use foldhash::HashMap;

use super::tally::Amount;

const MOST_COUNTERS: usize = 100_000;

pub struct Top<K> {
    amounts: HashMap<K, Amount>,
    /// No count is too low by more keys than this. Zero as long as all are exact.
    pub error: u64,
}

impl<K> Default for Top<K> {
    fn default() -> Self {
        Self { amounts: HashMap::default(), error: 0 }
    }
}

impl<K: Hash + Ord> Top<K> {
    pub fn add(&mut self, thing: K, amount: Amount) {
        *self.amounts.entry(thing).or_default() += amount;
        if self.amounts.len() > MOST_COUNTERS {
            // The smaller half is forgotten, and each of those may come back.
            let mut counts: Vec<_> = self.amounts.values().map(|amount| amount.keys).collect();
            let median = *counts.select_nth_unstable(MOST_COUNTERS / 2).1;
            self.amounts.retain(|_, amount| amount.keys > median);
            self.error += median;
        }
    }

    /// Those with the most keys first.
    pub fn ranked(self) -> Vec<(K, Amount)> {
        let mut ranked: Vec<_> = self.amounts.into_iter().collect();
        ranked.sort_unstable_by(|(a, one), (b, other)| (other, a).cmp(&(one, b)));
        ranked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_big_thing_is_found_among_more_things_than_fit() {
        let mut top = Top::default();
        for turn in 1..=500_000 {
            top.add(if turn % 1000 == 0 { 0 } else { turn }, Amount { keys: 1, bytes: 1 });
        }
        assert!(top.error > 0 && top.amounts.len() <= MOST_COUNTERS);
        let error = top.error;
        let (thing, amount) = top.ranked()[0];
        assert!(thing == 0 && (500 - error..=500).contains(&amount.keys));
    }
}
