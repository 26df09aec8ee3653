//! Searches for a byte string that one language has and others lack.

use std::{
    collections::{BTreeSet, HashSet, VecDeque},
    sync::Arc,
};

use super::{Budget, Exhausted, Nfa, Side, walk::Walk};
use crate::limits;

/// A shortest byte string that the field `old` can put in a key and `new` cannot.
pub(crate) fn value_outside(old: &Nfa, new: &Nfa) -> Result<Option<Vec<u8>>, Exhausted> {
    // A bound that `old` keeps to as well cannot part them, and counting up to it would take long.
    let (mut old, mut new) = (old.clone(), new.clone());
    let old_max = old.max_len;
    if old.max_len.is_some_and(|max| new.max_len.is_none_or(|new_max| max <= new_max)) {
        new.max_len = None;
        old.max_len = old.max_len.filter(|&max| max as usize <= limits::VALUE_BYTES);
    }
    let [old, new] = [old, new].map(|nfa| Walk(vec![Arc::new(nfa)]));
    let found = shortest_outside(&old, &[&new], &mut Budget(limits::STEPS_PER_KEYSPACE))?;
    Ok(found.filter(|value| old_max.is_none_or(|max| value.len() <= max as usize)))
}

/// A shortest key of `old` that none of `news` gives. Each occurrence of a repeated field is taken to
/// have a value of its own.
pub(crate) fn key_outside(
    old: &Side,
    news: &[Side],
    budget: &mut Budget,
) -> Result<Option<Vec<u8>>, Exhausted> {
    shortest_outside(&old.walk, &news.iter().map(|side| &side.walk).collect::<Vec<_>>(), budget)
}

/// A breadth-first search of `old`, which carries along every place that the same bytes reach in `news`.
fn shortest_outside(old: &Walk, news: &[&Walk], budget: &mut Budget) -> Result<Option<Vec<u8>>, Exhausted> {
    let starts =
        news.iter().enumerate().flat_map(|(which, new)| new.starts().into_iter().map(move |at| (which, at)));
    let followers: BTreeSet<_> = starts.collect();
    let mut queue: VecDeque<_> =
        old.starts().into_iter().map(|cursor| (cursor, followers.clone(), Vec::new())).collect();
    let mut seen = HashSet::new();
    while let Some((cursor, followers, value)) = queue.pop_front() {
        if old.is_done(&cursor) && !followers.iter().any(|(which, at)| news[*which].is_done(at)) {
            return Ok(Some(value));
        }
        let moves_of = |&(which, at): &(usize, _)| {
            news[which].moves(&at).into_iter().map(move |(bytes, to)| (bytes, (which, to)))
        };
        let following: Vec<_> = followers.iter().flat_map(moves_of).collect();
        for (mut bytes, next) in old.moves(&cursor) {
            // One byte stands for all that `news` treat alike.
            while let Some(byte) = bytes.plainest() {
                budget.spend(1 + (value.len() + following.len()) / 64)?;
                let alike = following
                    .iter()
                    .fold(bytes, |alike, &(set, _)| alike & if set.contains(byte) { set } else { !set });
                bytes = bytes & !alike;
                let followers: BTreeSet<_> =
                    following.iter().filter(|(set, _)| set.contains(byte)).map(|&(_, to)| to).collect();
                if seen.insert((next, followers.clone())) {
                    queue.push_back((next, followers, [value.as_slice(), &[byte]].concat()));
                }
            }
        }
    }
    Ok(None)
}
