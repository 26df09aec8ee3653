//! Approximate top-k counting in bounded memory.

use std::hash::Hash;

use foldhash::HashMap;

use keyschema_server::amounts::Amount;

const MAX_COUNTERS: usize = 100_000;

pub struct Top<K> {
    amounts: HashMap<K, Amount>,
    measure: fn(&Amount) -> u64,
    /// The most by which any count may be too low. Zero while all are exact.
    pub error: u64,
}

impl<K: Hash + Ord> Top<K> {
    pub fn by(measure: fn(&Amount) -> u64) -> Self {
        Self { amounts: HashMap::default(), measure, error: 0 }
    }

    pub fn add(&mut self, thing: K, amount: Amount) {
        *self.amounts.entry(thing).or_default() += amount;
        if self.amounts.len() > MAX_COUNTERS {
            // Drop the smaller half. A dropped entry that comes back has lost at most `median`.
            let mut counts: Vec<_> = self.amounts.values().map(self.measure).collect();
            let median = *counts.select_nth_unstable(MAX_COUNTERS / 2).1;
            self.amounts.retain(|_, amount| (self.measure)(amount) > median);
            self.error += median;
        }
    }

    /// The biggest first.
    pub fn ranked(self) -> Vec<(K, Amount)> {
        let mut ranked: Vec<_> = self.amounts.into_iter().collect();
        ranked.sort_unstable_by(|(a, one), (b, other)| {
            ((self.measure)(other), other, a).cmp(&((self.measure)(one), one, b))
        });
        ranked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_big_thing_is_found_among_more_things_than_fit() {
        let mut top = Top::by(|amount| amount.keys);
        for turn in 1..=500_000 {
            top.add(if turn % 1000 == 0 { 0 } else { turn }, Amount { keys: 1, bytes: 1 });
        }
        assert!(top.error > 0 && top.amounts.len() <= MAX_COUNTERS);
        let error = top.error;
        let (thing, amount) = top.ranked()[0];
        assert!(thing == 0 && (500 - error..=500).contains(&amount.keys));
    }
}
