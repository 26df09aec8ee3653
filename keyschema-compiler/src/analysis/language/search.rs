//! Searches for a key that two patterns can both produce.

use std::{collections::HashMap, sync::Arc};

use super::{
    Nfa, OPERATIONS_PER_STEP,
    walk::{Cursor, Walk},
};
use crate::{
    limits,
    model::{Atom, FieldId, FieldKind, Piece},
};

/// Reserving a word sorts the reserved words again, which is charged to the budget at this rate.
const RESERVED_WORDS_PER_STEP: usize = 8;

/// How many more steps a search may take.
pub(crate) struct Budget(pub usize);

/// The search ran out of budget, so the answer is unknown.
#[derive(Debug)]
pub(crate) struct Exhausted;

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or(0);
        if left.is_some() { Ok(()) } else { Err(Exhausted) }
    }

    /// Runs one search with at most `STEPS_PER_SEARCH` of this budget, and deducts what it used.
    pub fn share<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        let granted = self.0.min(limits::STEPS_PER_SEARCH);
        let mut share = Self(granted);
        let result = search(&mut share);
        self.0 -= granted - share.0;
        result
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Any key that both patterns can produce.
    Common,
    /// A key that one pattern, given as both sides, can split into field values in two ways.
    Ambiguous,
}

/// An unknown of the search: a field of one side, or a value that both sides share.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variable {
    Own { is_second: bool, field: FieldId },
    Shared(usize),
}

/// One pattern in a search.
#[derive(Clone)]
pub(crate) struct Side {
    pub(super) walk: Walk,
    /// For each piece that is a field: its id, and its index in the `shared` list if it is there.
    fields: Vec<Option<(FieldId, Option<usize>)>>,
}

impl Side {
    /// `shared[n]` must take the same value as `shared[n]` of the other side.
    pub fn new(atoms: &[Atom], shared: &[FieldId], nfa_of: impl Fn(FieldId) -> Arc<Nfa>) -> Self {
        let (automata, fields) = Piece::split(atoms)
            .into_iter()
            .map(|piece| match piece {
                Piece::Text(text) => (Arc::new(Nfa::literal(&text)), None),
                Piece::Field(id) => (nfa_of(id), Some((id, shared.iter().position(|&other| other == id)))),
            })
            .unzip();
        Self { walk: Walk(automata), fields }
    }

    /// Gives `field` another language, to try what a change to the schema would do.
    pub fn replace(&mut self, field: FieldId, kind: &FieldKind) {
        let nfa = Arc::new(Nfa::of(kind));
        for (automaton, piece) in self.walk.0.iter_mut().zip(&self.fields) {
            if piece.is_some_and(|(id, _)| id == field) {
                *automaton = Arc::clone(&nfa);
            }
        }
    }

    fn variable(&self, piece: usize, is_second: bool) -> Option<Variable> {
        let (field, shared) = self.fields[piece]?;
        Some(shared.map_or(Variable::Own { is_second, field }, Variable::Shared))
    }
}

/// For each side, the encoded values that give the key.
pub(crate) type Witness = [Vec<(FieldId, Vec<u8>)>; 2];

/// Values for which both sides give one key, if there are any.
///
/// A pattern that repeats a field is not a regular language. So the search first treats the occurrences as
/// independent. If they get different values, it pins all of them to each of those values in turn, then
/// excludes those values and retries. This ends if there are finitely many candidates, and otherwise runs out
/// of budget.
pub(crate) fn common_key(
    mut sides: [Side; 2],
    goal: Goal,
    budget: &mut Budget,
) -> Result<Option<Witness>, Exhausted> {
    let occurrences: Vec<(usize, usize, Variable)> = (0..2)
        .flat_map(|side| (0..sides[side].fields.len()).map(move |piece| (side, piece)))
        .filter_map(|(side, piece)| Some((side, piece, sides[side].variable(piece, side == 1)?)))
        .collect();
    while let Some(values) = shortest_common([&sides[0].walk, &sides[1].walk], goal, budget)? {
        let occurrences_of = |variable| {
            occurrences
                .iter()
                .filter(move |&&(.., other)| other == variable)
                .map(|&(side, piece, _)| (side, piece))
        };
        let disagrees = |&&(side, piece, variable): &&(usize, usize, Variable)| {
            occurrences_of(variable).any(|(s, p)| values[s][p] != values[side][piece])
        };
        let Some(&(.., variable)) = occurrences.iter().find(disagrees) else {
            let of_side = |side: usize| {
                let named = sides[side].fields.iter().zip(&values[side]);
                named.filter_map(|(field, value)| Some((field.as_ref()?.0, value.clone()))).collect()
            };
            return Ok(Some([of_side(0), of_side(1)]));
        };
        let mut candidates: Vec<&[u8]> =
            occurrences_of(variable).map(|(side, piece)| values[side][piece].as_slice()).collect();
        candidates.sort();
        candidates.dedup();
        for value in candidates {
            let mut pinned = sides.clone();
            for (side, piece) in occurrences_of(variable) {
                pinned[side].walk.0[piece] = Arc::new(Nfa::literal(value));
                let nfa = Arc::make_mut(&mut sides[side].walk.0[piece]);
                budget.spend(occurrences.len() + nfa.reserved.len() / RESERVED_WORDS_PER_STEP)?;
                nfa.reserve([value]);
            }
            if let Some(witness) = common_key(pinned, goal, budget)? {
                return Ok(Some(witness));
            }
        }
    }
    Ok(None)
}

/// For each side, the bytes of each piece.
type Split = [Vec<Vec<u8>>; 2];

#[derive(Clone, Copy)]
struct State {
    cursors: [Cursor; 2],
    /// Some byte so far belonged to different pieces on the two sides.
    diverged: bool,
    /// The state before, and the bytes that lead here from it.
    from: Option<(usize, super::ByteSet)>,
}

/// A breadth-first search of both walks in step.
fn shortest_common(walks: [&Walk; 2], goal: Goal, budget: &mut Budget) -> Result<Option<Split>, Exhausted> {
    let mut states = Vec::new();
    let mut seen = HashMap::<_, Vec<[u32; 2]>>::new();
    let mut visit = |states: &mut Vec<State>, state: State| {
        let [(first, first_len), (second, second_len)] =
            [0, 1].map(|side| walks[side].without_length(&state.cursors[side]));
        let seen_lengths = seen.entry((first, second, state.diverged)).or_default();
        if !seen_lengths.iter().any(|known| known[0] <= first_len && known[1] <= second_len) {
            seen_lengths.push([first_len, second_len]);
            states.push(state);
        }
    };
    for first in walks[0].starts() {
        for second in walks[1].starts() {
            budget.spend(1)?;
            visit(
                &mut states,
                State { cursors: [first, second], diverged: goal == Goal::Common, from: None },
            );
        }
    }
    let mut next = 0;
    while let Some(&State { cursors: [first, second], diverged, .. }) = states.get(next) {
        if diverged && walks[0].is_done(&first) && walks[1].is_done(&second) {
            return Ok(Some(trace_back(walks, &states, next)));
        }
        let (first_moves, second_moves) = (walks[0].moves(&first), walks[1].moves(&second));
        budget.spend(1 + first_moves.len() * second_moves.len() / OPERATIONS_PER_STEP)?;
        let diverged = diverged || first.piece != second.piece;
        for &(first_bytes, first) in &first_moves {
            for &(second_bytes, second) in &second_moves {
                let bytes = first_bytes & second_bytes;
                if !bytes.is_empty() {
                    budget.spend(1)?;
                    visit(
                        &mut states,
                        State { cursors: [first, second], diverged, from: Some((next, bytes)) },
                    );
                }
            }
        }
        next += 1;
    }
    Ok(None)
}

/// Follows the links back from the state `last` to recover the bytes of each piece.
fn trace_back(walks: [&Walk; 2], states: &[State], mut last: usize) -> Split {
    let mut split = walks.map(|walk| vec![Vec::new(); walk.0.len()]);
    while let Some((before, bytes)) = states[last].from {
        for (pieces, cursor) in split.iter_mut().zip(states[before].cursors) {
            pieces[cursor.piece as usize].extend(bytes.plainest());
        }
        last = before;
    }
    split.iter_mut().flatten().for_each(|piece| piece.reverse());
    split
}

/// A shortest value of a field that is not among `known`. The empty value is the last resort.
pub(crate) fn another_value(field: &Nfa, known: &[Vec<u8>]) -> Option<Vec<u8>> {
    let mut others = field.clone();
    others.reserve(known.iter().map(Vec::as_slice));
    let empty = others.may_be_empty.then(Vec::new);
    others.may_be_empty = false;
    let walks = [others, Nfa::of(&FieldKind::Raw)].map(|nfa| Walk(vec![Arc::new(nfa)]));
    let found =
        shortest_common([&walks[0], &walks[1]], Goal::Common, &mut Budget(limits::STEPS_PER_KEYSPACE));
    found.ok().flatten().map(|[pieces, _]| pieces.concat()).or(empty)
}
