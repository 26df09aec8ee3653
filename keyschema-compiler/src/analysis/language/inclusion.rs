//! Searches for a byte string that one language has and others lack.

use std::{
    collections::{BTreeSet, HashSet, VecDeque},
    sync::Arc,
};

use super::{Budget, Exhausted, Nfa, OPERATIONS_PER_STEP, Side, walk::Walk};
use crate::limits;

/// A shortest byte string that the field `old` can put in a key and `new` cannot.
pub(crate) fn value_outside(old: &Nfa, new: &Nfa) -> Result<Option<Vec<u8>>, Exhausted> {
    // If `old` already meets the length limit of `new`, that limit cannot reject an old value. Drop it,
    // because counting up to it is slow.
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

/// A shortest key that `old` can produce and none of `new_sides` can. The occurrences of a repeated field are
/// treated as independent.
pub(crate) fn key_outside(
    old: &Side,
    new_sides: &[Side],
    budget: &mut Budget,
) -> Result<Option<Vec<u8>>, Exhausted> {
    shortest_outside(&old.walk, &new_sides.iter().map(|side| &side.walk).collect::<Vec<_>>(), budget)
}

/// A breadth-first search of `old` that tracks every cursor that the same bytes reach in `new_sides` (a
/// subset construction).
fn shortest_outside(
    old: &Walk,
    new_sides: &[&Walk],
    budget: &mut Budget,
) -> Result<Option<Vec<u8>>, Exhausted> {
    let starts = new_sides
        .iter()
        .enumerate()
        .flat_map(|(index, new)| new.starts().into_iter().map(move |at| (index, at)));
    let new_cursors: BTreeSet<_> = starts.collect();
    let mut queue: VecDeque<_> =
        old.starts().into_iter().map(|cursor| (cursor, new_cursors.clone(), Vec::new())).collect();
    let mut seen = HashSet::new();
    while let Some((cursor, new_cursors, value)) = queue.pop_front() {
        if old.is_done(&cursor) && !new_cursors.iter().any(|(index, at)| new_sides[*index].is_done(at)) {
            return Ok(Some(value));
        }
        let moves_of = |&(index, at): &(usize, _)| {
            new_sides[index].moves(&at).into_iter().map(move |(bytes, to)| (bytes, (index, to)))
        };
        let new_moves: Vec<_> = new_cursors.iter().flat_map(moves_of).collect();
        for (mut bytes, next) in old.moves(&cursor) {
            // Try one byte from each class of bytes that `new_sides` cannot tell apart.
            while let Some(byte) = bytes.plainest() {
                budget.spend(1 + (value.len() + new_moves.len()) / OPERATIONS_PER_STEP)?;
                let class = new_moves
                    .iter()
                    .fold(bytes, |class, &(set, _)| class & if set.contains(byte) { set } else { !set });
                bytes = bytes & !class;
                let new_cursors: BTreeSet<_> =
                    new_moves.iter().filter(|(set, _)| set.contains(byte)).map(|&(_, to)| to).collect();
                if seen.insert((next, new_cursors.clone())) {
                    queue.push_back((next, new_cursors, [value.as_slice(), &[byte]].concat()));
                }
            }
        }
    }
    Ok(None)
}
